package ledger

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Repairs rebuilds a damaged ledger from all that can be read, and remembers the losses.
type Repairs struct {
	contents *contents
	ledger   *Ledger
}

// Repaired says what a repair found in one file.
type Repaired struct {
	Path string
	// Pieces counts the pieces that no earlier file had. It is -1 if the file holds nothing of a ledger.
	Pieces int
	// Machine is set if the file was merged as another machine's.
	Machine string
	Err     error
}

// MovedAside lists the damaged ledgers that repairs have left in the state folder, the newest first.
func (r *Repairs) MovedAside() []string { return r.ledger.folder.movedAside() }

// Repair takes in all that can be read in the backups, the ledgers that were moved aside and some other files.
// Another machine's file is merged. A damaged ledger is moved aside and rebuilt. The next sweep reads every log again.
func (r *Repairs) Repair(files []string) (found []Repaired, err error) {
	l := r.ledger
	own, others := r.sortByMachine(files)
	switch err = l.Check(); {
	case errors.Is(err, ErrCorrupt):
		found, err = r.rebuild(err, own, true)
	case err == nil:
		found, err = r.takeIn(append(l.folder.spareFiles(), own...))
	}
	if err != nil {
		return found, l.describe(err)
	}
	for _, path := range others {
		merged, err := l.Merges.Merge(path, MergeOptions{})
		if _, isBad := errors.AsType[*FileError](err); err != nil && !isBad {
			return found, err
		}
		found = append(found, Repaired{Path: path, Machine: merged.Machine, Err: err})
	}
	return found, nil
}

// sortByMachine tells this machine's files from those of others. A file with no name for its machine
// is taken for an old one of ours, unless it was written elsewhere and has been merged before.
func (r *Repairs) sortByMachine(files []string) (own, others []string) {
	c, backups := r.contents, r.ledger.Backups
	for _, path := range files {
		s, _, _ := findState(path) // The repair itself names a file that cannot be read.
		isOther := isNamed(s.Machine) && s.Machine != c.view.Machine
		if s.ID == c.state.ID {
			relation, _ := backups.Compare(path, Elsewhere) // A damaged file of this ledger is ours.
			isOther = isOther && relation == Cloned
		} else if !isNamed(s.Machine) && s.Copy.Writer != backups.writerID() {
			isOther = c.mergeMetadataOf(s.ID).Sequence != 0
		}
		if isOther {
			others = append(others, path)
		} else {
			own = append(own, path)
		}
	}
	return own, others
}

// takeIn adds to a sound ledger whatever some files of this machine have that it lacks.
func (r *Repairs) takeIn(files []string) ([]Repaired, error) {
	c := r.contents
	if err := c.index(indexing{}); err != nil {
		return nil, err
	}
	s := newSalvage(c)
	s.id = c.state.ID
	err := c.store.Scan(store.Pieces, store.All(), func(_ int64, row []byte) error {
		s.isNew(row)
		return nil
	})
	if err == nil {
		err = s.takeFiles(files)
	}
	if err != nil {
		return s.files, err
	}
	c.state.Generation = rand.Int64()
	c.state.Sequence = max(c.state.Sequence, s.newest.Sequence)
	c.advanceOwn()
	c.putState()
	c.homes.load()
	c.applyView()
	return s.files, errors.Join(touchTrees(&c.tables, s.decided), c.index(indexing{origin: fromCopy}), r.dropCursors())
}

// dropCursors has all logs read again. It keeps the cursors without which a rewritten log would be misread.
func (r *Repairs) dropCursors() error {
	c := r.contents
	err := c.store.Scan(store.Logs, store.All(), func(id int64, row []byte) error {
		if p, err := openProgress(row, true); err != nil || !p.rewritten && p.replaces.revision == 0 && len(p.skips) == 0 {
			c.store.Delete(store.Logs, id)
		}
		return nil
	})
	c.homes.load()
	return errors.Join(err, c.commit())
}

// rebuild makes a new ledger from all that can be read, in the old one's place or in memory.
func (r *Repairs) rebuild(cause error, files []string, onDisk bool) ([]Repaired, error) {
	l := r.ledger
	seen := l.folder.readMarker()
	if _, err := store.FormatOf(l.Path()); errors.Is(err, ErrNewer) {
		return nil, err
	}
	_ = l.disconnect() // The store has failed.
	next, err := l.startReplacement(onDisk)
	defer func() { _ = next.store.Close() }() // It is still open only after a failure.
	if err != nil {
		return nil, err
	}
	s := newSalvage(next)
	if seen != nil {
		s.id = seen.ID
	}
	if err := s.takeFiles(slices.Concat([]string{l.Path(), l.folder.path(markerName)}, l.folder.spareFiles(), files)); err != nil {
		return s.files, err
	}
	s.finishState(seen)
	next.homes.load()
	next.applyView()
	if err := next.index(indexing{origin: fromCopy}); err != nil {
		return s.files, err
	}
	loss := s.lossOf(cause, seen)
	if errors.Is(cause, ErrCorrupt) {
		next.putMetadata(metadata{ID: rand.Int64(), Loss: &loss})
	}
	if !onDisk {
		return s.files, l.replaceInMemory(next)
	}
	aside := l.folder.asidePath()
	if err := l.replaceFile(next, aside); err != nil {
		return s.files, err
	}
	l.logger.Warn("Moved the corrupt ledger aside, and rebuilt it from what could be read, its backups and the logs", "moved_to", aside, "outcome", loss.String())
	return s.files, nil
}

// Loss is a time when the ledger was found damaged or gone. This is a stored format.
type Loss struct {
	At    time.Time
	Cause string
	// Missing counts the requests, turns, tool calls and compactions that the repair could not find in any
	// file of the ledger. It is -1 if that is not known. Those whose logs are still there have come back since.
	Missing      int64
	Acknowledged bool `json:",omitzero"`
}

func (loss Loss) String() string {
	switch {
	case loss.Missing < 0:
		return loss.Cause + "; usage of deleted logs may be missing"
	case loss.Missing == 0:
		return loss.Cause + "; all of it was restored"
	}
	return fmt.Sprintf("%s; %s could not be restored, unless their logs are still there", loss.Cause, human.Plural(loss.Missing, "record"))
}

// Losses lists the losses that the user has not acknowledged, the oldest first.
func (r *Repairs) Losses() (losses []Loss) {
	for _, m := range r.contents.sortedMetadata() {
		if m.Loss != nil && !m.Loss.Acknowledged {
			losses = append(losses, *m.Loss)
		}
	}
	return losses
}

// Acknowledge clears the losses.
func (r *Repairs) Acknowledge() error {
	c := r.contents
	for _, m := range c.sortedMetadata() {
		if m.Loss != nil && !m.Loss.Acknowledged {
			loss := *m.Loss
			loss.Acknowledged = true
			c.putMetadata(metadata{ID: m.ID, Loss: &loss})
		}
	}
	return c.describe(c.commit())
}
