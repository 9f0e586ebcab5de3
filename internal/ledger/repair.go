package ledger

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
)

const asideSuffix = ".corrupt-"

// MovedAside lists the damaged ledgers that repairs have left in the state folder, the newest first.
func (l *Ledger) MovedAside() (paths []string) {
	entries, _ := os.ReadDir(l.dir) // A folder that cannot be read is reported as that.
	for _, entry := range slices.Backward(entries) {
		name := entry.Name()
		if strings.HasPrefix(name, FileName+asideSuffix) && !strings.HasSuffix(name, "-wal") && !strings.HasSuffix(name, "-shm") {
			paths = append(paths, filepath.Join(l.dir, name))
		}
	}
	return paths
}

func (l *Ledger) asideName() string {
	for at := time.Now().UTC(); ; at = at.Add(time.Millisecond) {
		name := l.path + asideSuffix + at.Format("20060102T150405.000")
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}

// spareFiles lists the files in the state folder that may hold what the ledger lacks.
func (l *Ledger) spareFiles() (paths []string) {
	for _, b := range l.Backups() {
		paths = append(paths, b.Path)
	}
	return append(paths, l.MovedAside()...)
}

// Repaired says what a repair found in one file.
type Repaired struct {
	Path string
	// Pieces counts those that no earlier file had. It is -1 if the file holds nothing of a ledger.
	Pieces int
	// Machine is set if the file was merged as another machine's.
	Machine string
	Err     error
}

// Repair takes in all that can be read in the backups, the ledgers that were moved aside and some other files.
// Another machine's file is merged. A damaged ledger is moved aside and rebuilt. The next sweep reads every log again.
func (l *Ledger) Repair(files []string) ([]Repaired, error) {
	own, others := l.sortByMachine(files)
	found, err := l.repairFrom(own)
	if err != nil {
		return found, l.describe(err)
	}
	for _, path := range others {
		merged, err := l.Merge(path, MergeOptions{})
		if _, isBad := errors.AsType[*FileError](err); err != nil && !isBad {
			return found, err
		}
		found = append(found, Repaired{Path: path, Machine: merged.Machine, Err: err})
	}
	return found, nil
}

// sortByMachine tells this machine's files from those of others. A file with no name for its machine
// is taken for an old one of ours, unless it was written elsewhere and has been merged before.
func (l *Ledger) sortByMachine(files []string) (own, others []string) {
	for _, path := range files {
		s, _, _ := findState(path) // The repair itself names a file that cannot be read.
		isOther := isNamed(s.Machine) && s.Machine != l.view.Machine
		if s.ID == l.state.ID {
			relation, _ := l.Compare(path, Elsewhere) // A damaged file of this ledger is ours.
			isOther = isOther && relation == Cloned
		} else if !isNamed(s.Machine) && s.Copy.Writer != l.writerID() {
			isOther = l.mergeNoteOf(s.ID).Sequence != 0
		}
		if isOther {
			others = append(others, path)
		} else {
			own = append(own, path)
		}
	}
	return own, others
}

func (l *Ledger) repairFrom(files []string) ([]Repaired, error) {
	if damage := l.Check(); errors.Is(damage, ErrCorrupt) {
		err := l.rebuild(damage, files, true)
		return l.repaired, err
	} else if damage != nil {
		return nil, damage
	}
	s := newSalvage(l)
	err := l.takeIn(s, append(l.spareFiles(), files...))
	return s.files, err
}

// takeIn adds to a sound ledger what some files of this machine have more.
func (l *Ledger) takeIn(s *salvage, files []string) error {
	if err := l.index(indexing{}); err != nil {
		return err
	}
	s.id = l.state.ID
	err := l.store.Scan(store.Pieces, store.All(), func(_ int64, row []byte) error {
		s.isNew(row)
		return nil
	})
	if err == nil {
		err = s.takeFiles(files)
	}
	if err != nil {
		return err
	}
	l.state.Generation = rand.Int64()
	l.state.Sequence = max(l.state.Sequence, s.newest.Sequence)
	l.advance()
	l.state.OwnChanged = l.state.Sequence
	l.putState()
	err = l.loadHomes()
	l.applyView()
	return errors.Join(err, l.touchTrees(s.decided), l.index(indexing{imported: true, restore: true}), l.readAgain())
}

// readAgain drops the cursors, but those without which a rewritten log would be misread.
func (l *Ledger) readAgain() error {
	err := l.store.Scan(store.Logs, store.All(), func(id int64, row []byte) error {
		if rec, err := openLogRecord(row, true); err != nil || !rec.rewritten && rec.replaces.revision == 0 && len(rec.skips) == 0 {
			l.store.Delete(store.Logs, id)
		}
		return nil
	})
	return errors.Join(err, l.loadHomes(), l.commit())
}

// rebuild makes a new ledger from all that can be read, in the old one's place or in memory.
func (l *Ledger) rebuild(cause error, files []string, onDisk bool) error {
	seen := l.readMarker()
	if _, err := store.FormatOf(l.path); errors.Is(err, ErrNewer) {
		return err
	}
	_ = l.disconnect() // It has failed.
	next, err := l.startNext(onDisk)
	if err != nil {
		return err
	}
	defer next.disconnect() //nolint:errcheck // It is closed already, unless something else has failed.
	s := newSalvage(next)
	if seen != nil {
		s.id = seen.ID
	}
	sources := slices.Concat([]string{l.path, filepath.Join(l.dir, markerName)}, l.spareFiles(), files, l.mirrorFiles())
	if err := s.takeFiles(sources); err != nil {
		return err
	}
	l.repaired = s.files
	s.finishState(seen)
	if err := errors.Join(next.loadHomes(), next.index(indexing{imported: true, restore: true})); err != nil {
		return err
	}
	loss := s.lossOf(cause, seen)
	if errors.Is(cause, ErrCorrupt) {
		next.putNote(note{ID: rand.Int64(), Loss: &loss})
	}
	if !onDisk {
		return l.useInMemory(next)
	}
	aside := l.asideName()
	if err := l.install(next, aside); err != nil {
		return err
	}
	l.logger.Warn("Moved the corrupt ledger aside, and rebuilt it from what could be read, its backups and the logs", "moved_to", aside, "outcome", loss.String())
	return nil
}

// startNext returns an empty ledger that is to take this one's place.
func (l *Ledger) startNext(onDisk bool) (*Ledger, error) {
	next := &Ledger{mode: Edit, logger: l.logger, view: l.view}
	if onDisk {
		next.path = l.path + ".new"
		if err := removeSideFiles(next.path); err != nil {
			return nil, err
		}
	}
	return next, next.create(next.path)
}

func (l *Ledger) useInMemory(next *Ledger) error {
	if err := next.commit(); err != nil {
		return err
	}
	s := next.store
	next.store = nil
	return l.use(s, false)
}

// install puts a new ledger in place, and keeps the old file under another name.
// The name of the ledger always has a whole one, so a kill only has this done again.
func (l *Ledger) install(next *Ledger, aside string) error {
	if err := errors.Join(next.commit(), next.disconnect()); err != nil {
		return err
	}
	err := os.Link(l.path, aside)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		err = os.Rename(l.path, aside) // Some file systems have no links.
	}
	if err == nil || errors.Is(err, os.ErrNotExist) {
		err = os.Rename(l.path+"-wal", aside+"-wal")
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := errors.Join(removeSideFiles(l.path), os.Rename(next.path, l.path)); err != nil {
		return err
	}
	s, err := store.Open(l.path, true)
	if err != nil {
		return err
	}
	l.fault = nil
	if err := l.use(s, true); err != nil {
		return err
	}
	l.sound, l.notesChanged = true, true
	return l.updateMarker()
}
