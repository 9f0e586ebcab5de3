package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Check looks for damage in all that is stored, and returns ErrCorrupt for any. A damaged
// cursor is none: it only has its log read again.
func (l *Ledger) Check() error {
	if errors.Is(l.fault, ErrCorrupt) {
		return l.describe(l.fault)
	}
	return l.describe(l.check())
}

func (l *Ledger) check() error {
	err := l.store.Check()
	if err == nil {
		err = l.checkPieces()
	}
	if err == nil {
		err = l.checkColumns()
	}
	l.sound = err == nil
	return err
}

// checkPieces fails unless the pieces are sound, and are those that the groups list.
func (l *Ledger) checkPieces() error {
	listed := map[int64]bool{}
	err := l.groupsFrom(time.Time{}, func(b *storedGroup) error {
		for _, id := range slices.Concat(b.Facts, b.Published) {
			listed[id] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = l.store.Scan(store.Pieces, store.All(), func(id int64, row []byte) error {
		delete(listed, id)
		_, err := piece.Open(id, row)
		return err
	})
	if err == nil && len(listed) > 0 {
		return missing(human.Plural(len(listed), "piece"))
	}
	return err
}

// checkColumns fails unless each group can be found by what it says. The columns have no checksum of their own.
func (l *Ledger) checkColumns() error {
	return l.store.Rows(store.Groups, func(row store.Row) error {
		b, err := openGroup(row.ID, row.Data)
		if err != nil {
			return err
		}
		if want := rowOf(b.Group); row.Key != want.Key || row.Changed != want.Changed || row.Names != want.Names {
			return fmt.Errorf("%w: a group is filed in the wrong place", ErrCorrupt)
		}
		return nil
	})
}

// Loss is a time when the ledger was found damaged or gone. This is a stored format.
type Loss struct {
	At    time.Time
	Cause string
	// Missing counts the requests, turns, tool calls and compactions that the repair could not
	// find in any file of the ledger. It is -1 if that is not known. Those whose logs remain have come back.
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

// Losses lists those that the user has not acknowledged, the oldest first.
func (l *Ledger) Losses() (losses []Loss) {
	for _, n := range l.sortedNotes() {
		if n.Loss != nil && !n.Loss.Acknowledged {
			losses = append(losses, *n.Loss)
		}
	}
	return losses
}

// Acknowledge clears the losses.
func (l *Ledger) Acknowledge() error {
	for _, n := range l.sortedNotes() {
		if n.Loss != nil && !n.Loss.Acknowledged {
			loss := *n.Loss
			loss.Acknowledged = true
			l.putNote(note{ID: n.ID, Loss: &loss})
		}
	}
	return l.describe(l.commit())
}

// Info describes a ledger.
type Info struct {
	// ID is the same in all its backups.
	ID     string
	Format int64
	// Facts and Published count the records of requests, turns, tool calls and compactions.
	Facts, Published int64
}

// Info describes the ledger.
func (l *Ledger) Info() Info {
	return Info{ID: formatID(l.state.ID), Format: cmp.Or(l.formatOnDisk, store.Format), Facts: l.state.Facts, Published: l.state.Published}
}

func formatID(id int64) string { return fmt.Sprintf("%016x", uint64(id)) }

// Commits rises with each change to the file.
func (l *Ledger) Commits() int64 { return l.state.Commits }

// Generation changes when the ledger is repaired.
func (l *Ledger) Generation() int64 { return l.state.Generation }
