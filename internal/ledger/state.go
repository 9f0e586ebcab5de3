package ledger

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

// stateID is the id of the state's row in the table of metadata.
const stateID = 0

// state is the root of the ledger. Its counts and checksums show the loss of any other row. This is a stored format.
type state struct {
	// ID stays with a ledger for life, unless the ledger turns out to be a clone.
	ID int64
	// Family is the ID that the ledger was made with, if it has taken a new one.
	Family int64 `json:",omitzero"`
	// Generation changes when the ledger is repaired, or a publication is rewritten.
	Generation int64
	Commits    int64
	// Sequence rises with each change. It is the time in Unix milliseconds, or more.
	Sequence int64
	// OwnChanged is the sequence of the last change that no merge made.
	OwnChanged int64
	// LastPiece and LastLog are the highest ids in use. The pieces after Indexed are in no group yet.
	LastPiece, LastLog int64
	Indexed            int64 `json:"Settled"`
	// Facts and Published count the records that have keys.
	Facts, Published int64
	// MetadataSum is the sum of the checksums of the metadata.
	MetadataSum uint32 `json:"Notes"`
	// SumsFor is the digest of the settings for which serve last brought all sums up to date.
	SumsFor uint64
	// Machine is this machine's name, for the machines that merge the ledger.
	Machine string
	Homes   map[int64]*homeState
	// Sent says which records have gone by OTLP.
	Sent Cursor `json:",omitzero"`
	// The versions of all records are right as of the sequence Versioned, for the settings whose digest is VersionsFor.
	Versioned   int64  `json:",omitzero"`
	VersionsFor uint64 `json:",omitzero"`
	// Copy is set only in a backup or a sync file.
	Copy copyInfo `json:",omitzero"`

	// days has, for each day, the sum of the checksums of the groups that end on it.
	days map[int64]uint32
	// limits are the encoded latestLimits.
	limits []byte
}

type homeState struct {
	// Last is the time of the newest fact, in Unix milliseconds.
	Last int64 `json:",omitzero"`
	// HasFacts says that some group has facts of the home.
	HasFacts bool `json:"Filed,omitzero"`
	// LoggedSince is the sequence from which the home has had facts from a log, not only from streams. It is 0 until then.
	LoggedSince int64 `json:",omitzero"`
	// Skipped counts the records that could not be used, by reason.
	Skipped map[string]int64 `json:",omitzero"`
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

func (s *state) nextPieceID() int64 {
	s.LastPiece++
	return s.LastPiece
}

// countRecords counts the records of a piece that is added (sign 1) or deleted (sign -1).
func (s *state) countRecords(p *piece.Piece, sign int64) {
	if p.Type == piece.Published {
		s.Published += sign * p.Keyed
	} else {
		s.Facts += sign * p.Keyed
	}
}

func (s *state) countSkips(home int64, skips map[string]int64) {
	for reason, n := range skips {
		h := s.home(home)
		if h.Skipped == nil {
			h.Skipped = map[string]int64{}
		}
		h.Skipped[reason] += n
	}
}

func (s *state) seal() []byte {
	text, _ := json.Marshal(s) // Numbers and strings cannot fail.
	var w piece.Writer
	w.Bytes(text)
	w.Bytes(s.limits)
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
	s.limits = r.Bytes()
	s.days = map[int64]uint32{}
	for _, day := range r.Ints() {
		s.days[day] = uint32(r.Uint())
	}
	return s, r.Err()
}
