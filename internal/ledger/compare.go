package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Relation says how a file stands to this ledger. Only one that is Behind may be replaced or deleted.
type Relation int

const (
	// Behind is a copy with nothing that the ledger lacks, or no file at all.
	Behind Relation = iota
	// Ahead is a copy that has more: the state folder was restored from an older one.
	Ahead
	// Cloned is a copy that another machine wrote: the state folder is in use twice.
	Cloned
	// Foreign is another ledger's file, a damaged one, or no ledger.
	Foreign
)

// Place is where a copy of the ledger lies.
type Place int

const (
	// Elsewhere is a file that the user named, or a stray one in the sync folder.
	Elsewhere Place = iota
	// StateFolder is for the automatic backups, which are ours whichever machine wrote them.
	StateFolder
	// SyncFolder is for this ledger's own file there, which no two machines may both write.
	SyncFolder
)

// Compare is the one place that decides whether a file may be replaced. It goes by what the file holds, since a
// restored ledger can catch up with its newer copy in commits and still lack requests. With Foreign the error says why.
func (b *Backups) Compare(path string, place Place) (Relation, error) {
	c := b.contents
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return Behind, nil
	}
	other, err := openCopy(c, path)
	if err != nil {
		return Foreign, err
	}
	defer other.store.Close()
	isOurs := other.state.ID == c.state.ID
	if !isOurs && !c.hasAdopted(other.state.ID) {
		return Foreign, errAnotherLedger
	}
	hasMore, err := lacksWhatIsIn(c, other)
	elsewhere := other.state.Copy.Writer != 0 && other.state.Copy.Writer != b.writerID()
	switch {
	case err != nil:
		return Foreign, err
	case !isOurs && hasMore:
		return Foreign, errAnotherLedger
	case place == SyncFolder && elsewhere:
		return Cloned, nil
	case !hasMore:
		return Behind, nil
	// Clones of a virtual machine can differ in nothing but the name that they were given.
	case place != StateFolder && (elsewhere || other.state.Machine != c.view.Machine):
		return Cloned, nil
	}
	return Ahead, nil
}

var (
	errAnotherLedger = &unusableError{"it is the backup of another ledger"}
	errHasMore       = errors.New("it holds usage that this ledger lacks")
)

// mayReplace fails unless a file is Behind.
func (b *Backups) mayReplace(path string, place Place) error {
	relation, err := b.Compare(path, place)
	if err == nil && relation != Behind {
		err = errHasMore
	}
	if err != nil {
		return &FileError{Action: "replace", Path: path, cause: err}
	}
	return nil
}

// lacksWhatIsIn reports whether a copy has a decision of the user, a fact, a publication or a version that the ledger does not.
func lacksWhatIsIn(c, other *contents) (bool, error) {
	for _, m := range other.metadata {
		if m.isDecision() && c.lacksMetadata(m) {
			return true, nil
		}
	}
	err := other.allGroups(func(theirs *storedGroup) error {
		lacks, err := lacksPartOf(c, other, theirs.Group)
		if err == nil && lacks {
			return errHasMore
		}
		return err
	})
	if errors.Is(err, errHasMore) {
		return true, nil
	}
	return false, err
}

func lacksPartOf(c, other *contents, theirs *group.Group) (bool, error) {
	ours, err := c.group(theirs.Key)
	if err != nil {
		return false, err
	}
	if ours.Changed == theirs.Changed && ours.Last == theirs.Last && slices.Equal(ours.Facts, theirs.Facts) && slices.Equal(ours.Published, theirs.Published) {
		return false, nil
	}
	theirIDs := theirs.Facts
	if other.state.ID == c.state.ID {
		theirIDs = slices.Concat(theirIDs, theirs.Published) // Another ledger's publications are of its own counters.
	}
	ourPieces, ourErr := c.pieces(slices.Concat(ours.Facts, ours.Published), c.unindexed.byGroup[theirs.Key])
	theirPieces, theirErr := other.pieces(theirIDs, nil)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return false, err
	}
	theirPieces = slices.DeleteFunc(theirPieces, func(p *piece.Piece) bool {
		h := other.homes.get(p.Home)
		return h != nil && c.isUnmerged(h.stored.Ledger)
	})
	return c.reader.Lacks(ourPieces, theirPieces)
}

// CatchUpWith acts on what Compare says of a file, and returns that. A file that is Ahead is taken in, and
// can then be replaced. For one that is Cloned this ledger takes a new id, and the file can then be merged.
func (b *Backups) CatchUpWith(path string, place Place) (Relation, error) {
	c := b.contents
	relation, err := b.Compare(path, place)
	switch {
	case err != nil:
		return relation, &FileError{Action: "replace", Path: path, cause: err}
	case relation == Ahead:
		_, err = b.ledger.Repairs.takeIn([]string{path})
		if err == nil {
			c.logger.Warn("A copy of the ledger was newer than the ledger, as after a restore; took it in", "path", path)
		}
	case relation == Cloned:
		err = b.takeNewID()
		if err == nil {
			c.logger.Warn("Another machine has a copy of this state folder; this ledger has taken a new id, so that the two can merge", "path", path, "id", formatID(c.state.ID))
		}
	}
	return relation, c.describe(err)
}

// takeNewID makes this ledger another than the one of which it was a clone.
func (b *Backups) takeNewID() error {
	c := b.contents
	former := c.state.ID
	c.advanceOwn()
	c.state.Family = c.state.family()
	c.state.ID = rand.Int64()
	c.adopt(former)
	c.applyView()
	return c.commit()
}

// adoptMetadata says that another ledger is an earlier one of this machine. Its backups are then ours to replace,
// once we have all their facts. This is a stored format.
type adoptMetadata struct{ Ledger int64 }

func adoptID(ledger int64) int64 { return int64(usage.NewKey("adopt", "", ledger)) }

func (t *tables) hasAdopted(ledger int64) bool { return t.metadata[adoptID(ledger)] != nil }

func (t *tables) adopt(ledger int64) {
	if !t.hasAdopted(ledger) {
		t.advance()
		t.putMetadata(metadata{ID: adoptID(ledger), Adopt: &adoptMetadata{ledger}})
	}
}

// FileError says that a file cannot be merged or replaced. The ledger and the file are as they were.
type FileError struct {
	Action, Path string
	cause        error
}

func (e *FileError) Error() string { return fmt.Sprintf("cannot %s %s: %v", e.Action, e.Path, e.cause) }

// IsOwn reports whether the file is a backup of this ledger.
func (e *FileError) IsOwn() bool { return errors.Is(e.cause, ErrOwn) }

// IsUnusable reports whether the fault is in what the file holds. Otherwise reading it may work the next time.
func (e *FileError) IsUnusable() bool {
	_, unusable := errors.AsType[*unusableError](e.cause)
	return unusable || errors.Is(e.cause, ErrCorrupt)
}

// unusableError says what a file holds in place of what was expected.
type unusableError struct{ reason string }

func (e *unusableError) Error() string { return e.reason }
