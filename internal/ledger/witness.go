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
	markerName = "ledger.seen"
	// markerHead is the room for the marker's numbers. Copies of the notes follow.
	markerHead = 128
)

// marker is a small file beside the ledger, written after each commit. It shows
// that a ledger is gone, emptied or older than it was. This is a stored format.
type marker struct {
	ID, Commits, Facts int64
	Mirror             mirror.Sizes
}

// readMarker returns nil if there is no sound one.
func (l *Ledger) readMarker() (seen *marker) {
	file, err := os.Open(filepath.Join(l.dir, markerName))
	if err != nil {
		return nil
	}
	defer file.Close()
	var head [markerHead]byte
	n, _ := file.ReadAt(head[:], 0) // The checksum tells whether that is enough.
	data, err := piece.Unseal(piece.Marker, piece.First(head[:n]))
	if err != nil {
		return nil
	}
	var r piece.Reader
	r.Reset(data)
	seen = &marker{Mirror: mirror.Unknown}
	r.IntsInto(&seen.ID, &seen.Commits, &seen.Facts, &seen.Mirror.Whole, &seen.Mirror.Packed)
	return seen
}

func (l *Ledger) updateMarker() error {
	var notes [][]byte
	if l.notesChanged {
		for _, n := range l.sortedNotes() {
			notes = append(notes, n.row)
		}
	}
	err := l.writeMarker(&marker{ID: l.state.ID, Commits: l.state.Commits, Facts: l.state.Facts, Mirror: l.mirror.Sizes}, notes...)
	l.notesChanged = l.notesChanged && err != nil
	return err
}

// writeMarker writes in place, which a full disk allows. What stays of older notes does no harm.
func (l *Ledger) writeMarker(seen *marker, notes ...[]byte) error {
	var w piece.Writer
	w.Ints([]int64{seen.ID, seen.Commits, seen.Facts, seen.Mirror.Whole, seen.Mirror.Packed})
	head := make([]byte, markerHead)
	copy(head, piece.Seal(piece.Marker, w.Data))
	file, err := os.OpenFile(filepath.Join(l.dir, markerName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(head, slices.Concat(notes...)...))
	return errors.Join(err, file.Close())
}
