package ledger

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"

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

// mergeMetadata says how far another ledger has been merged. This is a stored format.
type mergeMetadata struct {
	// The other ledger has been merged up to Sequence, for as long as Generation stays the same.
	Generation, Sequence int64
	Machine              string
	// Named says that the user chose the name.
	Named bool `json:",omitzero"`
}

func mergeID(ledger int64) int64 { return int64(usage.NewKey("merge", "", ledger)) }

func (t *tables) mergeMetadataOf(ledger int64) mergeMetadata {
	if n := t.metadata[mergeID(ledger)]; n != nil {
		return *n.Merge
	}
	return mergeMetadata{}
}

func (t *tables) putMergeMetadata(ledger int64, n mergeMetadata) {
	if n != t.mergeMetadataOf(ledger) {
		t.advance()
		t.putMetadata(metadata{ID: mergeID(ledger), Merge: &n})
	}
}

// Merges takes in other machines' usage, and removes it again. Merged usage is in every question, but is never published.
type Merges struct {
	contents *contents
	ledger   *Ledger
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
func (ms *Merges) Merge(path string, options MergeOptions) (Merged, error) {
	c := ms.contents
	if err := c.index(indexing{}); err != nil {
		return Merged{}, err
	}
	other, err := ms.openToMerge(path)
	if errors.Is(err, ErrOwn) {
		other, err = ms.openClone(path)
	}
	if err != nil {
		return Merged{}, &FileError{Action: "merge", Path: path, cause: err}
	}
	defer other.store.Close()
	if options.Asked {
		ms.setUnmerged(other.state.ID, false)
	}
	if c.isUnmerged(other.state.ID) {
		return Merged{}, nil
	}
	before := c.state.Facts
	m := &merge{into: c, from: other}
	m.begin(options.Machine)
	if err := other.allGroups(m.takeGroup); err != nil {
		ms.ledger.Rollback()
		if m.failure != nil {
			return Merged{}, c.describe(m.failure)
		}
		return Merged{}, &FileError{Action: "merge", Path: path, cause: err}
	}
	if err := m.takeMetadata(); err != nil {
		return Merged{}, c.describe(err)
	}
	err = c.index(indexing{origin: fromMerge})
	return Merged{Machine: m.progress.Machine, Facts: max(c.state.Facts-before, 0)}, c.describe(err)
}

func (ms *Merges) openToMerge(path string) (*contents, error) {
	c := ms.contents
	other, err := openCopy(c, path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if other.state.ID == c.state.ID {
		err = ErrOwn
	}
	if err == nil && info.Size() <= checkedUpTo {
		err = check(&other.tables)
	}
	if err != nil {
		return nil, errors.Join(err, other.store.Close())
	}
	return other, nil
}

// openClone is for a file with this ledger's id. If a clone wrote it, this ledger takes a new id first.
func (ms *Merges) openClone(path string) (*contents, error) {
	if relation, _ := ms.ledger.Backups.Compare(path, Elsewhere); relation != Cloned {
		return nil, ErrOwn
	}
	if _, err := ms.ledger.Backups.CatchUpWith(path, Elsewhere); err != nil {
		return nil, err
	}
	return ms.openToMerge(path)
}

// merge is one merge under way.
type merge struct {
	into, from *contents
	progress   mergeMetadata
	// homes are the homes that are taken, by their ids in the other ledger, each with the metadata that it gets here.
	homes map[int64]homeMetadata
	// after is the other ledger's sequence up to which it was merged before.
	after int64
	// failure is an error of the ledger that is merged into.
	failure error
}

func (m *merge) begin(machine string) {
	other := &m.from.state
	last := m.into.mergeMetadataOf(other.ID)
	m.progress = last
	switch {
	case machine != "":
		m.progress.Machine, m.progress.Named = label.Clean(machine), true
	case last.Named:
	case isNamed(other.Machine):
		m.progress.Machine = label.Clean(other.Machine)
	default:
		m.progress.Machine = formatID(other.ID)[:8]
	}
	m.chooseHomes()
	// All is merged again after a repair of either ledger, from another clone, and when other homes are taken.
	scope := append(slices.Sorted(maps.Keys(m.homes)), other.Generation, m.into.state.Generation, int64(other.Copy.Writer), lastUnmerge(&m.into.tables))
	m.progress.Generation = int64(usage.NewKey("scope", "", scope...))
	if last.Generation == m.progress.Generation {
		m.after = last.Sequence
	}
	m.progress.Sequence = max(m.after, other.Sequence)
	m.into.putMergeMetadata(other.ID, m.progress)
}

func isNamed(machine string) bool { return machine != "" && machine != config.Default().Machine }

// chooseHomes leaves out the homes that the other machine does not share, those that came from this ledger, and unmerged ones.
func (m *merge) chooseHomes() {
	other := &m.from.state
	m.homes = map[int64]homeMetadata{}
	for _, known := range m.from.homes.known {
		h := m.from.homes.get(known.stored.ID)
		if h == nil {
			continue
		}
		tier, isShared := other.Copy.Shared[h.stored.ID]
		n := h.stored
		if h.Machine == "" {
			// Where the home lies on the other machine is of no use here.
			n = homeMetadata{
				ID: int64(count.Derive(uint64(h.stored.ID), other.ID)), Agent: h.Agent, Label: h.Label, AssumeTier: tier,
				Machine: m.progress.Machine, Ledger: other.ID, AsOf: max(other.Copy.At, other.Sequence),
			}
		}
		// A file from before there was such a list shares all its homes.
		isShared = isShared || other.Copy.At == 0
		if isShared && n.Ledger != m.into.state.ID && !m.into.isUnmerged(n.Ledger) {
			m.homes[known.stored.ID] = n
		}
	}
}

func (m *merge) takeGroup(g *storedGroup) error {
	if g.Changed <= m.after {
		return nil
	}
	pieces, err := m.from.pieces(g.Facts, nil)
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
		m.into.addPiece(piece.New(p.Type, h, p.Records))
	}
	if err == nil {
		m.failure = m.into.store.SpillIfFull()
	}
	return cmp.Or(err, m.failure)
}

// saltFor keeps two machines' logs of one name apart. A log that names no session is known only by its key,
// so clones of one ledger give it the same.
func (m *merge) saltFor(p *piece.Piece) int64 {
	if isNameless(m.from, p) {
		return m.from.state.family()
	}
	return m.from.state.ID
}

// isNameless reports whether a piece is from a log or stream that names no session.
func isNameless(c *contents, p *piece.Piece) (nameless bool) {
	if p.Type != piece.Facts {
		h := c.homes.get(p.Home)
		return h != nil && p.Group == piece.GroupKey(h.Agent, "")
	}
	_ = c.decoder.Facts(p.Records, func(fact *usage.Event) { nameless = fact.Session.ID == "" }) // Damage shows when the piece is counted.
	return nameless
}

// takeMetadata takes the homes, and the sessions that were forgotten there.
func (m *merge) takeMetadata() error {
	c := m.into
	var decided []count.SessionID
	for _, n := range m.from.sortedMetadata() {
		if home, isTaken := m.homes[n.ID]; isTaken {
			m.takeHome(home)
		} else if n.Forget != nil && c.lacksMetadata(n) {
			c.copyMetadata(n)
			decided = append(decided, n.Forget.SessionID)
		}
	}
	c.homes.Set(c.homes.specs)
	c.applyView()
	return touchTrees(&c.tables, decided)
}

// takeHome keeps the newer description of a home, so that an old copy of a file changes no name or tier.
func (m *merge) takeHome(n homeMetadata) {
	c := m.into
	h := c.homes.byID[n.ID]
	if h != nil && h.stored.AsOf > n.AsOf {
		n = h.stored
	}
	if chosen := c.mergeMetadataOf(n.Ledger); chosen.Named {
		n.Machine = chosen.Machine
	}
	if h == nil {
		c.homes.save(c.homes.add(n), n)
	} else if h.stored != n {
		c.homes.save(h, n)
	}
}
