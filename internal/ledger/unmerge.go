package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

// unmergeNote says that the user does not want another ledger's usage here, by whichever file it comes. This is a stored format.
type unmergeNote struct {
	// Undone says that the user has merged that ledger again.
	Undone bool `json:",omitzero"`
}

func unmergeNoteID(ledger int64) int64 { return int64(usage.NewKey("unmerge", "", ledger)) }

func (l *Ledger) isUnmerged(ledger int64) bool {
	n := l.notes[unmergeNoteID(ledger)]
	return n != nil && !n.Unmerge.Undone
}

func (l *Ledger) setUnmerged(ledger int64, unmerged bool) {
	if unmerged == l.isUnmerged(ledger) {
		return
	}
	l.advance()
	l.state.OwnChanged = l.state.Sequence
	l.putNote(note{ID: unmergeNoteID(ledger), Unmerge: &unmergeNote{Undone: !unmerged}})
	l.SetHomes(l.specs)
}

// lastUnmerge returns the sequence at which a ledger was last unmerged or merged again, or 0.
func (l *Ledger) lastUnmerge() (sequence int64) {
	for _, n := range l.notes {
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

// MergedLedgers lists them in the order in which they came.
func (l *Ledger) MergedLedgers() (all []MergedLedger) {
	for _, h := range l.homes.known {
		if !h.counting.Merged {
			continue
		}
		i := slices.IndexFunc(all, func(m MergedLedger) bool { return m.id == h.note.Ledger })
		if i < 0 {
			i = len(all)
			all = append(all, MergedLedger{ID: formatID(h.note.Ledger), Machine: h.Machine, id: h.note.Ledger})
		}
		if s := l.state.Homes[h.note.ID]; s != nil && s.Filed {
			all[i].Homes = append(all[i].Homes, h.Label)
		}
	}
	return all
}

// Unmerge removes the usage that came from another ledger, named by its machine or its id. It stays out until
// the user merges a file of that ledger again.
func (l *Ledger) Unmerge(name string) (MergedLedger, error) {
	merged, err := l.findMerged(name)
	if err != nil {
		return merged, err
	}
	l.setUnmerged(merged.id, true)
	err = l.groupsFrom(time.Time{}, func(b *storedGroup) error {
		if slices.ContainsFunc(b.Homes, func(id int64) bool { return l.homes.resolve(id).Unmerged }) {
			return l.touch(b.Key)
		}
		return nil
	})
	if err != nil {
		return merged, l.describe(err)
	}
	return merged, l.Index()
}

func (l *Ledger) findMerged(name string) (MergedLedger, error) {
	var (
		matches       []MergedLedger
		all, matching []string
	)
	for _, m := range l.MergedLedgers() {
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
