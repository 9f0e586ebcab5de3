package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/budget/guard"
	"github.com/codex-exporter/codex-exporter/internal/budget/hooks"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/serve"
	"github.com/codex-exporter/codex-exporter/internal/service"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// guardActions are the commands of guard that people run.
func guardActions(a *app) []*cobra.Command {
	action := func(use, short string, args cobra.PositionalArgs, run func(context.Context, serve.Settings, []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(command *cobra.Command, args []string) error {
			settings, err := a.load()
			if err != nil {
				return err
			}
			return run(command.Context(), settings, args)
		}}
	}
	setup := &guardSetup{app: a}
	commands := []*cobra.Command{
		action("install", "Add the hooks to each home, with these flags; your other hooks stay", cobra.NoArgs, setup.install),
		action("uninstall", "Remove the hooks; your other hooks stay", cobra.NoArgs, setup.uninstall),
		action("status", "Show the hooks, the limits and any pause; exit 1 if the hooks are missing or will not run", cobra.NoArgs, setup.status),
	}
	for _, command := range commands {
		command.Flags().BoolVar(&setup.system, "system", false, "act on the managed hooks of all users, which nobody has to trust")
	}
	return append(commands,
		action("pause [LENGTH]", "Let all work go on for a time, by default 1h", cobra.ArbitraryArgs, setup.pause),
		action("resume", "End a pause", cobra.NoArgs, setup.resume),
	)
}

// guardSetup installs, removes and checks the hooks of the user's homes, or with --system those of the machine.
type guardSetup struct {
	*app
	system bool
}

// sites reads every file before any is changed.
func (g *guardSetup) sites(c *config.Config) ([]hooks.Site, error) {
	if g.system {
		return hooks.SystemSites(g.env)
	}
	return hookedHomes(g.app, c)
}

// hookedHomes returns the files of the user's homes whose agents have hooks.
func hookedHomes(a *app, c *config.Config) ([]hooks.Site, error) {
	homes, err := a.findHomes(c, agents.NoneKnown)
	if err != nil {
		return nil, err
	}
	sites, matched, err := hooks.HomeSites(c, a.env, homes)
	for _, path := range matched {
		a.logger.Warn("Leaving out a home that a pattern matched; name it by its path to include it", "path", path)
	}
	if err == nil && len(sites) == 0 {
		err = errors.New("guard needs a home of Codex or Claude Code; see --codex-home and --agents")
	}
	return sites, err
}

// command returns the program and the flags that the hooks are to run.
func (g *guardSetup) command() (program string, flags []string, err error) {
	program, err = service.LastingProgram()
	if err != nil {
		return "", nil, err
	}
	if !g.system {
		flags, err = hookFlags(g.app)
		return program, flags, err
	}
	// The administrator's variables say nothing of other users.
	_, pinned, err := config.Pin(g.flags, g.env)
	if slices.ContainsFunc(pinned.Args, func(arg string) bool { return strings.HasPrefix(arg, "--state-dir=") }) {
		return "", nil, usageErrorf("--state-dir would give all users one folder; leave it out with --system")
	}
	return program, pinned.Args, cmp.Or(err, hooks.CheckOpenToAll(program))
}

func (g *guardSetup) install(ctx context.Context, s serve.Settings, _ []string) error {
	sites, sitesErr := g.sites(s.Config)
	program, flags, commandErr := g.command()
	if err := cmp.Or(sitesErr, commandErr); err != nil {
		return err
	}
	for _, site := range sites {
		err := site.Install(site.Agent.Name, hooks.Command(g.env.OS(), program, site.Agent.Name, flags))
		if err := finishInstall(g.stdout, site.File, err); err != nil {
			return err
		}
		if !g.system {
			fmt.Fprintln(g.stdout, site.Agent.Hooks.Trust)
		}
	}
	return g.printLimits(ctx, s)
}

func (g *guardSetup) uninstall(_ context.Context, s serve.Settings, _ []string) error {
	sites, err := g.sites(s.Config)
	for _, site := range sites {
		if err := finishUninstall(g.stdout, site.File, site.Uninstall()); err != nil {
			return err
		}
	}
	return err
}

