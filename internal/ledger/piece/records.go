package piece

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// A record is a byte with its kind and whether a key follows, the key, and the fields that differ from
// those of the last record. A record of usage.KindSession holds for the records after it.
// A publication or a sum is stored as a fact, followed by its further fields.

// Encoder writes the records of one piece after another. A piece holds only facts, only publications or only sums.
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
	enc.last.reset()
	enc.next.context.reset()
	enc.session = nil
}

// Fact adds an event under a key.
func (enc *Encoder) Fact(e *usage.Event, key uint64) {
	if enc.changeSession(e.Session) {
		enc.writeFact(usage.KindSession, 0)
	}
	if e.Kind == usage.KindSession {
		return
	}
	enc.next.Event = *e
	if e.Kind == usage.KindRequest {
		enc.next.Request.Tokens = e.Request.Tokens.Clamp()
	}
	enc.next.storeFact()
	enc.writeFact(e.Kind, key)
}

// Publication adds a publication. Only a retraction stores its cost, since any other's follows from its rates.
func (enc *Encoder) Publication(p *count.Publication) {
	next := enc.next
	next.Publication = *p
	next.moreEntries, next.duration = 0, 0
	next.costGiven = p.Retracts
	enc.writeEntry()
}

// Sum adds a sum.
func (enc *Encoder) Sum(s *count.Sum) {
	next := enc.next
	next.Publication = count.Publication{Entry: s.Entry}
	next.moreEntries = s.Entries - 1
	next.duration = s.Last.UnixMilli() - s.Time.UnixMilli()
	next.costGiven = true
	enc.writeEntry()
}

// changeSession reports whether a session differs from the last record's.
func (enc *Encoder) changeSession(s *usage.Session) bool {
	if s == enc.session {
		return false
	}
	same := enc.session != nil && *s == *enc.session
	enc.session = s
	enc.next.session = *s
	return !same
}

func (enc *Encoder) writeEntry() {
	next, last := enc.next, enc.last
	if enc.changeSession(next.Session) || next.HomeID != last.HomeID || next.Home != last.Home || next.LabelSet != last.LabelSet {
		enc.writeFact(usage.KindSession, 0)
		next.entry[usage.KindSession].write(&enc.out, &last.entry[usage.KindSession])
	}
	if next.Kind == usage.KindRequest {
		// The publications of usage.KindContext have what the counters need of these.
		next.Context, next.RootTurnID = "", ""
	}
	next.before = next.Whole.Beyond(next.Request.Tokens)
	next.cost = pricing.Cost{}
	if next.costGiven {
		next.cost = next.Price.Cost
	}
	next.storeFact()
	enc.writeFact(next.Kind, next.Key)
	next.entry[next.Kind].write(&enc.out, &last.entry[next.Kind])
}

func (enc *Encoder) writeFact(kind usage.Kind, key uint64) {
	if hasContext(kind) {
		enc.next.context.store(enc.next.Context)
	}
	enc.out.Uint(uint64(kind)<<1 | bit(key != 0))
	if key != 0 {
		enc.out.Key(key)
	}
	enc.next.fact[kind].write(&enc.out, &enc.last.fact[kind])
}

// Decoder reads records. It is for one piece at a time.
type Decoder struct {
	in          Reader
	table       *table
	publication count.Publication
	sum         count.Sum
}

// NewDecoder returns a Decoder.
func NewDecoder() *Decoder { return &Decoder{table: newTable()} }

// Facts visits each fact, those of usage.KindSession too. visit must not change the fact.
// The facts have no contexts, which few callers need, and which take long to unpack.
func (d *Decoder) Facts(records []byte, visit func(*usage.Event)) error {
	t := d.begin(records)
	for d.next(false) {
		visit(&t.Event)
	}
	return d.in.Err()
}

// FactsWithContext is Facts with their contexts. Use it to store facts again.
func (d *Decoder) FactsWithContext(records []byte, visit func(*usage.Event)) error {
	return d.Facts(records, func(fact *usage.Event) {
		d.table.loadContext()
		visit(fact)
	})
}

// Publications visits each publication. visit may change it.
func (d *Decoder) Publications(records []byte, visit func(*count.Publication)) error {
	t := d.begin(records)
	for d.next(true) {
		if t.Kind != usage.KindSession {
			t.loadContext()
			d.publication = t.Publication
			t.loadPrice(&d.publication.Entry)
			visit(&d.publication)
		}
	}
	return d.in.Err()
}

// Sums visits each sum. visit may change it.
func (d *Decoder) Sums(records []byte, visit func(*count.Sum)) error {
	t := d.begin(records)
	for d.next(true) {
		if t.Kind != usage.KindSession {
			d.sum = count.Sum{Entry: t.Entry, Entries: 1 + t.moreEntries, Last: time.UnixMilli(t.millis + t.duration).UTC()}
			t.loadPrice(&d.sum.Entry)
			visit(&d.sum)
		}
	}
	return d.in.Err()
}

func (d *Decoder) begin(records []byte) *table {
	d.in.Reset(records)
	d.table.reset()
	return d.table
}

// next reads a record. It passes over those of a kind that only a later release knows.
func (d *Decoder) next(hasEntryFields bool) bool {
	t := d.table
	for len(d.in.data) > 0 {
		head := d.in.Uint()
		t.Kind = usage.Kind(head >> 1 % kinds)
		t.Key = 0
		if head&1 != 0 {
			t.Key = d.in.Key()
		}
		t.fact[t.Kind].read(&d.in)
		if hasEntryFields {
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
		t.Context = ""
		return !d.in.bad
	}
	return false
}
