package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/codex-exporter/codex-exporter/internal/ledger/mirror"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// errGone is the kind of damage in which the file is sound as far as it goes.
var errGone = fmt.Errorf("%w: history is missing", ErrCorrupt)

// connect opens the file, which it makes or migrates if need be.
func (l *Ledger) connect(write bool) error {
	// The marker is read first, since a writer updates it last.
	seen := l.readMarker()
	info, err := os.Stat(l.path)
	missing := errors.Is(err, os.ErrNotExist)
	switch {
	case missing && !l.hasBeen(seen):
		return l.createAt(write)
	case !write && seen != nil && seen.Commits == 0:
		return l.createAt(false) // Its writer has yet to commit, and keeps the file to itself until then.
	case missing:
		return fmt.Errorf("%w: there was a ledger here, and it is gone", errGone)
	case err != nil:
		return err
	case info.Size() == 0:
		// SQLite would take it for a new one, and delete its WAL.
		err = fmt.Errorf("%w: the file is empty", errGone)
	default:
		err = l.openFile(write, seen)
	}
	if errors.Is(err, ErrCorrupt) && seen != nil && seen.Commits == 0 {
		return l.createAt(write) // The process that made it was killed before its first commit.
	}
	return err
}

// hasBeen reports whether the folder has had a ledger.
func (l *Ledger) hasBeen(seen *marker) bool {
	if seen != nil {
		return seen.Commits > 0
	}
	return len(l.spareFiles()) > 0 || len(l.mirrorFiles()) > 0
}

func (l *Ledger) openFile(write bool, seen *marker) error {
	s, err := store.Open(l.path, write)
	if err != nil {
		return err
	}
	switch s.Format {
	case 1:
		return l.migrate(s, write)
	case 0:
		return errors.Join(fmt.Errorf("%w: the file has no tables", errGone), s.Close())
	}
	if err := l.use(s, write); err != nil {
		return err
	}
	switch {
	case seen == nil:
		l.notesChanged = true
	case seen.Commits > 0 && seen.ID != l.state.ID:
		return fmt.Errorf("%w: another ledger has taken the place of the one that was here", errGone)
	case seen.Commits > l.state.Commits:
		return fmt.Errorf("%w: the last %s, as when the file %s-wal is lost", errGone, human.Plural(seen.Commits-l.state.Commits, "commit"), FileName)
	case seen.Commits > 0:
		l.mirror.Sizes = seen.Mirror
	}
	return nil
}

// checkWritable says at once what SQLite would only say later. Closing a file drops the
// process's locks on it, so this comes before the first connection, and never again.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// use takes a store in place of the last one, and loads it.
func (l *Ledger) use(s *store.Store, onDisk bool) (err error) {
	_ = l.disconnect() // It has failed or is out of date, if there is one.
	l.store = s
	l.mirror = &mirror.File{Path: l.mirrorPath(), Sizes: mirror.Unknown}
	if onDisk {
		if l.file, err = os.Stat(l.path); err != nil {
			return err
		}
	}
	return l.load()
}

func (l *Ledger) disconnect() error {
	err := l.store.Close()
	l.store, l.file = nil, nil
	l.counters.valid, l.sound = false, false
	return err
}

func (l *Ledger) createAt(onDisk bool) error {
	if !onDisk {
		return l.create("")
	}
	_ = l.disconnect() // It holds nothing.
	err := errors.Join(l.writeMarker(&marker{}), removeSideFiles(l.path))
	if err == nil {
		err = l.create(l.path)
	}
	if err == nil {
		l.mirror = mirror.Create(l.mirrorPath())
		l.file, err = os.Stat(l.path)
	}
	l.isNew = true
	return err
}

// create starts an empty ledger in a file, or in memory if the path is empty.
func (l *Ledger) create(path string) error {
	s, err := store.Create(path)
	if err != nil {
		return err
	}
	_ = l.disconnect() // It has failed, if there is one.
	l.store = s
	l.sound = true
	l.contents = contents{state: newState(l.view.Now()), notes: map[int64]*note{}, decoder: piece.NewDecoder()}
	l.putState()
	return l.loadHomes()
}

