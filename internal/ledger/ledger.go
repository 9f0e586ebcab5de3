// Package ledger keeps two books of account. Facts are the best present
// knowledge of what the logs held, and can be corrected. Publications are what
// serve has added to its counters, and are never changed: what they hold too
// much is retracted by a later one.
//
// A log's cursor and the facts read up to it are stored in one transaction.
// docs/ledger.md describes the format.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/mirror"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/pricing"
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
	// Serve writes, publishes, and repairs what is damaged. There is one at a time.
	Serve Mode = iota
	// Report writes unless serve runs or it cannot, and otherwise keeps what it reads in memory.
	Report
	// Update is Report, but waits until it can write, also while serve runs.
	Update
	// ReadOnly never writes, nor takes a lock.
	ReadOnly
	// Edit waits until it can write, also while serve runs. It fails on damage.
	Edit
	// Repair is Edit, but repairs what is damaged.
	Repair
)

// View is the settings through which facts become entries.
type View struct {
	count.Settings
	Zone           *time.Location
	MaxLabelValues int
	// Labels are the constant labels.
	Labels map[string]string
	Now    func() time.Time
}

// NewView takes a view's settings from the config.
func NewView(c *config.Config, prices *pricing.Table, now func() time.Time) View {
	return View{Zone: c.Timezone.Location, MaxLabelValues: c.Metrics.MaxLabelValues, Labels: c.Labels.Constant, Now: now, Settings: count.Settings{
		Prices: prices, FallbackModel: c.FallbackModel, Machine: c.Machine,
		HashProjects: c.Labels.Project == config.ProjectHash, HideProjects: c.Labels.Project == config.ProjectOff,
	}}
}

// Ledger is for one goroutine, except that LogWriters of different logs can run at once.
type Ledger struct {
	dir, path string
	mode      Mode
	logger    *slog.Logger
	view      View
	specs     []source.Home
	locks     locks

	// mu guards the store and the contents while LogWriters or indexers run.
	mu    sync.Mutex
	store *store.Store
	// file is the ledger's as it was last seen, if the store writes to it. Otherwise changes stay in memory.
	file os.FileInfo
	// mirror is set whenever file is. mirrorFailed is when it last could not be written.
	mirror       *mirror.File
	mirrorFailed time.Time
	// fault is why a ledger that should be written is not.
	fault error
	// sound says that this process has just made or checked the file.
	sound bool
	isNew bool
	// formatOnDisk is set if the file is of an older format, and has been converted only in memory.
	formatOnDisk int64
	repaired     []Repaired
	lastBackup   Backup
	backupKnown  bool
	contents
	queue queue
	// capping guards the counters' caps while indexers run.
	capping  sync.Mutex
	counters counters
}

// contents is what has been loaded from the store, with the changes since.
type contents struct {
	state state
	notes map[int64]*note
	// notesChanged says that the marker's copy of the notes is out of date.
	notesChanged bool
	homes        homes
	fresh        fresh
	// lost sticks until Flush: after a lost update, a later one of that log would leave a gap.
	lost error

	// changedFrom is for ChangedFrom, in Unix milliseconds.
	changedFrom int64

	// settings is the digest of those that bear on all sums.
	settings uint64
	groups   group.View
	reader   *group.Reader
	decoder  *piece.Decoder
	display  count.Display
}

// Open opens the ledger in a state folder. With no folder it is empty, and lives in memory.
func Open(ctx context.Context, dir string, mode Mode, view View, logger *slog.Logger) (*Ledger, error) {
	l := &Ledger{mode: mode, view: view, logger: logger}
	if dir == "" {
		return l, l.create("")
	}
	var err error
	if l.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	l.path = filepath.Join(l.dir, FileName)
	if _, err := store.FormatOf(l.path); errors.Is(err, ErrNewer) {
		return nil, l.describe(err)
	}
	err = l.lock(ctx)
	if err == nil && l.locks.write != nil {
		err = checkWritable(l.path)
	}
	if err == nil {
		err = l.Recover(l.connect(l.locks.write != nil))
	} else if mode == Report || mode == Update {
		err = l.Recover(err)
	}
	if err != nil {
		return nil, errors.Join(l.describe(err), l.Close())
	}
	return l, nil
}

// describe names the ledger in an error, once.
func (l *Ledger) describe(err error) error {
	if err == nil || errors.Is(err, ErrServing) || strings.HasPrefix(err.Error(), "ledger "+l.path) {
		return err
	}
	return fmt.Errorf("ledger %s: %w", l.path, err)
}

// Path is that of the ledger's file.
func (l *Ledger) Path() string { return l.path }

// Fault says why the ledger on disk is not being used as the mode intends, or is nil.
func (l *Ledger) Fault() error { return l.describe(l.fault) }

// SetView chooses how facts become entries. The counters then start over.
func (l *Ledger) SetView(view View) {
	l.view = view
	l.counters.valid = false
	l.applyView()
}

// applyView is called whenever the settings, the homes or the forgotten sessions change.
func (l *Ledger) applyView() {
	l.groups = group.View{Settings: l.view.Settings, Zone: l.view.Zone, Home: l.homes.resolve, Forgetting: l.forgetting(), LoggedSince: l.loggedSince(), Family: l.state.family()}
	l.settings = l.settingsDigest()
	l.reader = group.NewReader(&l.groups)
	l.display = count.Display{Settings: l.view.Settings, Parent: l.parentOf}
}

// Reader returns a function that opens the ledger a second time, to read what has
// been committed by then, in the present view. Any goroutine may call that function.
func (l *Ledger) Reader() func() (*Ledger, error) {
	model := &Ledger{dir: l.dir, path: l.path, logger: l.logger, view: l.view, specs: l.specs, store: l.store, fault: l.fault, sound: l.sound}
	return func() (*Ledger, error) {
		r := &Ledger{dir: model.dir, path: model.path, mode: ReadOnly, logger: model.logger, view: model.view, specs: model.specs}
		r.fault, r.sound = model.fault, model.sound
		var err error
		if r.store, err = model.store.Reader(); err == nil {
			err = r.load()
		}
		if err != nil {
			return nil, errors.Join(r.describe(err), r.Close())
		}
		return r, nil
	}
}

// Sync waits until all commits are on the disk. Until then they survive any
// crash of the process, but a power cut can undo the last ones, whole. Any
// goroutine may call it: it goes past SQLite, so that a slow disk holds up no read.
func (l *Ledger) Sync() error { return store.SyncFile(l.path + "-wal") }

// Close frees the ledger for other processes. What was read after the last commit is read again the next time.
func (l *Ledger) Close() error { return errors.Join(l.disconnect(), l.locks.release()) }
