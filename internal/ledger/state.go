package ledger

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
)

// stateID is the state's row among the notes.
const stateID = 0

// state is the root of the ledger: through it, the loss of any row shows. This is a stored format.
type state struct {
	// ID stays with a ledger for life, and Generation until it is rebuilt or a publication is rewritten.
	ID, Generation int64
	// Family is the ID that the ledger was made with, if it has taken a new one as a clone.
	Family  int64 `json:",omitzero"`
	Commits int64
	// Sequence rises with each change to the groups. It is the time in Unix milliseconds, or more.
	Sequence int64
	// LastPiece and LastLog are the highest ids in use. The pieces after Indexed are in no group yet.
	LastPiece, LastLog int64
	Indexed            int64 `json:"Settled"`
	// Facts and Published count the records that have keys.
	Facts, Published int64
	// Notes is the sum of the other notes' checksums.
	Notes uint32
	// SumsFor is the digest of the settings for which serve last brought all sums up to date.
	SumsFor uint64
	// Machine is the setting, for those who merge the ledger. OwnChanged is the sequence of the last change that no merge made.
	Machine    string
	OwnChanged int64
	Homes      map[int64]*homeState
	// Sent is that of the records that go by OTLP.
	Sent Cursor `json:",omitzero"`
	// The versions of all records are right as of the sequence Versioned, for the settings whose digest is VersionsFor.
	Versioned   int64  `json:",omitzero"`
	VersionsFor uint64 `json:",omitzero"`
	// Copy is set only in a backup or a sync file.
	Copy copyInfo `json:",omitzero"`

	// days has the sum of the checksums of the groups that end on each day.
	days map[int64]uint32
	// readings are the newest of each rate limit, as records.
	readings []byte
}

type homeState struct {
	// Last is the time of the newest fact, in Unix milliseconds.
	Last int64 `json:",omitzero"`
	// Filed says that the groups have facts of the home.
	Filed bool `json:",omitzero"`
	// LoggedSince is the sequence from which some are from a log, not a stream, or 0.
	LoggedSince int64            `json:",omitzero"`
	Skipped     map[string]int64 `json:",omitzero"`
}

func newState(now time.Time) state {
	return state{ID: rand.Int64(), Generation: rand.Int64(), Sequence: now.UnixMilli(), Homes: map[int64]*homeState{}, days: map[int64]uint32{}}
}

func (s *state) family() int64 { return cmp.Or(s.Family, s.ID) }

func (s *state) home(id int64) *homeState {
	if s.Homes[id] == nil {
		s.Homes[id] = &homeState{}
	}
	return s.Homes[id]
}

func (s *state) seal() []byte {
	text, _ := json.Marshal(s) // Numbers and strings cannot fail.
	var w piece.Writer
	w.Bytes(text)
	w.Bytes(s.readings)
	days := slices.Sorted(maps.Keys(s.days))
	w.Ints(days)
	for _, day := range days {
		w.Uint(uint64(s.days[day]))
	}
	return piece.Seal(piece.State, w.Data)
}

func openState(row []byte) (s state, err error) {
	data, err := piece.Unseal(piece.State, row)
	if err != nil {
		return s, err
	}
	var r piece.Reader
	r.Reset(data)
	if json.Unmarshal(r.Bytes(), &s) != nil {
		r.Fail()
	}
	s.readings = r.Bytes()
	s.days = map[int64]uint32{}
	for _, day := range r.Ints() {
		s.days[day] = uint32(r.Uint())
	}
	return s, r.Err()
}

func (l *Ledger) putState() { l.store.Put(store.Notes, store.Row{ID: stateID, Data: l.state.seal()}) }

// advance starts a change to the groups.
func (l *Ledger) advance() { l.state.Sequence = max(l.state.Sequence+1, l.view.Now().UnixMilli()) }

// note is one thing that no log could tell again. The marker has a copy of each. This is a stored format.
type note struct {
	ID int64
	// Sequence tells the newer of two notes with one ID.
	Sequence int64
	Home     *homeNote    `json:",omitzero"`
	Forget   *forgetNote  `json:",omitzero"`
	Loss     *Loss        `json:",omitzero"`
	Merge    *mergeNote   `json:",omitzero"`
	Unmerge  *unmergeNote `json:",omitzero"`
	Adopt    *adoptNote   `json:",omitzero"`
	Prices   *pricesNote  `json:",omitzero"`
	// Labels are constant labels, under which something was published.
	Labels map[string]string `json:",omitzero"`

	row []byte
}

// isDecision reports whether a note holds something that the user asked for by a command.
func (n *note) isDecision() bool {
	return n.Forget != nil || n.Unmerge != nil || n.Adopt != nil || n.Home != nil && n.Home.MovedTo != 0
}

func openNote(row []byte) (*note, error) {
	data, err := piece.Unseal(piece.Note, row)
	if err != nil {
		return nil, err
	}
	n := &note{row: slices.Clone(row)}
	if err := json.Unmarshal(data, n); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return n, nil
}

// putNote adds a note, or replaces the one with its ID.
func (l *Ledger) putNote(n note) {
	n.Sequence = l.state.Sequence
	if old := l.notes[n.ID]; old != nil {
		n.Sequence = max(n.Sequence, old.Sequence+1)
	}
	l.keepNote(&n)
}

func (l *Ledger) keepNote(n *note) {
	if old := l.notes[n.ID]; old != nil {
		l.state.Notes -= piece.Checksum(old.row)
	}
	if n.row == nil {
		text, _ := json.Marshal(n) // Numbers, strings and times of our own cannot fail.
		n.row = piece.Seal(piece.Note, text)
	}
	l.state.Notes += piece.Checksum(n.row)
	l.notes[n.ID] = n
	l.notesChanged = true
	l.store.Put(store.Notes, store.Row{ID: n.ID, Data: n.row})
}

// sortedNotes returns the notes, the oldest first.
func (l *Ledger) sortedNotes() []*note {
	return slices.SortedFunc(maps.Values(l.notes), func(a, b *note) int { return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.ID, b.ID)) })
}

// load starts over from what is stored.
func (l *Ledger) load() error {
	l.contents = contents{notes: map[int64]*note{}, decoder: piece.NewDecoder()}
	var sum uint32
	err := l.store.Scan(store.Notes, store.All(), func(id int64, row []byte) (err error) {
		if id == stateID {
			l.state, err = openState(row)
			return err
		}
		n, err := openNote(row)
		if err != nil || n.ID != id {
			return cmp.Or(err, missing("a note"))
		}
		l.notes[id] = n
		sum += piece.Checksum(row)
		return nil
	})
	if err == nil && l.state.days == nil && len(l.notes) == 0 {
		err = fmt.Errorf("%w: the file has no commit, as when the file %s-wal is lost", errGone, FileName)
	}
	if err == nil && (l.state.days == nil || sum != l.state.Notes) {
		err = missing("a note")
	}
	if err == nil {
		err = l.loadFresh()
	}
	if err != nil {
		return err
	}
	return l.loadHomes()
}

func missing(what string) error { return fmt.Errorf("%w: %s is missing", ErrCorrupt, what) }

// commit stores all changes, if the ledger writes.
func (l *Ledger) commit() error {
	if !l.store.Dirty() {
		return nil
	}
	l.state.Commits++
	l.state.Machine = l.view.Machine
	l.state.Copy = copyInfo{}
	l.putState()
	if err := l.store.Commit(); err != nil || l.file == nil {
		return err
	}
	if err := l.updateMarker(); err != nil {
		l.logger.Debug("Cannot update the marker; a loss of the last commits would not show", "err", err)
	}
	return nil
}
