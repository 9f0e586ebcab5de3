package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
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
prompts and tools. It always exits with status 0, and after any fault of its own it refuses nothing.`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{failsOpen: "true"},
		RunE:        func(command *cobra.Command, _ []string) error { return runGuard(command.Context(), a, agent) },
	}
	command.Flags().StringVar(&agent, "for", "codex", "the `AGENT` whose hook this is")
	command.AddCommand(guardActions(a)...)
	return command
}

func runGuard(ctx context.Context, a *app, agent string) error {
	ctx, cancel := context.WithTimeout(ctx, guardDeadline)
	defer cancel()
	type outcome struct {
		guard.Answer
		err error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if recover() != nil {
				// The cause could quote the input.
				done <- outcome{err: errors.New("internal error, please report it")}
			}
		}()
		answer, err := answerHook(ctx, a, agent)
		done <- outcome{answer, err}
	}()
	select {
	case o := <-done:
		return errors.Join(o.err, o.Write(a.stdout))
	case <-ctx.Done():
		return fmt.Errorf("no answer within %s, so the agent goes on", guardDeadline)
	}
}

func answerHook(ctx context.Context, a *app, agent string) (guard.Answer, error) {
	hook, err := guard.ReadHook(a.stdin)
	if err != nil || !hook.CanAnswer() {
		return guard.Answer{}, err
	}
	answer, err := decideHook(ctx, a, agent, hook)
	if err != nil {
		return hook.Failed(err), err
	}
	return answer, nil
}

func decideHook(ctx context.Context, a *app, agentName string, hook guard.Hook) (guard.Answer, error) {
	agent, ok := agents.WithHooks(agentName)
	if !ok {
		return guard.Answer{}, fmt.Errorf("--for is %q; use codex or claude", agentName)
	}
	settings, err := readSettingsOrLastGood(a)
	if err != nil || settings.Config.Budgets == (config.Budgets{}) {
		return guard.Answer{}, err
	}
	c := settings.Config
	pausedUntil, err := guard.PausedUntil(c.StateDir)
	if err != nil || pausedUntil.After(a.now()) {
		return guard.Answer{}, err
	}

	a.logger = slog.New(slog.DiscardHandler)
	l, err := a.openLedger(ctx, settings, ledger.ReadOnly)
	if err != nil {
		return guard.Answer{}, err
	}
	defer l.Close()
	homes, own := homesOfHook(a, c, l, agent, hook)
	l.Homes.Set(homes)
	g := guard.Guard{Config: c, Agent: agent, Home: own, Now: a.now(), PauseCommand: func() string { return pauseCommand(a) }}
	g.Unread = agents.Unread(c, a.env)
	return g.Answer(ctx, l, hook)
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
	return hooks.Line(cmp.Or(a.env.GOOS, runtime.GOOS), words...)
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
