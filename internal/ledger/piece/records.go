package piece

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// A record is a byte with its kind and whether a key follows, the key, and the fields
// that differ from the last record's. A record of usage.KindSession holds for those after it.

// Encoder writes the records of one piece after another. They are all facts, or all entries.
type Encoder struct {
	out        Writer
	next, last *table
	// session is that of the last record.
	session *usage.Session
}

// NewEncoder returns an empty Encoder.
func NewEncoder() *Encoder { return &Encoder{next: newTable(), last: newTable()} }

// Bytes returns the records so far.
func (enc *Encoder) Bytes() []byte { return enc.out.Data }

// Reset starts a new piece.
func (enc *Encoder) Reset() {
	enc.out.Reset()
	enc.last.values = values{}
	enc.session = nil
}

// Fact adds an event under a key.
func (enc *Encoder) Fact(e *usage.Event, key uint64) {
	if enc.isNew(e.Session) {
		enc.writeFact(usage.KindSession, 0)
	}
	if e.Kind == usage.KindSession {
		return
	}
	copyKind(&enc.next.Event, e)
	if e.Kind == usage.KindRequest {
		enc.next.Request.Tokens = e.Request.Tokens.Clamp()
	}
	enc.next.storeFact()
	enc.writeFact(e.Kind, key)
}

// Entry adds an entry.
func (enc *Encoder) Entry(e *count.Entry) {
	next := enc.next
	if e.Kind == usage.KindRequest {
		next.Entry = *e
	} else {
		copyKind(&next.Event, &e.Event)
		next.Home, next.HomeID = e.Home, e.HomeID
		next.Sequence, next.LabelSet, next.Capped = e.Sequence, e.LabelSet, e.Capped
	}
	if enc.isNew(e.Session) || e.HomeID != enc.last.HomeID || e.Home != enc.last.Home || e.LabelSet != enc.last.LabelSet {
		enc.writeEntry(usage.KindSession, 0)
	}
	next.storeFact()
	if e.Kind == usage.KindRequest {
		next.storeEntry()
	}
	enc.writeEntry(e.Kind, e.Key)
}

// copyKind copies the fields that an event's kind uses, which are a small part of it.
func copyKind(to, from *usage.Event) {
	to.Kind, to.Scope = from.Kind, from.Scope
	to.Time, to.TurnID = from.Time, from.TurnID
	switch from.Kind {
	case usage.KindRequest:
		to.Request = from.Request
	case usage.KindToolCall:
		to.ToolCall = from.ToolCall
	case usage.KindRateLimit:
		to.RateLimit = from.RateLimit
	default:
		*to = *from
	}
}

func (enc *Encoder) isNew(s *usage.Session) bool {
	if s == enc.session {
		return false
	}
	same := enc.session != nil && *s == *enc.session
	enc.session = s
	enc.next.session = *s
	return !same
}

func (enc *Encoder) writeFact(kind usage.Kind, key uint64) {
	enc.out.Uint(uint64(kind)<<1 | bit(key != 0))
	if key != 0 {
		enc.out.Key(key)
	}
	enc.next.fact[kind].write(&enc.out, &enc.last.fact[kind])
}

func (enc *Encoder) writeEntry(kind usage.Kind, key uint64) {
	enc.writeFact(kind, key)
	enc.next.entry[kind].write(&enc.out, &enc.last.entry[kind])
}

// Decoder reads records. It is for one piece at a time.
type Decoder struct {
	in    Reader
	table *table
	entry count.Entry
}

// NewDecoder returns a Decoder.
func NewDecoder() *Decoder { return &Decoder{table: newTable()} }

// Facts visits each fact, those of usage.KindSession too. visit must not change it.
func (d *Decoder) Facts(records []byte, visit func(*usage.Event)) error {
	t := d.begin(records)
	for d.next(false) {
		visit(&t.Event)
	}
	return d.in.Err()
}

// Entries visits each entry. visit may change it.
func (d *Decoder) Entries(records []byte, visit func(*count.Entry)) error {
	t := d.begin(records)
	for d.next(true) {
		if t.Kind == usage.KindSession {
			continue
		}
		d.entry = t.Entry
		if t.Kind == usage.KindRequest {
			t.loadRequest(&d.entry)
		}
		visit(&d.entry)
	}
	return d.in.Err()
}

func (d *Decoder) begin(records []byte) *table {
	d.in.Reset(records)
	d.table.values = values{}
	return d.table
}

// next reads a record. It passes over those of a kind that only a later release knows.
func (d *Decoder) next(entries bool) bool {
	t := d.table
	for len(d.in.data) > 0 {
		head := d.in.Uint()
		t.Kind = usage.Kind(head >> 1 % kinds)
		t.Key = 0
		if head&1 != 0 {
			t.Key = d.in.Key()
		}
		t.fact[t.Kind].read(&d.in)
		if entries {
			t.entry[t.Kind].read(&d.in)
		}
		switch {
		case t.Kind == usage.KindSession:
			t.Session = new(t.session)
		case t.Session == nil:
			d.in.Fail()
		case t.fact[t.Kind].numbers == nil:
			continue
		}
		t.loadFact()
		return !d.in.bad
	}
	return false
}
