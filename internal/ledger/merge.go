package ledger

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// ErrOwn is for a file that is a backup of the ledger into which it was to be merged.
var ErrOwn = errors.New("it is a backup of this ledger; 'codex-exporter ledger repair FILE' takes those")

// checkedUpTo is the size in bytes up to which a file is checked whole before it is merged. Of a larger one, what is read is checked.
const checkedUpTo = 32 << 20

// mergeNote is what this ledger knows of another. This is a stored format.
type mergeNote struct {
	// The other ledger has been merged up to Sequence, for as long as Generation stays the same.
	Generation, Sequence int64
	Machine              string
	// Named says that the user chose the name.
	Named bool `json:",omitzero"`
}

func mergeNoteID(ledger int64) int64 { return int64(usage.NewKey("merge", "", ledger)) }

func (l *Ledger) mergeNoteOf(ledger int64) mergeNote {
	if n := l.notes[mergeNoteID(ledger)]; n != nil {
		return *n.Merge
	}
	return mergeNote{}
}

func (l *Ledger) putMergeNote(ledger int64, n mergeNote) {
	if n != l.mergeNoteOf(ledger) {
		l.advance()
		l.putNote(note{ID: mergeNoteID(ledger), Merge: &n})
	}
}

// MergeOptions are the user's choices for one merge.
type MergeOptions struct {
	// Machine, if set, names the other machine.
	Machine string
	// Asked says that the user named the file. It is then merged also if its ledger was unmerged.
	Asked bool
}

// Merged is the outcome of a merge.
type Merged struct {
	Machine string
	// Facts counts the requests, turns, tool calls and compactions that the ledger has gained, copies of its own included.
	Facts int64
}

// Merge takes in the facts in a backup of another machine's ledger. They count in every question, once, but are never published.
func (l *Ledger) Merge(path string, options MergeOptions) (Merged, error) {
	if err := l.Index(); err != nil {
		return Merged{}, err
	}
	other, err := l.openToMerge(path)
	if errors.Is(err, ErrOwn) {
		other, err = l.openClone(path)
	}
	if err != nil {
		return Merged{}, &FileError{Action: "merge", Path: path, cause: err}
	}
	defer other.Close()
	if options.Asked {
		l.setUnmerged(other.state.ID, false)
	}
	if l.isUnmerged(other.state.ID) {
		return Merged{}, nil
	}
	before := l.state.Facts
	m := &merge{into: l, from: other}
	m.begin(options.Machine)
	if err := other.groupsFrom(time.Time{}, m.takeGroup); err != nil {
		l.Rollback()
		if m.failure != nil {
			return Merged{}, l.describe(m.failure)
		}
		return Merged{}, &FileError{Action: "merge", Path: path, cause: err}
	}
	if err := m.takeNotes(); err != nil {
		return Merged{}, l.describe(err)
	}
	err = l.index(indexing{imported: true, merged: true})
	return Merged{Machine: m.note.Machine, Facts: max(l.state.Facts-before, 0)}, l.describe(err)
}

