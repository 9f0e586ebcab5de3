package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/budget/hooks"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/service"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

// statusLineActions are the commands of statusline that people run.
func statusLineActions(a *app) []*cobra.Command {
	return []*cobra.Command{{
		Use: "install", Short: "Make it Claude Code's status line, with these flags; a line of your own stays", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return installStatusLine(command.Context(), a) },
	}, {
		Use: "uninstall", Short: "Put back the status line that was there before", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return uninstallStatusLine(a) },
	}}
}

// claudeSettings returns the settings files of Claude Code's homes, whichever agents are read.
func claudeSettings(a *app, c config.Config) (files []*hooks.File, err error) {
	c.Agents = []string{statusLineAgent}
	homes, err := hookedHomes(a, &c)
	for _, home := range homes {
		files = append(files, home.File)
	}
	return files, err
}

func installStatusLine(ctx context.Context, a *app) error {
	settings, err := a.load()
	if err != nil {
		return err
	}
	files, filesErr := claudeSettings(a, *settings.Config)
	program, programErr := service.LastingProgram()
	flags, flagsErr := hookFlags(a)
	if err := cmp.Or(filesErr, programErr, flagsErr); err != nil {
		return err
	}
	for _, file := range files {
		theirs, err := file.InstallStatusLine(a.env.OS(), program, flags)
		if err := finishInstall(a.stdout, file, err); err != nil {
			return err
		}
		if theirs != "" {
			fmt.Fprintln(a.stdout, "Your own command still prints the line.")
		}
	}
	fmt.Fprintln(a.stdout, "'codex-exporter status' shows Claude's quota after its next response.")
	found := agents.Find(settings.Config, a.env, agents.NoneKnown).Homes
	if !slices.ContainsFunc(found, func(h source.Home) bool { return h.Agent == statusLineAgent }) {
		a.logger.Warn("Claude Code's logs are not read, so its costs will be missing; add claude to agents in the config")
	}
	// The first scan happens now, and not while Claude Code waits for a line.
	return a.ask(ctx, settings, func(*ledger.Ledger) error { return nil })
}

func uninstallStatusLine(a *app) error {
	settings, err := a.load()
	if err != nil {
		return err
	}
	files, err := claudeSettings(a, *settings.Config)
	for _, file := range files {
		if err := finishUninstall(a.stdout, file, file.UninstallStatusLine()); err != nil {
			return err
		}
	}
	return err
}
