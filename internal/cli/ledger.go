package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/cli/upkeep"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

func ledgerCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "ledger",
		Short: "Look at, back up, repair, correct and merge the ledger",
		Long:  "Look at, back up, repair, correct and merge the ledger. All of these work while serve runs.",
		Args:  cobra.NoArgs,
		RunE:  needsCommand,
	}
	command.AddCommand(ledgerInfo(a), ledgerCheck(a), ledgerRepair(a), ledgerBackup(a), ledgerMove(a), ledgerForget(a), ledgerMerge(a), ledgerUnmerge(a))
	return command
}

// withLedger opens the ledger with the configured homes in view, whether or not they exist.
func (a *app) withLedger(ctx context.Context, mode ledger.Mode, work func(*ledger.Ledger) error) error {
	settings, err := a.load()
	if err != nil {
		return err
	}
	l, err := a.openLedger(ctx, settings, mode)
	if err != nil {
		return err
	}
	l.Homes.Set(agents.Find(settings.Config, a.env, l.Homes.KnownPaths).Homes)
	if err = work(l); err == nil {
		a.backUpIfDue(l)
	}
	return errors.Join(err, l.Close())
}

func ledgerInfo(a *app) *cobra.Command {
	var format string
	command := &cobra.Command{
		Use:   "info",
		Short: "Show what the ledger holds, its homes and its backups",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withLedger(command.Context(), ledger.ReadOnly, func(l *ledger.Ledger) error {
				if format == "json" {
					return json.NewEncoder(a.stdout).Encode(upkeep.Describe(l))
				}
				return upkeep.Describe(l).WriteText(a.stdout, a.now())
			})
		},
	}
	addFormatFlag(command, &format, "text", "json")
	return command
}

func ledgerCheck(a *app) *cobra.Command {
	var acknowledge bool
	command := &cobra.Command{
		Use:   "check",
		Short: "Look for damage; exit 1 on any, or on a loss that has not been acknowledged",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			mode := ledger.ReadOnly
			if acknowledge {
				mode = ledger.Edit
			}
			return a.withLedger(command.Context(), mode, func(l *ledger.Ledger) error {
				sound, err := upkeep.Check(a.stdout, l, acknowledge)
				if err == nil && !sound {
					return exitStatus(exitFailure)
				}
				return err
			})
		},
	}
	command.Flags().BoolVar(&acknowledge, "acknowledge", false, "clear the losses, so that doctor, the page and the metric stop showing them")
	return command
}

func ledgerRepair(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "repair [FILE]...",
		Short: "Rebuild the ledger from all that can be read",
		Long: `Rebuild the ledger from all that can be read in it, its backups, ledger.db.corrupt-*,
in the named files and in the logs. A FILE is a backup or an old ledger of this machine, sound or not.
Another named machine's file is merged. A damaged ledger is moved aside, never deleted.`,
		RunE: func(command *cobra.Command, files []string) error {
			for _, file := range files {
				if err := upkeep.CheckFile(file); err != nil {
					return err
				}
			}
			return a.withLedger(command.Context(), ledger.Repair, func(l *ledger.Ledger) error {
				found, err := l.Repairs.Repair(files)
				if err == nil {
					err = follow.New(l, a.logger).CatchUp(command.Context(), func() error { return nil })
				}
				if err != nil {
					return err
				}
				return upkeep.WriteRepair(a.stdout, l, found, files)
			})
		},
	}
}

func ledgerBackup(a *app) *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a copy of the ledger, for ledger repair or ledger merge",
		Long: `Write a copy of the ledger, for ledger repair or ledger merge. A FILE that exists is replaced only if it is
an older copy of this ledger. A newer one, as after a restore, is taken in first.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.withLedger(command.Context(), ledger.Update, func(l *ledger.Ledger) error {
				return upkeep.BackUp(command.Context(), a.stdout, follow.New(l, a.logger), l, args[0], force)
			})
		},
	}
	command.Flags().BoolVar(&force, "force", false, "replace FILE, whatever it holds")
	return command
}

func ledgerMove(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "move HOME DIR",
		Short: "Say that a home is now in another folder",
		Long: `Say that a home, named by its label or its old path, is now in another folder. It keeps its label and
its history. A new folder that holds sessions of a home that is gone needs no such word.`,
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			dir, err := filepath.Abs(args[1])
			if err != nil {
				return err
			}
			return a.withLedger(command.Context(), ledger.Edit, func(l *ledger.Ledger) error {
				was, err := l.Homes.Move(args[0], dir)
				if err == nil {
					fmt.Fprintf(a.stdout, "The home %s has moved from %s to %s.\n", human.Printable(was.Label), was.Path, dir)
				}
				return err
			})
		},
	}
}

func ledgerForget(a *app) *cobra.Command {
	var (
		session string
		undo    bool
	)
	command := &cobra.Command{
		Use:   "forget --session ID",
		Short: "Retract a session and its subagents for good, though their logs stay",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if session == "" {
				return usageErrorf("forget needs --session ID; any unique start or end of the id will do")
			}
			return a.withLedger(command.Context(), ledger.Edit, func(l *ledger.Ledger) error {
				return follow.New(l, a.logger).CatchUp(command.Context(), func() error { return upkeep.Forget(a.stdout, l, session, undo) })
			})
		},
	}
	command.Flags().StringVar(&session, "session", "", "the session's `ID`, or any unique start or end of it")
	command.Flags().BoolVar(&undo, "undo", false, "have the session count again")
	return command
}

func ledgerMerge(a *app) *cobra.Command {
	var machine string
	command := &cobra.Command{
		Use:   "merge FILE...",
		Short: "Take in the usage in backups from other machines",
		Long: `Take in the usage in backups from other machines, as often as you like: each request counts once.
It shows in reports, on the page and to the guard, under the label machine. It is never in this
machine's metrics or records. A file that cannot be merged is named and passed over.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, files []string) error {
			if machine != "" && len(files) > 1 {
				return usageErrorf("--machine names one machine; give it one FILE")
			}
			return a.withLedger(command.Context(), ledger.Edit, func(l *ledger.Ledger) error { return upkeep.Merge(a.stdout, l, files, machine) })
		},
	}
	command.Flags().StringVar(&machine, "machine", "", "`NAME` of the other machine (default its setting machine, else a short form of its ledger's id)")
	return command
}

func ledgerUnmerge(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "unmerge MACHINE...",
		Short: "Remove the usage that was merged from another machine",
		Long: `Remove the usage that was merged from another machine, named as in reports or by its ledger's id.
It stays out, whatever is in the sync folder, until you give one of that machine's files to ledger merge.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, machines []string) error {
			return a.withLedger(command.Context(), ledger.Edit, func(l *ledger.Ledger) error { return upkeep.Unmerge(a.stdout, l, machines) })
		},
	}
}
