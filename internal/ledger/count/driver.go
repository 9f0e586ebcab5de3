package count

import (
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Driver turns facts into entries, for the ledger and for every command that counts without one.
// Callers give it facts of all kinds, and it alone decides what each kind does.
//
// Count previews all facts before it counts any, so each request is one entry at its full size.
// With Scan.Begin there is no preview, so later growth comes as further entries.
// The totals are the same.
type Driver struct {
	counter  *Counter
	requests requestIndex
	contexts contextIndex
	// previewed says that requests already has every size and final count.
	previewed bool
	// unfinished has each session's last request that lacks its final count. It is unused after a preview.
	unfinished map[SessionID]*usage.Event
	// held are the facts of streams, which are counted after all logs.
	held []heldFact
	// scratch is the copy of a request that is being completed. Reusing it saves an allocation.
	scratch usage.Event
}

type heldFact struct {
	log  Log
	fact usage.Event
}

// Segment is some consecutive facts of one log.
type Segment struct {
	Log
	// Facts visits the facts in order. It is called once for the preview and once for counting.
	Facts func(visit func(*usage.Event)) error
	// SkipPreview says that the segment has no run, no final count, no amended context and no request that Grows.
	SkipPreview bool
}

// NewDriver returns a Driver for one goroutine.
func NewDriver(prices *pricing.Table) *Driver {
	return &Driver{counter: NewCounter(prices, nil)}
}

// Count emits the entries of some segments, and forgets any earlier call.
// If several segments hold the same fact, the first one keeps it.
func (d *Driver) Count(segments []Segment, emit func(*Entry)) error {
	d.reset(emit)
	preview, add := d.preview, d.add
	for i := range segments {
		// Such a segment can still have a quota reading. Those of one session need only be read up to the first.
		if segments[i].SkipPreview && len(d.counter.billings) > 0 {
			continue
		}
		if err := segments[i].Facts(preview); err != nil {
			return err
		}
	}
	d.previewed = true
	for i := range segments {
		d.counter.Begin(segments[i].Log)
		if err := segments[i].Facts(add); err != nil {
			return err
		}
	}
	d.finish()
	return nil
}

func (d *Driver) reset(emit func(*Entry)) {
	d.counter.Reset()
	d.counter.Emit = emit
	*d = Driver{counter: d.counter, unfinished: emptied(d.unfinished)}
}

// preview notes what a fact says about other facts.
func (d *Driver) preview(fact *usage.Event) {
	d.counter.billings.note(fact)
	d.contexts.preview(fact)
	switch {
	case fact.Kind == usage.KindRun:
		d.counter.runs.add(fact)
	case fact.Kind == usage.KindFinalCount:
		d.requests.addFinal(fact)
	case fact.Kind == usage.KindRequest && fact.Request.FromHook:
		d.counter.hooked.of(fact.Session)
	case Grows(fact) && !fact.Request.Implausible():
		d.requests.addSize(fact)
	}
}

// add counts a fact of the current log, or holds it until finish if it is a stream's.
func (d *Driver) add(fact *usage.Event) {
	d.counter.billings.note(fact)
	if fact.Session.Streamed && !fact.Request.FromHook && (!d.counter.log.CountStreamFirst || d.counter.hooked.has(fact.Session)) {
		d.held = append(d.held, heldFact{d.counter.log, *fact})
		return
	}
	d.count(fact)
}

// finish counts what the streams hold beyond the logs.
func (d *Driver) finish() {
	for i := range d.held {
		d.counter.Begin(d.held[i].log)
		d.count(&d.held[i].fact)
	}
	d.held = nil
}

func (d *Driver) count(fact *usage.Event) {
	switch {
	case fact.Kind == usage.KindRequest && fact.Request.Implausible():
		return
	case Grows(fact):
		fact = d.complete(fact)
	case fact.Kind == usage.KindRequest && d.contexts.of(fact) != fact.Context:
		d.scratch = *fact
		d.scratch.Context = d.contexts.of(fact)
		fact = &d.scratch
	case fact.Kind == usage.KindFinalCount && !d.previewed:
		d.addLateFinal(fact)
	}
	d.counter.Add(fact)
}

// complete returns a copy of a request with its own key and the largest counts that are known.
func (d *Driver) complete(fact *usage.Event) *usage.Event {
	request := &d.scratch
	*request = *fact
	request.Context = d.contexts.of(fact)
	// If a preview found no two requests with one key, the lookup can be saved.
	if !d.previewed || d.requests.collided {
		request.Key = d.requests.keyOf(fact)
	}
	d.requests.applySize(request)
	if !d.requests.applyFinal(request) && request.Request.Unfinished && !d.previewed {
		d.unfinished[IDOf(fact.Session)] = new(*request)
	}
	return request
}

// addLateFinal takes a final count whose request may have been emitted, and emits the difference.
func (d *Driver) addLateFinal(final *usage.Event) {
	d.requests.addFinal(final)
	request := d.unfinished[IDOf(final.Session)]
	if request != nil && d.requests.applyFinal(request) {
		d.counter.Add(request)
	}
}
