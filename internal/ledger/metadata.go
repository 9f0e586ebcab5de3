package ledger

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
)

// metadata is one thing that no log could tell again, so the marker file has a copy of each.
// One of the optional members is set. This is a stored format.
type metadata struct {
	ID int64
	// Sequence tells the newer of two rows with one ID.
	Sequence int64
	Home     *homeMetadata    `json:",omitzero"`
	Forget   *forgetMetadata  `json:",omitzero"`
	Loss     *Loss            `json:",omitzero"`
	Merge    *mergeMetadata   `json:",omitzero"`
	Unmerge  *unmergeMetadata `json:",omitzero"`
	Adopt    *adoptMetadata   `json:",omitzero"`
	Prices   *pricesMetadata  `json:",omitzero"`
	// Labels are constant labels under which something was published.
	Labels map[string]string `json:",omitzero"`

	row []byte
}

// isDecision reports whether the metadata holds something that the user asked for by a command.
func (m *metadata) isDecision() bool {
	return m.Forget != nil || m.Unmerge != nil || m.Adopt != nil || m.Home != nil && m.Home.MovedTo != 0
}

func openMetadata(row []byte) (*metadata, error) {
	data, err := piece.Unseal(piece.Metadata, row)
	if err != nil {
		return nil, err
	}
	m := &metadata{row: slices.Clone(row)}
	if err := json.Unmarshal(data, m); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return m, nil
}

// loadMetadata loads the state too.
func (t *tables) loadMetadata() error {
	t.state = state{}
	t.metadata = map[int64]*metadata{}
	var sum uint32
	err := t.store.Scan(store.Metadata, store.All(), func(id int64, row []byte) (err error) {
		if id == stateID {
			t.state, err = openState(row)
			return err
		}
		m, err := openMetadata(row)
		if err != nil || m.ID != id {
			return cmp.Or(err, missing("some metadata"))
		}
		t.metadata[id] = m
		sum += piece.Checksum(row)
		return nil
	})
	hasState := t.state.days != nil
	switch {
	case err != nil:
		return err
	case !hasState && len(t.metadata) == 0:
		return fmt.Errorf("%w: the file has no commit, as when the file %s-wal is lost", errGone, FileName)
	case !hasState || sum != t.state.MetadataSum:
		return missing("some metadata")
	}
	return nil
}

// putMetadata adds metadata, or replaces that with the same ID, as of the present sequence.
func (t *tables) putMetadata(m metadata) {
	m.Sequence = t.state.Sequence
	if old := t.metadata[m.ID]; old != nil {
		m.Sequence = max(m.Sequence, old.Sequence+1)
	}
	t.copyMetadata(&m)
}

// copyMetadata is putMetadata for metadata from another file, which keeps its sequence.
func (t *tables) copyMetadata(m *metadata) {
	if old := t.metadata[m.ID]; old != nil {
		t.state.MetadataSum -= piece.Checksum(old.row)
	}
	if m.row == nil {
		text, _ := json.Marshal(m) // Numbers, strings and times of our own cannot fail.
		m.row = piece.Seal(piece.Metadata, text)
	}
	t.state.MetadataSum += piece.Checksum(m.row)
	t.metadata[m.ID] = m
	t.metadataChanged = true
	t.store.Put(store.Metadata, store.Row{ID: m.ID, Data: m.row})
}

// lacksMetadata reports whether metadata from another file is newer than any with its ID here.
func (t *tables) lacksMetadata(m *metadata) bool {
	own := t.metadata[m.ID]
	return own == nil || own.Sequence < m.Sequence
}

// sortedMetadata returns all metadata, the oldest first.
func (t *tables) sortedMetadata() []*metadata {
	return slices.SortedFunc(maps.Values(t.metadata), func(a, b *metadata) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.ID, b.ID))
	})
}