func (g *guardSetup) status(ctx context.Context, s serve.Settings, _ []string) error {
	sites, err := g.sites(s.Config)
	if err != nil {
		return err
	}
	// With --system the budgets are the users', which the administrator's settings need not show.
	hasBudget := g.system || s.Config.Budgets != (config.Budgets{})
	var failure error
	for _, site := range sites {
		state := site.Check()
		fmt.Fprintln(g.stdout, strings.TrimSpace(state.Text+"\n"+state.Advice))
		if state.Level == hooks.Missing || state.Level == hooks.Broken || state.Level == hooks.Idle && hasBudget {
			failure = exitStatus(exitFailure)
		}
	}
	if unread := agents.Unread(s.Config, g.env); len(unread) > 0 && !g.system {
		fmt.Fprintln(g.stdout, agents.UnreadNote(unread)+".")
	}
	return cmp.Or(g.printLimits(ctx, s), failure)
}

func (g *guardSetup) printLimits(ctx context.Context, s serve.Settings) error {
	if !g.system {
		// This also brings the ledger up to date, which keeps the hooks quick.
		return printLimits(ctx, g.app, s)
	}
	fmt.Fprintf(g.stdout, "The hooks hold each user to the budgets in %s, or in that user's own config.\n", g.env.SystemFile())
	return nil
}

// printLimits says what the hooks would do now.
func printLimits(ctx context.Context, a *app, s serve.Settings) error {
	c := s.Config
	now := a.now().In(c.Timezone.Location)
	var limits []query.Limit
	err := a.ask(ctx, s, func(l *ledger.Ledger) (err error) {
		limits, err = query.ReadLimits(l, c, now)
		return err
	})
	if err != nil {
		return err
	}
	for _, limit := range limits {
		if limit.Quota == nil || limit.Reserve > 0 {
			fmt.Fprintln(a.stdout, limit.Describe(now))
		}
	}
	if c.Budgets.Session > 0 {
		fmt.Fprintf(a.stdout, "Each session, with its subagents, may spend %s.\n", human.USD(human.NanoOf(c.Budgets.Session), human.Cents))
	}
	if c.Budgets.QuotaReserve > 0 && !slices.ContainsFunc(limits, func(l query.Limit) bool { return l.Quota != nil }) {
		fmt.Fprintln(a.stdout, "A quota reserve is set, but no log has a reading of a quota yet.")
	}
	until, err := guard.PausedUntil(c.StateDir)
	switch {
	case c.Budgets == (config.Budgets{}):
		fmt.Fprintf(a.stdout, "No limit is set yet. Add a line such as 'budgets: {day: 20}' to %s.\n", cmp.Or(c.File, a.env.DefaultFile()))
	case until.After(now):
		printPause(a, until, now)
	case c.Guard.Mode != config.GuardBlock:
		fmt.Fprintln(a.stdout, "guard.mode is warn, so nothing is refused.")
	}
	return err
}

func printPause(a *app, until, now time.Time) {
	fmt.Fprintf(a.stdout, "Guard is paused until %s, in %s; 'codex-exporter guard resume' ends that.\n", human.Clock(until, now), human.Span(until.Sub(now)))
}

func (g *guardSetup) pause(_ context.Context, s serve.Settings, args []string) error {
	text := cmp.Or(strings.Join(args, " "), "1h")
	length, ok := query.LengthOfTime(strings.ToLower(text))
	if !ok || length == 0 {
		return usageErrorf("the pause is %q; it must be a length of time, such as 30m, 1h or 2d", text)
	}
	now := g.now().In(s.Config.Timezone.Location)
	if err := guard.Pause(s.Config.StateDir, now.Add(length)); err != nil {
		return err
	}
	printPause(g.app, now.Add(length), now)
	return nil
}

func (g *guardSetup) resume(_ context.Context, s serve.Settings, _ []string) error {
	if err := guard.Resume(s.Config.StateDir); err != nil {
		return err
	}
	fmt.Fprintln(g.stdout, "Guard is not paused.")
	return nil
}
