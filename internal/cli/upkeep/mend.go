package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Check prints the damage and the losses that there are, and reports whether there are none.
func Check(w io.Writer, l *ledger.Ledger, acknowledge bool) (sound bool, err error) {
	if _, err := os.Stat(l.Path()); errors.Is(err, fs.ErrNotExist) && l.Fault() == nil {
		return false, fmt.Errorf("there is no ledger at %s; check --state-dir, or have serve or report make one", l.Path())
	}
	if err := l.Check(); errors.Is(err, ledger.ErrCorrupt) {
		fmt.Fprintf(w, "%s\nRun 'codex-exporter ledger repair'.\n", human.Printable(err.Error()))
		return false, nil
	} else if err = cmp.Or(err, l.Fault()); err != nil {
		return false, err
	}
	losses := l.Repairs.Losses()
	writeLosses(w, losses)
	switch {
	case len(losses) == 0:
		fmt.Fprintln(w, "The ledger is sound.")
	case acknowledge:
		if err := l.Repairs.Acknowledge(); err != nil {
			return false, err
		}
		fmt.Fprintln(w, "Acknowledged. The ledger is sound.")
	default:
		fmt.Fprintln(w, afterLoss)
		return false, nil
	}
	return true, nil
}

const afterLoss = "If you have another copy of the ledger, run 'codex-exporter ledger repair FILE'.\n" +
	"'codex-exporter ledger check --acknowledge' clears this."

func writeLosses(w io.Writer, losses []ledger.Loss) {
	for _, loss := range losses {
		fmt.Fprintf(w, "Loss at %s UTC: %s.\n", loss.At.Format(time.DateTime), human.Printable(loss.String()))
	}
}

// CheckFile fails unless a path is that of a file which can be read.
func CheckFile(path string) error {
	file, err := source.OpenRegular(path)
	if err != nil {
		return err
	}
	return file.Close()
}

// BackUp reads what is new in the logs, and writes a backup. Unless forced it replaces no file that has something which the ledger lacks.
func BackUp(ctx context.Context, w io.Writer, logs *follow.Follower, l *ledger.Ledger, path string, force bool) error {
	info, err := os.Stat(path)
	switch {
	case err != nil: // Writing it says what is wrong, if anything is.
	case source.SameFile(path, l.Path()):
		return fmt.Errorf("%s is the ledger itself; name another file", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file; name one, such as %s", path, filepath.Join(path, "ledger-backup.db"))
	}
	write := l.Backups.ForceCopyTo
	if !force {
		write = l.Backups.CopyTo
		_, err = l.Backups.CatchUpWith(path, ledger.Elsewhere)
	}
	if _, isRefused := errors.AsType[*ledger.FileError](err); force || !isRefused && l.Recover(err) == nil {
		err = logs.CatchUp(ctx, func() error { return write(path, ledger.Elsewhere) })
	}
	if _, isRefused := errors.AsType[*ledger.FileError](err); isRefused {
		return fmt.Errorf("%w; if it is this machine's, 'codex-exporter ledger repair %s' takes it in. Otherwise name another file, or replace it with --force", err, path)
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "Wrote %s.\n", human.Printable(path))
	return err
}

// WriteRepair says what a repair found. It fails if a file that the user named was of no use.
func WriteRepair(w io.Writer, l *ledger.Ledger, found []ledger.Repaired, named []string) (err error) {
	for _, f := range found {
		switch isNamed := slices.Contains(named, f.Path); {
		case isNamed && f.Err != nil:
			err = errors.Join(err, fmt.Errorf("%s: %w", f.Path, f.Err))
		case f.Machine != "":
			fmt.Fprintf(w, "Merged %s, which is from the machine %s.\n", human.Printable(f.Path), human.Printable(f.Machine))
		case isNamed && f.Pieces < 0:
			err = errors.Join(err, fmt.Errorf("%s holds nothing of a ledger", f.Path))
		case isNamed || f.Pieces > 0:
			fmt.Fprintf(w, "Read %s.\n", human.Printable(f.Path))
		}
	}
	fmt.Fprintf(w, "The ledger is sound, and holds %s requests, turns, tool calls and compactions.\n", human.Thousands(l.Info().Facts))
	if losses := l.Repairs.Losses(); len(losses) > 0 {
		writeLosses(w, losses)
		fmt.Fprintln(w, afterLoss)
	}
	return err
}

// Forget retracts a session with its subagents, or has them count again.
func Forget(w io.Writer, l *ledger.Ledger, session string, undo bool) error {
	top, err := l.Sessions.Find(session)
	if err != nil {
		return err
	}
	if undo && !slices.Contains(l.Sessions.Forgotten(), top) {
		return fmt.Errorf("the session %s is not forgotten", human.Printable(top.ID))
	}
	tree, err := l.Sessions.Tree(top)
	if err != nil {
		return err
	}
	// The sessions have a sum only while they count.
	sum, err := query.SumSessions(l, tree)
	if err != nil {
		return err
	}
	if err := l.Sessions.Forget(tree, undo); err != nil {
		return err
	}
	outcome := "no longer count. The same command with --undo reverses this"
	if undo {
		outcome = "count again"
		sum, err = query.SumSessions(l, tree)
	}
	if err == nil {
		fmt.Fprintf(w, "Session %s: %s and %s (%s) %s.\n",
			human.Printable(top.ID), human.Plural(sum.Requests, "request"), human.Plural(sum.Tokens.Total(), "token"), sum.Price(), outcome)
	}
	return err
}

// Merge merges each file that it can, and then fails if there was one that it could not.
func Merge(w io.Writer, l *ledger.Ledger, files []string, machine string) (failures error) {
	for _, file := range files {
		merged, err := l.Merges.Merge(file, ledger.MergeOptions{Machine: machine, Asked: true})
		if _, isBad := errors.AsType[*ledger.FileError](err); isBad {
			failures = errors.Join(failures, err)
			continue
		} else if err != nil {
			return errors.Join(failures, err)
		}
		fmt.Fprintf(w, "Merged %s from the machine %s: %s new.\n", human.Printable(file), human.Printable(merged.Machine), human.Plural(merged.Facts, "fact"))
	}
	return failures
}

// Unmerge removes the usage of some other machines.
func Unmerge(w io.Writer, l *ledger.Ledger, machines []string) error {
	for _, machine := range machines {
		before := l.Info().Facts
		merged, err := l.Merges.Unmerge(machine)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "Removed %s of %s. Only 'codex-exporter ledger merge FILE' brings them back.\n",
			human.Plural(before-l.Info().Facts, "fact"), human.Printable(merged.String()))
	}
	return nil
}
