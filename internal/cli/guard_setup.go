package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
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
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/serve"
	"github.com/codex-exporter/codex-exporter/internal/service"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// guardActions are the commands of guard that people run.
func guardActions(a *app) []*cobra.Command {
	action := func(use, short string, args cobra.PositionalArgs, run func(context.Context, *app, serve.Settings, []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(command *cobra.Command, args []string) error {
			settings, err := a.load()
			if err != nil {
				return err
			}
			return run(command.Context(), a, settings, args)
		}}
	}
	return []*cobra.Command{
		action("install", "Add the hooks to each home, with these flags; your other hooks stay", cobra.NoArgs, installGuard),
		action("uninstall", "Remove the hooks; your other hooks stay", cobra.NoArgs, uninstallGuard),
		action("status", "Show the hooks, the limits and any pause; exit 1 if a home lacks the hooks", cobra.NoArgs, guardStatus),
		action("pause [LENGTH]", "Let all work go on for a time, by default 1h", cobra.ArbitraryArgs, pauseGuard),
		action("resume", "End a pause", cobra.NoArgs, resumeGuard),
	}
}

// hookedHome is a home whose agent has hooks.
type hookedHome struct {
	source.Hooks
	agent, dir string
	file       *hooks.File
}

// hookedHomes reads every file before any is changed. It leaves out what a pattern matches, which may be other people's.
func hookedHomes(a *app, c *config.Config) (homes []hookedHome, err error) {
	found, err := a.findHomes(c, agents.NoneKnown)
	if err != nil {
		return nil, err
	}
	for _, home := range found {
		agent, hasHooks := agents.WithHooks(home.Agent)
		if !hasHooks || agent.Hooks.NotIn != nil && agent.Hooks.NotIn(home.Path) {
			continue
		}
		isNamed := slices.ContainsFunc(c.Homes, func(h config.Home) bool { return h.Path == home.Path })
		if !isNamed && !slices.Contains(agents.DefaultHomes(agent, a.env), home.Path) {
			a.logger.Warn("Leaving out a home that a pattern matched; name it by its path to include it", "path", home.Path)
			continue
		}
		file, err := hooks.Read(filepath.Join(home.Path, agent.Hooks.File))
		if err != nil {
			return nil, err
		}
		homes = append(homes, hookedHome{agent.Hooks, agent.Name, home.Path, file})
	}
	if len(homes) == 0 {
		return nil, errors.New("guard needs a home of Codex or Claude Code; see --codex-home and --agents")
	}
	return homes, nil
}

func installGuard(ctx context.Context, a *app, s serve.Settings, _ []string) error {
	homes, homesErr := hookedHomes(a, s.Config)
	program, programErr := service.LastingProgram()
	flags, flagsErr := hookFlags(a)
	if err := cmp.Or(homesErr, programErr, flagsErr); err != nil {
		return err
	}
	for _, home := range homes {
		err := home.file.Install(hooks.Command(cmp.Or(a.env.GOOS, runtime.GOOS), program, home.agent, flags))
		if err == nil {
			err = home.file.Save()
		}
		if err != nil {
			return fmt.Errorf("cannot install in %s: %w", home.file.Path, err)
		}
		verb := "Already installed in"
		if home.file.Changed() {
			verb = "Installed in"
		}
		fmt.Fprintf(a.stdout, "%s %s.\n%s\n", verb, home.file.Path, home.Trust)
	}
	// This also brings the ledger up to date, which keeps the hooks quick.
	return printLimits(ctx, a, s)
}

func uninstallGuard(_ context.Context, a *app, s serve.Settings, _ []string) error {
	homes, err := hookedHomes(a, s.Config)
	for _, home := range homes {
		err := home.file.Uninstall()
		if err == nil {
			err = home.file.Save()
		}
		if err != nil {
			return fmt.Errorf("cannot change %s: %w", home.file.Path, err)
		}
		verb := "Not installed in"
		if home.file.Changed() {
			verb = "Removed from"
		}
		fmt.Fprintf(a.stdout, "%s %s.\n", verb, home.file.Path)
	}
	return err
}

func guardStatus(ctx context.Context, a *app, s serve.Settings, _ []string) error {
	homes, err := hookedHomes(a, s.Config)
	if err != nil {
		return err
	}
	var lacking error
	for _, home := range homes {
		state, installed := home.describe()
		fmt.Fprintln(a.stdout, state)
		if !installed {
			lacking = exitStatus(exitFailure)
		}
	}
	if unread := agents.Unread(s.Config, a.env); len(unread) > 0 {
		fmt.Fprintln(a.stdout, agents.UnreadNote(unread)+".")
	}
	return cmp.Or(printLimits(ctx, a, s), lacking)
}

func (h hookedHome) describe() (state string, installed bool) {
	ours := h.file.Ours()
	state = "Installed in " + h.file.Path + "."
	for _, event := range hooks.Events {
		i := slices.IndexFunc(ours, func(e hooks.Entry) bool { return e.Event == event })
		if i < 0 {
			return fmt.Sprintf("Not installed in %s; 'codex-exporter guard install' does that.", h.file.Path), false
		}
		hook := ours[i]
		if _, err := exec.LookPath(hook.Program); err != nil {
			return fmt.Sprintf("The hook in %s cannot run %s; run 'codex-exporter guard install' again.", h.file.Path, human.Printable(hook.Program)), false
		}
		if h.Untrusted != nil && h.Untrusted(h.dir, event, hook.Group, hook.Index) {
			state = "Installed in " + h.file.Path + ", but not trusted or switched off.\n" + h.Trust
		}
	}
	return state, true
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

func pauseGuard(_ context.Context, a *app, s serve.Settings, args []string) error {
	text := cmp.Or(strings.Join(args, " "), "1h")
	length, ok := query.LengthOfTime(strings.ToLower(text))
	if !ok || length == 0 {
		return usageErrorf("the pause is %q; it must be a length of time, such as 30m, 1h or 2d", text)
	}
	now := a.now().In(s.Config.Timezone.Location)
	if err := guard.Pause(s.Config.StateDir, now.Add(length)); err != nil {
		return err
	}
	printPause(a, now.Add(length), now)
	return nil
}

func resumeGuard(_ context.Context, a *app, s serve.Settings, _ []string) error {
	if err := guard.Resume(s.Config.StateDir); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, "Guard is not paused.")
	return nil
}
