package mockapi

import "strconv"

// Usage counts tokens as the API does: Input includes Cached and CacheWrite,
// and Output includes Reasoning.
type Usage struct {
	Input, Cached, CacheWrite, Output, Reasoning int64
}

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Cached + v.Cached, u.CacheWrite + v.CacheWrite, u.Output + v.Output, u.Reasoning + v.Reasoning}
}

// Total is input plus output.
func (u Usage) Total() int64 { return u.Input + u.Output }

// Uncached is the input that was neither read from the cache nor written to it.
func (u Usage) Uncached() int64 { return u.Input - u.Cached - u.CacheWrite }

func (u Usage) object() Object {
	return Object{
		"input_tokens":          u.Input,
		"input_tokens_details":  Object{"cached_tokens": u.Cached, "cache_write_tokens": u.CacheWrite},
		"output_tokens":         u.Output,
		"output_tokens_details": Object{"reasoning_tokens": u.Reasoning},
		"total_tokens":          u.Total(),
	}
}

// nextUsage grows a thread's input like a context window, most of it cached.
// No count is ever zero, so a dropped field shows in a total.
func (s *Server) nextUsage(request *Request, step step) Usage {
	between := func(low, high int64) int64 { return low + s.random.Int64N(high-low) }
	last, ok := s.lastUsage[request.Thread()]
	if _, same := step.options["same"]; same && ok {
		return last
	}
	if !ok {
		last = Usage{Input: between(8000, 12000)}
	}
	usage := Usage{Input: last.Total() + between(200, 2000), Output: between(100, 1200)}
	if input, err := strconv.ParseInt(step.options["in"], 10, 64); err == nil {
		usage.Input = input
	}
	usage.Cached = min(last.Input, usage.Input) * 3 / 4
	usage.CacheWrite = (usage.Input - usage.Cached) / 3
	usage.Reasoning = between(1, usage.Output)
	s.lastUsage[request.Thread()] = usage
	if request.Kind() == KindCompaction {
		delete(s.lastUsage, request.Thread())
	}
	return usage
}
