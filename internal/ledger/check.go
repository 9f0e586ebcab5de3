package ledger

import (
	"fmt"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// check returns ErrCorrupt for any damage. It passes over the cursors, since a damaged one only has its log read again.
func check(t *tables) error {
	if err := t.store.Check(); err != nil {
		return err
	}
	if err := checkPieces(t); err != nil {
		return err
	}
	return checkColumns(t)
}

// checkPieces fails unless all pieces are sound, and every piece that a group lists is there.
func checkPieces(t *tables) error {
	listed := map[int64]bool{}
	err := t.allGroups(func(g *storedGroup) error {
		for _, id := range slices.Concat(g.Facts, g.Published) {
			listed[id] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = t.store.Scan(store.Pieces, store.All(), func(id int64, row []byte) error {
		delete(listed, id)
		_, err := piece.Open(id, row)
		return err
	})
	if err == nil && len(listed) > 0 {
		return missing(human.Plural(len(listed), "piece"))
	}
	return err
}

// checkColumns fails unless each group's columns agree with its data. The columns have no checksum of their own.
func checkColumns(t *tables) error {
	return t.store.Rows(store.Groups, func(row store.Row) error {
		g, err := openGroup(row.ID, row.Data)
		if err != nil {
			return err
		}
		if want := columnsOf(g.Group); row.Key != want.Key || row.Changed != want.Changed || row.Names != want.Names {
			return fmt.Errorf("%w: a session group is filed in the wrong place", ErrCorrupt)
		}
		return nil
	})
}
