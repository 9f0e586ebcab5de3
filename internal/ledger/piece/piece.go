package piece

import (
	"cmp"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// FullAt is the size in bytes at which a piece is closed. It bounds what one damaged byte can take.
const FullAt = 3800

// Header says whose records a piece holds. With it, a piece stands alone.
type Header struct {
	// Group is the key of the session's group. Home and Log are 0 in a piece of type Published.
	Group, Home, Log int64
	// Revision is that of the parser that read the facts.
	Revision int64
	// Since is the ledger's sequence when a stream gave these facts, or when a log gave its first.
	Since int64
	// Index orders the pieces of one log and revision.
	Index int64
	// First and Last are the times of the records, in Unix milliseconds.
	First, Last int64
	// Keyed counts the records that have a key.
	Keyed int64
	// Streamed says that the facts are from a live stream, and Global that some requests have global keys.
	Streamed, Global bool
	// Mirrored says that the facts are shortened ones from a ledger.mirror, a file that an earlier release wrote.
	Mirrored bool
	// Amends says that some facts are of usage.KindContext.
	Amends bool
	// hasVersions marks a piece of type Versions.
	hasVersions bool
}

func (h *Header) fields() *fields {
	return &fields{
		numbers: []*int64{&h.Group, &h.Home, &h.Log, &h.Revision, &h.Since, &h.Index, &h.First, &h.Last, &h.Keyed},
		flags:   []*bool{&h.Streamed, &h.Global, &h.Mirrored, &h.hasVersions, &h.Amends},
	}
}

// Piece is a row of facts, of withdrawn keys or of publications.
type Piece struct {
	// ID is the row's in a ledger, or 0.
	ID   int64
	Type Type
	Header
	// Row is the sealed whole, of which Records is a part.
	Row, Records []byte
}

// New seals some records.
func New(t Type, h Header, records []byte) *Piece {
	w := Writer{Data: make([]byte, 0, 96)}
	sealedAs := t
	if t == Versions {
		sealedAs = Published
		h.hasVersions = true
	}
	h.fields().write(&w, new(Header).fields())
	row := Seal(sealedAs, w.Data, records)
	start := headSize + len(w.Data)
	return &Piece{Type: t, Header: h, Row: row, Records: row[start : start+len(records)]}
}

// Open checks a row, and keeps it.
func Open(id int64, row []byte) (*Piece, error) {
	p := &Piece{ID: id, Type: TypeOf(row), Row: row}
	if p.Type < Facts || p.Type > Published {
		return nil, errSeal
	}
	data, err := Unseal(p.Type, row)
	if err != nil {
		return nil, err
	}
	r := Reader{data: data}
	p.fields().read(&r)
	p.Records = r.Rest()
	if p.hasVersions {
		p.Type = Versions
	}
	return p, r.Err()
}

// GroupOf returns the key of the group in which a session's facts are kept.
func GroupOf(s *usage.Session) int64 { return GroupKey(s.Agent, cmp.Or(s.StreamedAs, s.ID)) }

// GroupKey returns the key of a session's own group.
func GroupKey(agent, session string) int64 { return int64(usage.NewKey(agent, session)) }

// Builder cuts records into pieces.
type Builder struct {
	// Header is that of the next piece. The Builder keeps its Index, times and counts.
	Header
	// Pieces are those that are closed.
	Pieces []*Piece

	kind    Type
	encoder *Encoder
}

// NewBuilder returns a Builder, on which Begin must be called.
func NewBuilder() *Builder { return &Builder{encoder: NewEncoder()} }

// Begin closes the open piece, and goes on with Facts or Published under another header.
func (b *Builder) Begin(t Type, h Header) {
	b.Close()
	b.kind = t
	b.Header = h
	b.First, b.Last, b.Keyed = 0, 0, 0
	b.Global, b.Amends = false, false
}

// Fact adds an event under a key.
func (b *Builder) Fact(e *usage.Event, key uint64) {
	b.encoder.Fact(e, key)
	b.Amends = b.Amends || e.Kind == usage.KindContext
	b.extend(e, key)
}

// Publication adds a publication.
func (b *Builder) Publication(p *count.Publication) {
	b.encoder.Publication(p)
	b.extend(&p.Event, p.Key)
}

// extend brings the header up to date with a new record, and closes the piece if it is full.
func (b *Builder) extend(e *usage.Event, key uint64) {
	if e.Kind == usage.KindSession {
		return
	}
	at := e.Time.UnixMilli()
	if b.Last == 0 || at < b.First {
		b.First = at
	}
	b.Last = max(b.Last, at, 1)
	if key != 0 {
		b.Keyed++
	}
	b.Global = b.Global || e.Scope == usage.Global && (e.Kind == usage.KindRequest || e.Kind == usage.KindFinalCount)
	if len(b.encoder.Bytes()) >= FullAt {
		b.Close()
	}
}

// Close ends the piece that is open, if it has records.
func (b *Builder) Close() {
	if len(b.encoder.Bytes()) == 0 {
		return
	}
	b.Pieces = append(b.Pieces, New(b.kind, b.Header, b.encoder.Bytes()))
	b.encoder.Reset()
	b.Index++
	b.Begin(b.kind, b.Header)
}

// Take closes the open piece, and hands over all pieces.
func (b *Builder) Take() []*Piece {
	b.Close()
	pieces := b.Pieces
	b.Pieces = nil
	return pieces
}

// NewWithdrawn returns the pieces that list some keys.
func NewWithdrawn(h Header, keys []uint64) (pieces []*Piece) {
	for some := range slices.Chunk(keys, FullAt/8) {
		var w Writer
		w.Keys(some)
		pieces = append(pieces, New(Withdrawn, h, w.Data))
	}
	return pieces
}

// WithdrawnKeys returns the keys in a piece of type Withdrawn.
func (p *Piece) WithdrawnKeys() []uint64 { return (&Reader{data: p.Records}).Keys() }

// IsFromLog reports whether a piece says what a log held, and not what the ledger has given out.
func (p *Piece) IsFromLog() bool { return p.Type == Facts || p.Type == Withdrawn }
