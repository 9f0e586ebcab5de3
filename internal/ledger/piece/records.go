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
	changes    changes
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
		enc.writeSession()
	}
	switch e.Kind {
	case usage.KindSession:
	case usage.KindRequest:
		enc.changes.ofRequest(e, new(e.Request.Tokens.Clamp()), &enc.last.values)
		enc.writeChanges(e.Kind, key)
	default:
		enc.writeFact(e, key)
	}
}

// Entry adds an entry.
func (enc *Encoder) Entry(e *count.Entry) {
	next, last, c := enc.next, enc.last, &enc.changes
	if enc.isNew(e.Session) || e.HomeID != last.HomeID || e.Home != last.Home || e.LabelSet != last.LabelSet {
		enc.writeSession()
		next.Home, next.HomeID, next.LabelSet = e.Home, e.HomeID, e.LabelSet
		c.ofFields(&next.entry[usage.KindSession], &last.entry[usage.KindSession])
		c.write(&enc.out, &last.entry[usage.KindSession])
	}
	enc.writeFact(&e.Event, e.Key)
	if e.Kind != usage.KindRequest {
		c.number(0, e.Sequence, &last.Sequence)
		c.number(1, e.Capped, &last.Capped)
	} else if !c.ofUsualEntry(e, &last.values) {
		next.Entry = *e
		next.storeFact()
		next.storeEntry()
		c.ofFields(&next.entry[e.Kind], &last.entry[e.Kind])
	}
	c.write(&enc.out, &last.entry[e.Kind])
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

func (enc *Encoder) writeSession() {
	enc.changes.ofFields(&enc.next.fact[usage.KindSession], &enc.last.fact[usage.KindSession])
	enc.writeChanges(usage.KindSession, 0)
}

func (enc *Encoder) writeFact(e *usage.Event, key uint64) {
	switch e.Kind {
	case usage.KindRequest:
		enc.changes.ofRequest(e, &e.Request.Tokens, &enc.last.values)
	case usage.KindToolCall:
		enc.changes.ofToolCall(e, &enc.last.values)
	case usage.KindRateLimit:
		enc.changes.ofRateLimit(e, &enc.last.values)
	default:
		enc.next.Event = *e
		enc.next.storeFact()
		enc.changes.ofFields(&enc.next.fact[e.Kind], &enc.last.fact[e.Kind])
	}
	enc.writeChanges(e.Kind, key)
}

func (enc *Encoder) writeChanges(kind usage.Kind, key uint64) {
	enc.out.Uint(uint64(kind)<<1 | bit(key != 0))
	if key != 0 {
		enc.out.Key(key)
	}
	enc.changes.write(&enc.out, &enc.last.fact[kind])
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
