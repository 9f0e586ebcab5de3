package ledger

import "github.com/codex-exporter/codex-exporter/usage"

// keySet holds the keys that one log has booked. A pass is one reading of the
// log from its start: occurrences are numbered anew in each.
type keySet struct {
	// metInPass tells, for each booked key, whether this pass has met it.
	metInPass map[uint64]bool
	// occurrences saves counting from 0 each time a key recurs.
	occurrences map[uint64]int64
}

func newKeySet() *keySet {
	return &keySet{metInPass: map[uint64]bool{}, occurrences: map[uint64]int64{}}
}

// keyInLog is the key under which a log books an event. Each size of a growing request has its own.
func keyInLog(e *usage.Event) uint64 {
	if e.Scope != usage.Global || e.Kind != usage.KindRequest {
		return e.Key
	}
	t, partial := e.Request.Tokens.Clamp(), int64(0)
	if e.Request.Partial {
		partial = 1
	}
	return derive(e.Key, partial, t.Input, t.CachedInput, t.CacheWrite, t.CacheWriteLong, t.Output, t.Reasoning)
}

func derive(key uint64, numbers ...int64) uint64 {
	var all [8]int64
	return usage.NewKey("", "", append(append(all[:0], int64(key)), numbers...)...)
}

// meet returns the key to store for an event, and whether the event is new to the log.
func (k *keySet) meet(e *usage.Event) (key uint64, isNew bool) {
	key = keyInLog(e)
	met, booked := k.metInPass[key]
	if e.Scope == usage.Numbered && met {
		n := k.occurrences[e.Key]
		for met {
			n++
			key = derive(e.Key, n)
			met, booked = k.metInPass[key]
		}
		k.occurrences[e.Key] = n
	}
	k.metInPass[key] = true
	if e.Scope == usage.Global {
		key = e.Key
	}
	return key, !booked
}

func (k *keySet) startPass() {
	clear(k.occurrences)
	for key := range k.metInPass {
		k.metInPass[key] = false
	}
}

// load takes the keys of a stored chunk.
func (k *keySet) load(r *factReader, facts []byte, ofThisPass bool) error {
	return r.each(facts, func(f *fact) {
		switch f.Kind {
		case usage.KindSession, usage.KindRateLimit, kindSkipped:
		default:
			key := keyInLog(&f.Event)
			k.metInPass[key] = ofThisPass || k.metInPass[key]
		}
	})
}
