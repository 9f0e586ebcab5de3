package ledger

import (
	"errors"
	"fmt"
	"os"

	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// errGone is the kind of damage in which the file is sound, but not all there.
var errGone = fmt.Errorf("%w: history is missing", ErrCorrupt)

// connect opens the ledger's file, and makes or migrates it if need be.
func (l *Ledger) connect(write bool) error {
	// A writer updates the marker after the file. Read in the opposite order, the marker is never the newer.
	seen := l.folder.readMarker()
	isNew := seen != nil && seen.Commits == 0
	info, err := os.Stat(l.Path())
	switch {
	case errors.Is(err, os.ErrNotExist) && (isNew || seen == nil && len(l.folder.spareFiles()) == 0):
		return l.create(write)
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("%w: there was a ledger here, and it is gone", errGone)
	case err != nil:
		return err
	case info.Size() == 0:
		// SQLite would take the file for a new one, and delete its WAL.
		err = fmt.Errorf("%w: the file is empty", errGone)
	default:
		err = l.openFile(write, seen)
	}
	if errors.Is(err, ErrCorrupt) && isNew {
		return l.create(write) // Another process is making the file, or was killed while it did.
	}
	return err
}

func (l *Ledger) openFile(write bool, seen *marker) error {
	s, err := store.Open(l.Path(), write)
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
	switch state := &l.contents.state; {
	case seen == nil:
		l.contents.metadataChanged = true
	case seen.Commits > 0 && seen.ID != state.ID && !l.contents.hasAdopted(seen.ID):
		return fmt.Errorf("%w: another ledger has taken the place of the one that was here", errGone)
	case seen.Commits > state.Commits:
		return fmt.Errorf("%w: the last %s, as when the file %s-wal is lost", errGone, human.Plural(seen.Commits-state.Commits, "commit"), FileName)
	}
	return nil
}

// checkWritable says at once what SQLite would say only later. Closing a file drops the
// process's locks on it, so this must come before the first connection, and never again.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// use loads a store in place of the last one.
func (l *Ledger) use(s *store.Store, onDisk bool) (err error) {
	_ = l.disconnect() // If there is a last store, it has failed or is out of date.
	l.contents.store = s
	if onDisk {
		if l.file, err = os.Stat(l.Path()); err != nil {
			return err
		}
		l.contents.committed = l.updateMarker
	}
	return l.contents.load()
}

func (l *Ledger) disconnect() error {
	c := l.contents
	err := c.store.Close()
	c.store, c.committed = nil, nil
	l.file, l.sound = nil, false
	return err
}

func (l *Ledger) updateMarker() {
	c := l.contents
	var changed []*metadata
	if c.metadataChanged {
		changed = c.sortedMetadata()
	}
	if err := l.folder.writeMarker(marker{ID: c.state.ID, Commits: c.state.Commits, Facts: c.state.Facts}, changed); err != nil {
		l.logger.Debug("Cannot update the ledger's marker; a loss of the last commits would not show", "err", err)
		return
	}
	c.metadataChanged = false
}

// create starts an empty ledger, in the state folder or in memory.
func (l *Ledger) create(onDisk bool) error {
	_ = l.disconnect() // If there is a store, it holds nothing.
	var path string
	if onDisk {
		path = l.Path()
		// A marker with no commits says that the file may not be whole yet.
		if err := errors.Join(l.folder.writeMarker(marker{}, nil), removeSideFiles(path)); err != nil {
			return err
		}
	}
	s, err := createStore(path, l.contents.view.Now())
	if err == nil {
		err = l.use(s, onDisk)
	}
	l.sound = err == nil
	return err
}

// removeSideFiles must come before a new file takes a name, since an old WAL would corrupt that file.
func removeSideFiles(path string) (err error) {
	for _, suffix := range []string{"-shm", "-wal"} {
		if failure := os.Remove(path + suffix); !errors.Is(failure, os.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// startReplacement returns empty contents that are to take the place of the ledger's. The caller closes their store.
func (l *Ledger) startReplacement(onDisk bool) (*contents, error) {
	next := newContents("", l.contents.view, l.logger)
	var err error
	if onDisk {
		next.path = l.Path() + ".new"
		err = removeSideFiles(next.path)
	}
	if err == nil {
		next.store, err = createStore(next.path, next.view.Now())
	}
	if err == nil {
		err = next.load()
	}
	return next, err
}

// replaceInMemory leaves the ledger's file as it is.
func (l *Ledger) replaceInMemory(next *contents) error {
	if err := next.commit(); err != nil {
		return err
	}
	s := next.store
	next.store = nil
	return l.use(s, false)
}

// replaceFile puts new contents in place, and keeps the old file under another name.
// There is a whole file under the ledger's name at every moment, so after a kill this is simply done again.
func (l *Ledger) replaceFile(next *contents, aside string) error {
	err := errors.Join(next.commit(), next.store.Close())
	next.store = nil
	if err != nil {
		return err
	}
	path := l.Path()
	err = os.Link(path, aside)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		err = os.Rename(path, aside) // Some file systems have no links.
	}
	if err == nil || errors.Is(err, os.ErrNotExist) {
		err = os.Rename(path+"-wal", aside+"-wal")
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := errors.Join(removeSideFiles(path), os.Rename(next.path, path)); err != nil {
		return err
	}
	s, err := store.Open(path, true)
	if err != nil {
		return err
	}
	if err := l.use(s, true); err != nil {
		return err
	}
	l.fault, l.sound = nil, true
	l.contents.metadataChanged = true
	l.updateMarker()
	return nil
}
