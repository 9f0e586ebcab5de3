package count

import "github.com/codex-exporter/codex-exporter/usage"

// Peers holds what the logs say about each other's requests, for those under global keys.
type Peers struct {
	first  map[uint64]sighting
	finals map[finalID]usage.Request
	// Shared says that KeyOf has found two requests under one key.
	Shared bool
}

// sighting is what tells a request from another that was given the same id.
type sighting struct {
	session, model string
	millis, input  int64
	// output is 0 if the count may not be the final one.
	output int64
	weakID bool
}

func sightingOf(fact *usage.Event) sighting {
	r := &fact.Request
	s := sighting{session: fact.Session.ID, model: r.Model, millis: fact.Time.UnixMilli(), input: r.Tokens.Input, weakID: r.WeakID}
	if !r.Partial && !r.Unfinished {
		s.output = r.Tokens.Output
	}
	return s
}

// isOther reports whether two sightings cannot be of one request. A copy keeps the model and the input.
func (s *sighting) isOther(t *sighting) bool {
	otherInput := s.input != t.input && s.input > 0 && t.input > 0
	finishedApart := s.output > 0 && t.output > 0 && s.millis != t.millis
	if s.session == t.session {
		return otherInput && finishedApart
	}
	// A copy keeps its time too. That alone is trusted only against an id that proves little.
	const minute = 60_000
	if (s.weakID || t.weakID) && max(s.millis-t.millis, t.millis-s.millis) > minute {
		return true
	}
	return otherInput || s.model != t.model && s.model != "" && t.model != "" || finishedApart && s.output != t.output
}

// Grows reports whether a fact is of a request that can be logged again, larger.
func Grows(fact *usage.Event) bool {
	return fact.Kind == usage.KindRequest && fact.Scope == usage.Global && !fact.Request.Aggregate
}

// KeyOf returns the key of a fact that Grows. Some gateways give several requests one id.
// The first to come keeps its key, and each of the others gets one that is made with its time.
func (p *Peers) KeyOf(fact *usage.Event) uint64 {
	if fact.Session.Streamed {
		return fact.Key
	}
	if p.first == nil {
		p.first = map[uint64]sighting{}
	}
	s := sightingOf(fact)
	for key := fact.Key; ; key = Derive(key, s.millis) {
		first, known := p.first[key]
		// A later line of the first request knows its counts better.
		if !known || first.output == 0 && first.session == s.session && first.millis == s.millis {
			p.first[key] = s
			return key
		}
		if !first.isOther(&s) {
			return key
		}
		p.Shared = true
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

// AddFinal takes a fact of usage.KindFinalCount.
func (p *Peers) AddFinal(fact *usage.Event) {
	if p.finals == nil {
		p.finals = map[finalID]usage.Request{}
	}
	p.finals[finalIDOf(fact)] = fact.Request
}

// Finish gives an unfinished request its final count, and reports whether there is one.
func (p *Peers) Finish(fact *usage.Event) bool {
	r := &fact.Request
	if !r.Unfinished {
		return false
	}
	final, known := p.finals[finalIDOf(fact)]
	if known {
		r.Partial = false
		Grow(r, &final)
	}
	return known
}