func (l *Ledger) openToMerge(path string) (*Ledger, error) {
	other, err := l.openCopy(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if other.state.ID == l.state.ID {
		err = ErrOwn
	}
	if err == nil && info.Size() <= checkedUpTo {
		err = other.check()
	}
	if err != nil {
		return nil, errors.Join(err, other.Close())
	}
	return other, nil
}

// openClone is for a file with this ledger's id. If a clone wrote it, this ledger takes a new id first.
func (l *Ledger) openClone(path string) (*Ledger, error) {
	if relation, _ := l.Compare(path, Elsewhere); relation != Cloned {
		return nil, ErrOwn
	}
	if _, err := l.CatchUpWith(path, Elsewhere); err != nil {
		return nil, err
	}
	return l.openToMerge(path)
}

// merge is one merge under way.
type merge struct {
	into, from *Ledger
	note       mergeNote
	// homes has the note that each home which is taken gets here, by its id in the other ledger.
	homes map[int64]homeNote
	// after is the other ledger's sequence up to which it was merged before.
	after int64
	// failure is an error of the ledger that is merged into.
	failure error
}

func (m *merge) begin(machine string) {
	other := &m.from.state
	last := m.into.mergeNoteOf(other.ID)
	m.note = last
	switch {
	case machine != "":
		m.note.Machine, m.note.Named = label.Clean(machine), true
	case last.Named:
	case isNamed(other.Machine):
		m.note.Machine = label.Clean(other.Machine)
	default:
		m.note.Machine = m.from.Info().ID[:8]
	}
	m.chooseHomes()
	// All is merged again after a repair of either ledger, from another clone, and when other homes are taken.
	scope := append(slices.Sorted(maps.Keys(m.homes)), other.Generation, m.into.state.Generation, int64(other.Copy.Writer), m.into.lastUnmerge())
	m.note.Generation = int64(usage.NewKey("scope", "", scope...))
	if last.Generation == m.note.Generation {
		m.after = last.Sequence
	}
	m.note.Sequence = max(m.after, other.Sequence)
	m.into.putMergeNote(other.ID, m.note)
}

func isNamed(machine string) bool { return machine != "" && machine != config.Default().Machine }

// chooseHomes leaves out the homes that the other machine does not share, those that came from this ledger, and unmerged ones.
func (m *merge) chooseHomes() {
	other := &m.from.state
	m.homes = map[int64]homeNote{}
	for _, known := range m.from.homes.known {
		h := m.from.homes.get(known.note.ID)
		if h == nil {
			continue
		}
		tier, isShared := other.Copy.Shared[h.note.ID]
		n := h.note
		if h.Machine == "" {
			// Where the home lies on the other machine is of no use here.
			n = homeNote{
				ID: int64(count.Derive(uint64(h.note.ID), other.ID)), Agent: h.Agent, Label: h.Label, AssumeTier: tier,
				Machine: m.note.Machine, Ledger: other.ID, AsOf: max(other.Copy.At, other.Sequence),
			}
		}
		// A file from before there was such a list shares all its homes.
		isShared = isShared || other.Copy.At == 0
		if isShared && n.Ledger != m.into.state.ID && !m.into.isUnmerged(n.Ledger) {
			m.homes[known.note.ID] = n
		}
	}
}

func (m *merge) takeGroup(b *storedGroup) error {
	if b.Changed <= m.after {
		return nil
	}
	pieces, err := m.from.pieces(b.Facts, nil)
	for _, p := range pieces {
		home, isTaken := m.homes[p.Home]
		if !isTaken {
			continue
		}
		h := p.Header
		if home.ID != h.Home {
			h.Home = home.ID
			h.Log = int64(count.Derive(uint64(h.Log), m.saltFor(p)))
		}
		m.into.addFresh(piece.New(p.Type, h, p.Records))
	}
	if err == nil {
		m.failure = m.into.store.SpillIfFull()
	}
	return cmp.Or(err, m.failure)
}

// saltFor keeps two machines' logs of one name apart. A log that names no session is known only by its key,
// so clones of one ledger give it the same.
func (m *merge) saltFor(p *piece.Piece) int64 {
	if m.from.isNameless(p) {
		return m.from.state.family()
	}
	return m.from.state.ID
}

// isNameless reports whether a piece is from a log or stream that names no session.
func (l *Ledger) isNameless(p *piece.Piece) (nameless bool) {
	if p.Type != piece.Facts {
		h := l.homes.get(p.Home)
		return h != nil && p.Group == piece.GroupKey(h.Agent, "")
	}
	_ = l.decoder.Facts(p.Records, func(fact *usage.Event) { nameless = fact.Session.ID == "" }) // Damage shows when the piece is counted.
	return nameless
}

// takeNotes takes the homes, and the sessions that were forgotten there.
func (m *merge) takeNotes() error {
	l := m.into
	var decided []count.SessionID
	for _, n := range m.from.sortedNotes() {
		own := l.notes[n.ID]
		if home, isTaken := m.homes[n.ID]; isTaken {
			m.takeHome(home)
		} else if n.Forget != nil && (own == nil || own.Sequence < n.Sequence) {
			l.keepNote(n)
			decided = append(decided, n.Forget.SessionID)
		}
	}
	l.SetHomes(l.specs)
	l.applyView()
	return l.touchTrees(decided)
}

// takeHome keeps the newer description of a home, so that an old copy of a file changes no name or tier.
func (m *merge) takeHome(n homeNote) {
	l := m.into
	h := l.homes.byID[n.ID]
	if h != nil && h.note.AsOf > n.AsOf {
		n = h.note
	}
	if chosen := l.mergeNoteOf(n.Ledger); chosen.Named {
		n.Machine = chosen.Machine
	}
	if h == nil {
		l.saveHome(l.homes.add(n), n)
	} else if h.note != n {
		l.saveHome(h, n)
	}
}

// IsMerged reports whether an entry is from another machine.
func (l *Ledger) IsMerged(e *count.Entry) bool { return l.homes.resolve(e.HomeID).Merged }
