package ledger

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/mirror"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

const (
	witnessName = "ledger.seen"
	// witnessHead is the room for the witness's numbers. Copies of the notes follow.
	witnessHead = 128
)

// witness is a small file beside the ledger, written after each commit. It shows
// that a ledger is gone, emptied or older than it was. This is a stored format.
type witness struct {
	ID, Commits, Facts int64
	Mirror             mirror.Sizes
}

// readWitness returns nil if there is no sound one.
func (l *Ledger) readWitness() (seen *witness) {
	file, err := os.Open(filepath.Join(l.dir, witnessName))
	if err != nil {
		return nil
	}
	defer file.Close()
	var head [witnessHead]byte
	n, _ := file.ReadAt(head[:], 0) // The checksum tells whether that is enough.
	data, err := piece.Unseal(piece.Witness, piece.First(head[:n]))
	if err != nil {
		return nil
	}
	var r piece.Reader
	r.Reset(data)
	seen = &witness{Mirror: mirror.Unknown}
	r.IntsInto(&seen.ID, &seen.Commits, &seen.Facts, &seen.Mirror.Whole, &seen.Mirror.Packed)
	return seen
}

func (l *Ledger) updateWitness() error {
	var notes [][]byte
	if l.notesChanged {
		for _, n := range l.sortedNotes() {
			notes = append(notes, n.row)
		}
	}
	err := l.writeWitness(&witness{ID: l.state.ID, Commits: l.state.Commits, Facts: l.state.Facts, Mirror: l.mirror.Sizes}, notes...)
	l.notesChanged = l.notesChanged && err != nil
	return err
}

// writeWitness writes in place, which a full disk allows. What stays of older notes does no harm.
func (l *Ledger) writeWitness(seen *witness, notes ...[]byte) error {
	var w piece.Writer
	w.Ints([]int64{seen.ID, seen.Commits, seen.Facts, seen.Mirror.Whole, seen.Mirror.Packed})
	head := make([]byte, witnessHead)
	copy(head, piece.Seal(piece.Witness, w.Data))
	file, err := os.OpenFile(filepath.Join(l.dir, witnessName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(head, slices.Concat(notes...)...))
	return errors.Join(err, file.Close())
}
