package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/budget/guard"
	"github.com/codex-exporter/codex-exporter/internal/budget/hooks"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/source/codex"
	"github.com/codex-exporter/codex-exporter/internal/source/spool"
)

const (
	// failsOpen annotates a command whose exit status is always 0.
	failsOpen = "fails-open"
	// guardDeadline ends a guard that hangs, as on a dead network disk, before the hook's timeout.
	guardDeadline = 15 * time.Second
)

func guardCommand(a *app) *cobra.Command {
	var agent string
	command := &cobra.Command{
		Use:   "guard",
		Short: "Stop an agent at a budget, through its hooks",
		Long: `Stop Codex or Claude Code at a budget or a quota reserve. Set the limits under budgets in the config, and run 'guard install'.

With no command this is the hook itself. It reads the hook's JSON, warns once near a limit, and at a limit refuses
prompts and tools, and stops Codex's turn. It always exits with status 0, and after any fault of its own it refuses nothing.`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{failsOpen: "true"},
		RunE: func(command *cobra.Command, _ []string) error {
			call := hookCall{app: a, agent: agent, stateDir: command.Flag("state-dir").Value.String()}
			return call.run(command.Context())
		},
	}
	command.Flags().StringVar(&agent, "for", "codex", "the `AGENT` whose hook this is")
	command.AddCommand(guardActions(a)...)
	return command
}

// hookCall is one call of the hook.
type hookCall struct {
	*app
	// agent and stateDir are the flags as given.
	agent, stateDir string
	hook            guard.Hook
	// limits are the settings behind the last decision.
	limits guardLimits
}

type guardLimits struct {
	config.Budgets
	config.Guard
}

func (c *hookCall) run(ctx context.Context) error {
	answer, err := inTime(ctx, guardDeadline, c.answer)
	if answer.Stop != "" {
		stopper := guard.Stopper{Hook: c.hook, Home: c.codexHome(), Output: c.stdout, Released: func() bool { return c.released(ctx) }}
		stopper.Stop(ctx, answer.Stop)
	}
	return errors.Join(err, answer.Write(c.stdout))
}

func (c *hookCall) answer(ctx context.Context) (answer guard.Answer, err error) {
	c.hook, err = guard.ReadHook(c.stdin)
	if c.hook.HasUnloggedUsage() {
		return guard.Answer{}, c.record()
	}
	if err != nil || !c.hook.CanAnswer() {
		return guard.Answer{}, err
	}
	answer, err = c.decide(ctx)
	if err != nil {
		return c.hook.Failed(err), err
	}
	return answer, nil
}

// record keeps a request that no log will hold. It does so with no budget too, and in a pause.
func (c *hookCall) record() error {
	caller := guard.Caller()
	if guard.IsRelayed(caller) {
		return nil
	}
	stateDir := runConfig(c.app, c.stateDir).StateDir
	request := c.hook.Request(describeCommand(c.app, caller.Args, stateDir, c.now()))
	if request == nil {
		return nil
	}
	writer := spool.NewWriter(stateDir, c.now)
	return errors.Join(writer.Write(request), writer.Close())
}

func (c *hookCall) decide(ctx context.Context) (guard.Answer, error) {
	agent, ok := agents.WithHooks(c.agent)
	if !ok {
		return guard.Answer{}, fmt.Errorf("--for is %q; use codex or claude", c.agent)
	}
	settings, err := readSettingsOrLastGood(c.app)
	if err != nil || settings.Config.Budgets == (config.Budgets{}) {
		return guard.Answer{}, err
	}
	conf := settings.Config
	c.limits = guardLimits{conf.Budgets, conf.Guard}
	pausedUntil, err := guard.PausedUntil(conf.StateDir)
	if err != nil || pausedUntil.After(c.now()) {
		return guard.Answer{}, err
	}

	c.logger = slog.New(slog.DiscardHandler)
	l, err := c.openLedger(ctx, settings, ledger.ReadOnly)
	if err != nil {
		return guard.Answer{}, err
	}
	defer l.Close()
	homes, own := homesOfHook(c.app, conf, l, agent, c.hook)
	l.Homes.Set(homes)
	g := guard.Guard{Config: conf, Agent: agent, Home: own, Now: c.now(), PauseCommand: func() string { return pauseCommand(c.app) }}
	g.Unread = agents.Unread(conf, c.env)
	return g.Answer(ctx, l, c.hook)
}

// released reports whether the user has let a held request go, by a pause or by changing the limits.
// A limit that has only reset releases nothing, since nobody may be there.
func (c *hookCall) released(ctx context.Context) bool {
	conf, err := config.Load(c.flags, c.env)
	if err != nil {
		return false
	}
	pausedUntil, _ := guard.PausedUntil(conf.StateDir) // What cannot be read is no pause.
	if !pausedUntil.After(c.now()) && c.limits == (guardLimits{conf.Budgets, conf.Guard}) {
		return false
	}
	answer, _ := inTime(ctx, guardDeadline, c.decide) // After a fault nothing is refused.
	return answer.Stop == ""
}

// codexHome is the home of the Codex that calls.
func (c *hookCall) codexHome() string {
	if c.hook.Transcript != "" {
		return codex.HomeOf(c.hook.Transcript)
	}
	return codex.HomeFor(describeCommand(c.app, nil, "", c.now()))
}

// homesOfHook returns the homes whose usage counts, and among them that of the agent which calls.
func homesOfHook(a *app, c *config.Config, l *ledger.Ledger, agent source.Agent, hook guard.Hook) (homes []source.Home, own source.Home) {
	c.Agents = append(c.Agents, agent.Name)
	// A hook inherits CODEX_HOME from Codex. That says which home is in use, and not that the others are free.
	c.Homes = append(c.Homes, c.HomesReplacedByEnv...)
	homes = agents.Find(c, a.env, l.Homes.KnownPaths).Homes

	own = agents.HomeAround(hook.Transcript)
	// A file that lies by itself gives its folder, which need be no home.
	isHome := hook.Transcript != "" && own.Agent == agent.Name && own.Path != filepath.Dir(hook.Transcript)
	if !isHome {
		if i := slices.IndexFunc(homes, func(h source.Home) bool { return h.Agent == agent.Name }); i >= 0 {
			own = homes[i]
		}
	} else if !slices.ContainsFunc(homes, func(h source.Home) bool { return h.SameAs(&own) }) {
		homes = append(homes, own)
	}
	return homes, own
}

// pauseCommand has the flags that lead to this guard's state folder.
func pauseCommand(a *app) string {
	words := []string{"codex-exporter", "guard", "pause", "1h"}
	flags, _ := hookFlags(a) // The settings have been read once already.
	for _, flag := range flags {
		if strings.HasPrefix(flag, "--config=") || strings.HasPrefix(flag, "--state-dir=") {
			words = append(words, flag)
		}
	}
	return hooks.Line(a.env.OS(), words...)
}

// hookFlags are those that were given, and the config file and state folder that variables named: the agent may not have those.
func hookFlags(a *app) ([]string, error) {
	_, pinned, err := config.Pin(a.flags, a.env)
	var flags []string
	for _, key := range []string{"config", "state_dir"} {
		flag := "--" + strings.ReplaceAll(key, "_", "-") + "="
		given := slices.ContainsFunc(pinned.Args, func(arg string) bool { return strings.HasPrefix(arg, flag) })
		if path := pinned.Env[config.EnvName(key)]; path != "" && !given {
			flags = append(flags, flag+path)
		}
	}
	return append(flags, pinned.Args...), err
}