// removeSideFiles comes before a new file takes a name: an old WAL would corrupt that.
func removeSideFiles(path string) (err error) {
	for _, suffix := range []string{"-shm", "-wal"} {
		if failure := os.Remove(path + suffix); !errors.Is(failure, os.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Recover deals with an error of the ledger. If it returns nil for one, the
// caller should read the logs and ask again. Serve and Repair rebuild a damaged
// ledger. Report and ReadOnly leave it as it is, and go on in memory with all that can be read.
func (l *Ledger) Recover(cause error) error {
	if cause == nil || errors.Is(cause, context.Canceled) || errors.Is(cause, ErrNewer) {
		return cause
	}
	damaged := errors.Is(cause, ErrCorrupt)
	if damaged && (l.mode == Serve || l.mode == Repair) {
		err := l.rebuild(cause, nil, true)
		if err == nil || l.mode == Repair {
			return err
		}
		cause = fmt.Errorf("%w; and it cannot be repaired: %w", cause, err)
	}
	switch {
	case l.mode == Edit && damaged:
		return fmt.Errorf("%w; run 'codex-exporter ledger repair' first", cause)
	case l.mode == Edit, l.mode == Repair, l.mode == Serve && errors.Is(cause, os.ErrPermission):
		return cause
	}
	l.fault = cause
	if !damaged {
		if l.mode == Report || l.mode == Update {
			l.logger.Warn("Cannot write the ledger; counting what is new in memory", "path", l.path, "err", cause)
		}
		err := l.connect(false)
		if err == nil || errors.Is(err, ErrNewer) {
			return err
		}
		if errors.Is(err, os.ErrPermission) {
			l.logger.Warn("Cannot read the ledger; counting only its backups and the logs that are on disk", "path", l.path, "err", err)
		}
		damaged = errors.Is(err, ErrCorrupt)
		if damaged {
			l.fault = err
		}
	}
	if damaged && l.mode != Serve {
		l.logger.Error("The ledger is damaged; counting what can still be read. Run 'codex-exporter ledger repair'", "path", l.path, "err", l.fault)
	}
	return l.rebuild(l.fault, nil, false)
}

// Release lets the ledger command write. It is for serve, between its scans.
func (l *Ledger) Release() error { return l.locks.releaseWrite() }

// StopWriting keeps what has been committed in sight, and frees the ledger for other writers.
func (l *Ledger) StopWriting() error {
	if l.file == nil {
		return l.locks.releaseWrite()
	}
	l.mode = ReadOnly
	return l.describe(errors.Join(l.disconnect(), l.connect(false), l.locks.releaseWrite()))
}

// Rollback goes back to the last commit, after a failure to write.
func (l *Ledger) Rollback() {
	if l.file == nil {
		return
	}
	l.store.Rollback()
	if err := l.load(); err != nil {
		l.fault = err
	}
}

// Resume undoes Release, and takes in what has happened to the file meanwhile.
// It returns the fault for which the ledger cannot be written, if there is one.
func (l *Ledger) Resume(ctx context.Context) error {
	if l.dir == "" {
		return nil
	}
	if err := l.lock(ctx); err != nil {
		return l.describe(err)
	}
	if l.fault != nil || l.file == nil {
		return l.describe(l.retry())
	}
	seen := l.readMarker()
	info, err := os.Stat(l.path)
	sameFile := err == nil && os.SameFile(info, l.file)
	editedByOthers := seen != nil && seen.ID == l.state.ID && seen.Commits > l.state.Commits
	switch {
	case sameFile && info.Size() < l.file.Size():
		err = fmt.Errorf("%w: the file was cut short", errGone)
	case editedByOthers:
		_ = l.disconnect() // It has nothing to commit.
		err = l.connect(true)
	case !sameFile || !l.hasItsWAL():
		err = l.rescue()
	default:
		l.file = info
		return nil
	}
	if err = l.Recover(err); err == nil {
		err = l.fault
	}
	return l.describe(err)
}

// retry writes to the file again, if it now can.
func (l *Ledger) retry() error {
	if err := CheckRoom(l.dir); err != nil {
		return errors.Join(l.fault, err)
	}
	l.fault = nil
	if err := l.Recover(l.connect(true)); err != nil {
		return err
	}
	return l.fault
}

// hasItsWAL is false if the file was deleted under the connection, which would then write into nothing.
func (l *Ledger) hasItsWAL() bool {
	_, err := os.Stat(l.path + "-wal")
	return !errors.Is(err, os.ErrNotExist) || l.state.Commits == 0
}

// rescue saves the contents of a file that was deleted or replaced, which the connection still has open.
func (l *Ledger) rescue() error {
	l.notesChanged = true
	err := errors.Join(l.store.RescueTo(l.asideName()), l.updateMarker())
	return errors.Join(fmt.Errorf("%w: the file was deleted or replaced while serve had it open", errGone), err)
}

// CheckRoom tries a scratch file in a folder, or in the folder in which that would be made.
func CheckRoom(dir string) error {
	for {
		f, err := os.CreateTemp(dir, ".room-*")
		if err == nil {
			_, err = f.Write(make([]byte, 64<<10)) // A full disk still takes an empty file.
			return errors.Join(err, f.Close(), os.Remove(f.Name()))
		}
		if !errors.Is(err, os.ErrNotExist) || filepath.Dir(dir) == dir {
			return err
		}
		dir = filepath.Dir(dir)
	}
}

// IsOpen is false after a failure that has left the ledger with nothing to read.
func (l *Ledger) IsOpen() bool { return l.store != nil && l.reader != nil }

// WithoutWriting asks something of a ledger that cannot be written, and then drops what that has changed.
func (l *Ledger) WithoutWriting(ask func() error) error {
	if l.file == nil {
		return ask()
	}
	l.store.SetWrites(false)
	err := ask()
	l.store.SetWrites(true)
	l.Rollback()
	l.counters.valid = false
	return err
}
