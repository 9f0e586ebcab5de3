package count

import "github.com/codex-exporter/codex-exporter/usage"

// Grows reports whether a fact is of a request that can be logged again with larger counts.
func Grows(fact *usage.Event) bool {
	return fact.Kind == usage.KindRequest && fact.Scope == usage.Global && !fact.Request.Aggregate
}

// requestIndex collects what all logs say about the requests that can grow:
// which are the same request, and what their final counts are.
type requestIndex struct {
	// owners has the fingerprint of the request that owns each key.
	owners map[uint64]fingerprint
	// collided says that two different requests came with the same key.
	collided bool
	// sizes has the largest state of each request. Only a preview fills it.
	sizes  map[sizeID]usage.Request
	finals map[finalID]usage.Request
}

// fingerprint tells a request from another that was given the same id.
type fingerprint struct {
	session, model string
	millis, input  int64
	// output is 0 if the count may not be the final one.
	output int64
	weakID bool
}

func fingerprintOf(fact *usage.Event) fingerprint {
	r := &fact.Request
	f := fingerprint{session: fact.Session.ID, model: r.Model, millis: fact.Time.UnixMilli(), input: r.Tokens.Input, weakID: r.WeakID}
	if !r.Partial && !r.Unfinished {
		f.output = r.Tokens.Output
	}
	return f
}

// differs reports whether two fingerprints cannot be of one request. A copy keeps the model and the input.
func (f *fingerprint) differs(g *fingerprint) bool {
	otherInput := f.input != g.input && f.input > 0 && g.input > 0
	finishedApart := f.output > 0 && g.output > 0 && f.millis != g.millis
	if f.session == g.session {
		return otherInput && finishedApart
	}
	// A copy usually keeps its time too. A different time is proof enough only if the id does not look random.
	const minute = 60_000
	if (f.weakID || g.weakID) && max(f.millis-g.millis, g.millis-f.millis) > minute {
		return true
	}
	return otherInput || f.model != g.model && f.model != "" && g.model != "" || finishedApart && f.output != g.output
}

// keyOf returns the key of a fact that Grows. Some gateways give several requests one id.
// The first request keeps its key, and each of the others gets a key derived from its time.
func (x *requestIndex) keyOf(fact *usage.Event) uint64 {
	if fact.Session.Streamed {
		return fact.Key
	}
	if x.owners == nil {
		x.owners = map[uint64]fingerprint{}
	}
	f := fingerprintOf(fact)
	for key := fact.Key; ; key = Derive(key, f.millis) {
		owner, known := x.owners[key]
		// A later line of the same request has better counts, so it replaces the fingerprint.
		if !known || owner.output == 0 && owner.session == f.session && owner.millis == f.millis {
			x.owners[key] = f
			return key
		}
		if !owner.differs(&f) {
			return key
		}
		x.collided = true
	}
}

// sizeID keeps a request's size in a stream apart from its size in a log.
type sizeID struct {
	key      uint64
	streamed bool
}

// addSize takes one state of a request that Grows.
func (x *requestIndex) addSize(fact *usage.Event) {
	if x.sizes == nil {
		x.sizes = map[sizeID]usage.Request{}
	}
	id := sizeID{x.keyOf(fact), fact.Session.Streamed}
	full, known := x.sizes[id]
	if !known {
		full = fact.Request
	}
	Grow(&full, &fact.Request)
	x.sizes[id] = full
}

// applySize gives a request its largest state, if a preview found one.
func (x *requestIndex) applySize(fact *usage.Event) {
	if full, known := x.sizes[sizeID{fact.Key, fact.Session.Streamed}]; known {
		fact.Request = full
	}
}

// finalID is what a final count shares with its request.
type finalID struct {
	root, session          string
	input, cached, written int64
}

func finalIDOf(fact *usage.Event) finalID {
	t := &fact.Request.Tokens
	return finalID{fact.Session.Root, fact.Session.ID, t.Input, t.CachedInput, t.CacheWrite}
}

// addFinal takes a fact of usage.KindFinalCount.
func (x *requestIndex) addFinal(fact *usage.Event) {
	if x.finals == nil {
		x.finals = map[finalID]usage.Request{}
	}
	x.finals[finalIDOf(fact)] = fact.Request
}

// applyFinal gives an unfinished request its final count, and reports whether there is one.
func (x *requestIndex) applyFinal(fact *usage.Event) bool {
	r := &fact.Request
	if !r.Unfinished {
		return false
	}
	final, known := x.finals[finalIDOf(fact)]
	if known {
		r.Partial = false
		Grow(r, &final)
	}
	return known
}
