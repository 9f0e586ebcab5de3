package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

// unmergeMetadata says that the user does not want another ledger's usage here, by whichever file it comes. This is a stored format.
type unmergeMetadata struct {
	// Undone says that the user has merged that ledger again.
	Undone bool `json:",omitzero"`
}

func unmergeID(ledger int64) int64 { return int64(usage.NewKey("unmerge", "", ledger)) }

func (t *tables) isUnmerged(ledger int64) bool {
	n := t.metadata[unmergeID(ledger)]
	return n != nil && !n.Unmerge.Undone
}

func (ms *Merges) setUnmerged(ledger int64, unmerged bool) {
	c := ms.contents
	if unmerged == c.isUnmerged(ledger) {
		return
	}
	c.advanceOwn()
	c.putMetadata(metadata{ID: unmergeID(ledger), Unmerge: &unmergeMetadata{Undone: !unmerged}})
	c.homes.Set(c.homes.specs)
}

// lastUnmerge returns the sequence at which a ledger was last unmerged or merged again, or 0.
func lastUnmerge(t *tables) (sequence int64) {
	for _, n := range t.metadata {
		if n.Unmerge != nil {
			sequence = max(sequence, n.Sequence)
		}
	}
	return sequence
}

// MergedLedger is another ledger whose usage is in this one.
type MergedLedger struct {
	ID, Machine string
	// Homes are the labels of its homes that have facts.
	Homes []string

	id int64
}

func (m MergedLedger) String() string {
	return fmt.Sprintf("%s (ledger %s; homes: %s)", m.Machine, m.ID, cmp.Or(strings.Join(m.Homes, ", "), "none"))
}

// List returns the merged ledgers in the order in which they came.
func (ms *Merges) List() (all []MergedLedger) {
	c := ms.contents
	for _, h := range c.homes.known {
		if !h.counting.Merged {
			continue
		}
		i := slices.IndexFunc(all, func(m MergedLedger) bool { return m.id == h.stored.Ledger })
		if i < 0 {
			i = len(all)
			all = append(all, MergedLedger{ID: formatID(h.stored.Ledger), Machine: h.Machine, id: h.stored.Ledger})
		}
		if s := c.state.Homes[h.stored.ID]; s != nil && s.HasFacts {
			all[i].Homes = append(all[i].Homes, h.Label)
		}
	}
	return all
}

// Unmerge removes the usage that came from another ledger, named by its machine or its id. It stays out until
// the user merges a file of that ledger again.
func (ms *Merges) Unmerge(name string) (MergedLedger, error) {
	c := ms.contents
	merged, err := ms.findMerged(name)
	if err != nil {
		return merged, err
	}
	ms.setUnmerged(merged.id, true)
	err = c.allGroups(func(g *storedGroup) error {
		if slices.ContainsFunc(g.Homes, func(id int64) bool { return c.homes.resolve(id).Unmerged }) {
			return c.touch(g.Key)
		}
		return nil
	})
	if err != nil {
		return merged, c.describe(err)
	}
	return merged, c.index(indexing{})
}

func (ms *Merges) findMerged(name string) (MergedLedger, error) {
	var (
		matches       []MergedLedger
		all, matching []string
	)
	for _, m := range ms.List() {
		all = append(all, m.String())
		if m.Machine == name || m.ID == name {
			matches = append(matches, m)
			matching = append(matching, m.String())
		}
	}
	switch len(matches) {
	case 0:
		return MergedLedger{}, fmt.Errorf("no merged machine is called %q; the ledger has %s", name, cmp.Or(human.Some(all, 10), "none"))
	case 1:
		return matches[0], nil
	}
	return MergedLedger{}, fmt.Errorf("%d merged ledgers are called %q; give the id of one of %s", len(matches), name, human.Some(matching, 10))
}
