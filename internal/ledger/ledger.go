// Package ledger stores usage, so that it outlives the logs. It keeps two accounts.
//
// Facts are the best present knowledge of what the logs held, and can be corrected.
// Publications are what serve has added to its counters. They never change: a later one retracts what was too much.
//
// A Ledger opens, locks and recovers the file. Its parts do the work: Intake takes facts in, Facts and Sessions
// answer questions, Counters and Records publish, and Backups, Merges and Repairs are the upkeep.
// docs/design.md explains the whole.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
)

// FileName is the ledger's name in the state folder.
const FileName = "ledger.db"

// Errors of a ledger that cannot be used as it is.
var (
	ErrCorrupt = piece.ErrDamaged
	ErrNewer   = store.ErrNewer
	ErrFull    = store.ErrFull
)

// Mode is how a command uses the ledger.
type Mode int

const (
	// Serve writes, publishes, and repairs what is damaged. Only one process at a time can have this mode.
	Serve Mode = iota
	// Report writes if no serve runs and the ledger is free. Otherwise it keeps what it reads in memory.
	Report
	// Update is Report, but waits until it can write, also while serve runs.
	Update
	// ReadOnly never writes, and takes no lock.
	ReadOnly
	// Edit waits until it can write, also while serve runs. It fails on damage.
	Edit
	// Repair is Edit, but repairs what is damaged.
	Repair
)

// Ledger is an open ledger. It and its parts are for one goroutine, except that LogWriters can run at once.
type Ledger struct {
	Homes    *Homes
	Intake   *Intake
	Facts    *Facts
	Sessions *Sessions
	Counters *Counters
	Records  *Records
	Backups  *Backups
	Merges   *Merges
	Repairs  *Repairs

	contents *contents
	folder   folder
	mode     Mode
	logger   *slog.Logger
	locks    locks
	// file is the ledger's file as it was last seen. It is nil if changes stay in memory.
	file os.FileInfo
	// fault says why a ledger that should be written is not.
	fault error
	// sound says that this process has made or checked the whole file.
	sound bool
	// formatOnDisk is set if the file is of an older format, and has been converted only in memory.
	formatOnDisk int64
}

func newLedger(dir folder, mode Mode, view View, logger *slog.Logger) *Ledger {
	c := newContents(dir.ledgerPath(), view, logger)
	c.serves = mode == Serve
	l := &Ledger{contents: c, folder: dir, mode: mode, logger: logger, locks: locks{folder: dir, logger: logger}}
	l.Homes = c.homes
	l.Intake = &Intake{contents: c}
	l.Facts = &Facts{c}
	l.Sessions = &Sessions{c}
	l.Counters = &Counters{contents: c, folder: dir}
	l.Records = &Records{c}
	l.Backups = &Backups{contents: c, ledger: l}
	l.Merges = &Merges{contents: c, ledger: l}
	l.Repairs = &Repairs{contents: c, ledger: l}
	return l
}

// Open opens the ledger in a state folder. With no folder the ledger is empty, and lives in memory.
func Open(ctx context.Context, dir string, mode Mode, view View, logger *slog.Logger) (*Ledger, error) {
	if dir == "" {
		l := newLedger("", mode, view, logger)
		return l, l.create(false)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	l := newLedger(folder(dir), mode, view, logger)
	if _, err := store.FormatOf(l.Path()); errors.Is(err, ErrNewer) {
		return nil, l.describe(err)
	}
	err = l.locks.take(ctx, mode)
	if err == nil && l.locks.canWrite() {
		err = checkWritable(l.Path())
	}
	if err == nil {
		err = l.Recover(l.connect(l.locks.canWrite()))
	} else if mode == Report || mode == Update {
		err = l.Recover(err)
	}
	if err != nil {
		return nil, errors.Join(l.describe(err), l.Close())
	}
	return l, nil
}

func (l *Ledger) describe(err error) error { return l.contents.describe(err) }

// Path is the path of the ledger's file.
func (l *Ledger) Path() string { return l.contents.path }

// Fault says why the ledger on disk is not being used as the mode intends, or is nil.
func (l *Ledger) Fault() error { return l.describe(l.fault) }

// Writes reports whether changes go to the ledger's file.
func (l *Ledger) Writes() bool { return l.file != nil }

// Sound reports whether this process has made or checked the whole ledger.
func (l *Ledger) Sound() bool { return l.sound }

// Check looks for damage in all that is stored, and returns ErrCorrupt for any.
func (l *Ledger) Check() error {
	if errors.Is(l.fault, ErrCorrupt) {
		return l.Fault()
	}
	err := check(&l.contents.tables)
	l.sound = err == nil
	return l.describe(err)
}

// SetView chooses how facts become entries. The counters then start over.
func (l *Ledger) SetView(view View) {
	l.contents.view = view
	l.contents.epoch++
	l.contents.applyView()
}

// Info describes a ledger.
type Info struct {
	// ID is the same in all its backups.
	ID     string
	Format int64
	// Facts and Published count the records of requests, turns, tool calls and compactions.
	Facts, Published int64
	// Commits rises with each change to the file, and Generation changes with each repair.
	Commits, Generation int64
}

// Info describes the ledger.
func (l *Ledger) Info() Info {
	s := &l.contents.state
	return Info{
		ID: formatID(s.ID), Format: cmp.Or(l.formatOnDisk, store.Format),
		Facts: s.Facts, Published: s.Published, Commits: s.Commits, Generation: s.Generation,
	}
}

func formatID(id int64) string { return fmt.Sprintf("%016x", uint64(id)) }

// Reader returns a function that opens the ledger a second time, to read what has been
// committed by then, with the present view and homes. Any goroutine may call that function.
func (l *Ledger) Reader() func() (*Ledger, error) {
	view, specs, writer := l.contents.view, l.Homes.specs, l.contents.store
	fault, sound := l.fault, l.sound
	return func() (*Ledger, error) {
		r := newLedger(l.folder, ReadOnly, view, l.logger)
		r.Homes.specs = specs
		s, err := writer.Reader()
		if err == nil {
			err = r.use(s, false)
		}
		if err != nil {
			return nil, errors.Join(r.describe(err), r.Close())
		}
		r.fault, r.sound = fault, sound
		return r, nil
	}
}

// Sync waits until all commits are on the disk. Until then they survive any crash of the process, but a power cut
// can undo the last ones, whole. Any goroutine may call Sync: it bypasses SQLite, so that a slow disk holds up no read.
func (l *Ledger) Sync() error { return store.SyncFile(l.Path() + "-wal") }

// Close frees the ledger for other processes. What was read after the last commit is read again the next time.
func (l *Ledger) Close() error { return errors.Join(l.disconnect(), l.locks.release()) }
