package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
)

// tables reads and writes a ledger's rows, and keeps the counts and checksums in the state row right.
// This file has the pieces, groups.go the session groups, and metadata.go the metadata.
type tables struct {
	// path names the file in errors.
	path  string
	view  View
	store *store.Store
	// committed is set if changes go to the ledger's own file. It is called after each commit.
	committed func()

	state    state
	metadata map[int64]*metadata
	// metadataChanged says that the marker's copy of the metadata is out of date.
	metadataChanged bool
	unindexed       unindexed
	decoder         *piece.Decoder
}

func (t *tables) onDisk() bool { return t.committed != nil }

// describe names the ledger in an error, unless the error does.
func (t *tables) describe(err error) error {
	if err == nil || errors.Is(err, ErrServing) || strings.HasPrefix(err.Error(), "ledger "+t.path) {
		return err
	}
	return fmt.Errorf("ledger %s: %w", t.path, err)
}

func missing(what string) error { return fmt.Errorf("%w: %s is missing", ErrCorrupt, what) }

func (t *tables) loadTables() error {
	t.unindexed = unindexed{}
	if err := t.loadMetadata(); err != nil {
		return err
	}
	// Pieces are numbered without gaps until they are indexed.
	next := t.state.Indexed + 1
	err := t.store.Scan(store.Pieces, store.After(t.state.Indexed), func(id int64, row []byte) error {
		p, err := piece.Open(id, row)
		if err != nil || id != next {
			return cmp.Or(err, missing("a piece"))
		}
		next++
		t.unindexed.add(p)
		return nil
	})
	if err == nil && next != t.state.LastPiece+1 {
		return missing("a piece")
	}
	return err
}

func (t *tables) putState() {
	t.store.Put(store.Metadata, store.Row{ID: stateID, Data: t.state.seal()})
}

// advance starts a change, and gives it a sequence of its own.
func (t *tables) advance() { t.state.Sequence = max(t.state.Sequence+1, t.view.Now().UnixMilli()) }

// advanceOwn starts a change that other machines should learn of.
func (t *tables) advanceOwn() {
	t.advance()
	t.state.OwnChanged = t.state.Sequence
}

// commit stores all changes, if the store writes.
func (t *tables) commit() error {
	if !t.store.Dirty() {
		return nil
	}
	t.state.Commits++
	t.state.Machine = t.view.Machine
	t.state.Copy = copyInfo{}
	t.putState()
	err := t.store.Commit()
	if err == nil && t.onDisk() {
		t.committed()
	}
	return err
}

// addPiece stores a new piece, which is in no group until it is indexed.
func (t *tables) addPiece(p *piece.Piece) {
	t.putPiece(p, t.state.nextPieceID())
	t.unindexed.add(p)
}

func (t *tables) putPiece(p *piece.Piece, id int64) {
	p.ID = id
	t.state.countRecords(p, 1)
	t.store.Put(store.Pieces, store.Row{ID: p.ID, Data: p.Row})
}

// replacePieces stores the pieces that are new, deletes the old ones that are left out, and lists the pieces in
// the group. If the old pieces include the group's publications, the caller must have cleared that list.
func (t *tables) replacePieces(g *group.Group, old, pieces []*piece.Piece) {
	kept := make(map[int64]bool, len(pieces))
	for _, p := range pieces {
		kept[p.ID] = true
	}
	var freed []int64
	for _, p := range old {
		if !kept[p.ID] {
			t.state.countRecords(p, -1)
			t.store.Delete(store.Pieces, p.ID)
			freed = append(freed, p.ID)
		}
	}
	g.Facts = nil
	for _, p := range pieces {
		switch last := len(freed) - 1; {
		case p.ID != 0:
		case last >= 0 && len(p.Records) >= piece.FullAt:
			// A full piece is here to stay. With a new id it would lie among short pieces,
			// which the next commit deletes, and its page would stay half empty.
			t.putPiece(p, freed[last])
			freed = freed[:last]
		default:
			t.putPiece(p, t.state.nextPieceID())
		}
		if p.IsFromLog() {
			g.Facts = append(g.Facts, p.ID)
		} else {
			g.Published = append(g.Published, p.ID)
		}
	}
}

// pieces returns the pieces with some ids, followed by some unindexed ones, all with their records.
func (t *tables) pieces(ids []int64, unindexed []*piece.Piece) ([]*piece.Piece, error) {
	pieces := make([]*piece.Piece, len(ids), len(ids)+len(unindexed))
	for i, id := range ids {
		pieces[i] = &piece.Piece{ID: id}
	}
	pieces = append(pieces, unindexed...)
	for i, p := range pieces {
		if p.Row != nil {
			continue
		}
		row, err := t.store.Get(store.Pieces, p.ID)
		if err != nil || row == nil {
			return nil, cmp.Or(err, missing("a piece"))
		}
		if pieces[i], err = piece.Open(p.ID, row); err != nil {
			return nil, err
		}
	}
	return pieces, nil
}

// allPieces returns a group's facts, publications and versions.
func (t *tables) allPieces(g *group.Group) ([]*piece.Piece, error) {
	return t.pieces(slices.Concat(g.Facts, g.Published), nil)
}

// createStore makes the store of an empty ledger, in a file or, if the path is empty, in memory.
func createStore(path string, now time.Time) (*store.Store, error) {
	s, err := store.Create(path)
	if err != nil {
		return nil, err
	}
	t := tables{store: s, state: newState(now)}
	t.putState()
	if err := s.Commit(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}
