package count

import "github.com/codex-exporter/codex-exporter/usage"

// KeySet holds the keys of the facts that one log has given. A pass is one
// reading of the log from its start: occurrences are numbered anew in each.
type KeySet struct {
	// metInPass tells, for each known key, whether this pass has met it.
	metInPass map[uint64]bool
	// occurrences saves counting from 0 each time a key recurs.
	occurrences map[uint64]int64
	// unmet counts the keys that this pass has not met.
	unmet int
}

// NewKeySet returns an empty set.
func NewKeySet() *KeySet {
	return &KeySet{metInPass: map[uint64]bool{}, occurrences: map[uint64]int64{}}
}

// Len is the number of keys.
func (k *KeySet) Len() int { return len(k.metInPass) }

// Clear empties the set, and keeps its memory.
func (k *KeySet) Clear() {
	clear(k.metInPass)
	k.unmet = 0
	clear(k.occurrences)
}

// StartPass says that the log is being read again from its start.
func (k *KeySet) StartPass() {
	clear(k.occurrences)
	k.unmet = len(k.metInPass)
	for key := range k.metInPass {
		k.metInPass[key] = false
	}
}

// Restore adds a key that KeyInLog gave for a stored fact.
func (k *KeySet) Restore(key uint64, metInPass bool) {
	if _, known := k.metInPass[key]; known {
		return
	}
	k.metInPass[key] = metInPass
	if !metInPass {
		k.unmet++
	}
}

// Unmet lists the keys that this pass has not met: those that a rewritten log has lost, or has yet to show.
func (k *KeySet) Unmet() (keys []uint64) {
	if k.unmet == 0 {
		return nil
	}
	for key, met := range k.metInPass {
		if !met {
			keys = append(keys, key)
		}
	}
	return keys
}

// meet returns the key that an event has as a fact, and whether the event is new to the log.
func (k *KeySet) meet(e *usage.Event) (key uint64, isNew bool) {
	key = KeyInLog(e)
	if k.unmet == 0 && e.Scope != usage.Global && k.insert(key) {
		return key, true
	}
	met, known := k.metInPass[key]
	if e.Scope == usage.Numbered && met {
		n := k.occurrences[e.Key]
		for met {
			n++
			key = Derive(e.Key, n)
			met, known = k.metInPass[key]
		}
		k.occurrences[e.Key] = n
	}
	if known && !met {
		k.unmet--
	}
	k.metInPass[key] = true
	if e.Scope == usage.Global {
		key = e.Key
	}
	return key, !known
}

// insert takes one lookup where meet takes two. It is for a set whose keys have all been met.
func (k *KeySet) insert(key uint64) (isNew bool) {
	size := len(k.metInPass)
	k.metInPass[key] = true
	return len(k.metInPass) > size
}

// KeyInLog gives each size of a growing request a key of its own.
func KeyInLog(e *usage.Event) uint64 {
	if e.Scope != usage.Global || e.Kind != usage.KindRequest {
		return e.Key
	}
	var partial int64
	if e.Request.Partial {
		partial = 1
	}
	t := e.Request.Tokens.Clamp()
	return Derive(e.Key, partial|e.Request.WebSearches<<1, t.Input, t.CachedInput, t.CacheWrite, t.CacheWriteLong, t.Output, t.Reasoning)
}

// Derive makes another key from a key and some numbers.
func Derive(key uint64, numbers ...int64) uint64 {
	var room [8]int64
	all := append(room[:0], int64(key))
	return usage.NewKey("", "", append(all, numbers...)...)
}

// Has reports whether the set has a key that KeyInLog gave.
func (k *KeySet) Has(key uint64) bool {
	_, known := k.metInPass[key]
	return known
}
