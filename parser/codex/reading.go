package codex

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/usage"
)

// reading is the payload of a token_count: a status, which may or may not follow a request.
type reading struct {
	hasInfo     bool
	total, last counts
	window      int64
	// models holds the places that can name the model, the most trusted first.
	models [5][]byte
	// limitsText is nil without the key rate_limits.
	limitsText []byte
	limits     limits
}

// counts is a usage object.
type counts struct {
	usage.Tokens
	// stated is total_tokens, which after a context overflow is no longer the sum.
	stated  int64
	present bool
}

// read takes in a token_count. If recorded, the turn has a usage record, and the last request's size is skipped.
func (r *reading) read(rec *record, now time.Time, recorded bool) error {
	s := &rec.scan
	for key := range rec.payload {
		switch string(key) {
		case "info":
			r.readInfo(s, recorded)
		case "rate_limits":
			r.limitsText = r.limits.read(s, now)
		case "model":
			r.models[3] = s.Text()
		case "metadata":
			r.models[4] = s.Field("model")
		}
	}
	return s.End()
}

func (r *reading) readInfo(s *jsonscan.Scanner, recorded bool) {
	r.hasInfo = s.Peek() == '{'
	for key := range s.Fields {
		switch string(key) {
		case "total_token_usage":
			r.total.read(s)
		case "last_token_usage":
			if !recorded {
				r.last.read(s)
			}
		case "model_context_window":
			r.window = optionalCount(s)
		case "model":
			r.models[0] = s.Text()
		case "model_name":
			r.models[1] = s.Text()
		case "metadata":
			r.models[2] = s.Field("model")
		}
	}
}

func (c *counts) read(s *jsonscan.Scanner) {
	*c = counts{present: s.Peek() == '{'}
	for key := range s.Fields {
		switch string(key) {
		case "input_tokens":
			c.Input = s.Count()
		case "cached_input_tokens", "cache_read_input_tokens":
			c.CachedInput = max(c.CachedInput, s.Count())
		case "cache_write_input_tokens":
			c.CacheWrite = s.Count()
		case "output_tokens":
			c.Output = s.Count()
		case "reasoning_output_tokens":
			c.Reasoning = s.Count()
		case "total_tokens":
			c.stated = s.Count()
		}
	}
}

// optionalCount reads a number whose loss is no reason to lose its record.
func optionalCount(s *jsonscan.Scanner) int64 {
	if n, ok := s.IfNumber(); ok && n > 0 && n < 1e15 {
		return int64(n)
	}
	return 0
}

// RunningTotal returns the thread's total from a record that states one.
func RunningTotal(line []byte) (usage.Tokens, bool) {
	rec := record{text: line}
	var h head
	if h.read(&rec.scan, line) != nil || string(h.kind) != "event_msg" || string(h.subkind) != "token_count" {
		return usage.Tokens{}, false
	}
	var r reading
	if r.read(&rec, time.Time{}, false) != nil {
		return usage.Tokens{}, false
	}
	return r.total.Tokens, r.total.present
}
