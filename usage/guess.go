package usage

// Merged returns the counts of a response that was logged twice: the larger of each, but for a guess.
// A proxy opens a response with its own guess of the input, and gives the true counts at the end.
func Merged(a, b *Request) Tokens {
	first, second := a.Tokens, b.Tokens
	if a.isGuessBeside(b) {
		first.Input = 0
	}
	if b.isGuessBeside(a) {
		second.Input = 0
	}
	return first.Add(second.Beyond(first))
}

// isGuessBeside reports whether r has only opening counts with no cache in them, and other has better ones.
func (r *Request) isGuessBeside(other *Request) bool {
	isBetter := other.Tokens.Input > 0 && (!other.Unfinished || other.usesCache())
	return r.Unfinished && !r.usesCache() && isBetter
}

func (r *Request) usesCache() bool { return r.Tokens.CachedInput+r.Tokens.CacheWrite > 0 }
