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
func (r *reading) read(rec *record, cache *limitsCache, now time.Time, recorded bool) error {
	s := &rec.scan
	for key := range rec.payload {
		switch string(key) {
		case "info":
			r.readInfo(s, recorded)
		case "rate_limits":
			r.limitsText = cache.read(s, now, &r.limits)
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
	var n [len(infoAsWritten)]int64
	if s.CountsAsWritten(infoAsWritten[:], n[:]) {
		r.total.set(n[:6])
		if !recorded {
			r.last.set(n[6:12])
		}
		r.window = n[12]
		return
	}
	for key := range s.Fields {
		switch string(key) {
		case "total_token_usage":
			r.total.read(s)
		case "last_token_usage":
			if recorded {
				skipCounts(s)
			} else {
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

// countsAsWritten is how Codex writes a usage object.
var countsAsWritten = [...]jsonscan.CountField{
	{Prefix: `{"input_tokens":`},
	{Prefix: `,"cached_input_tokens":`},
	{Prefix: `,"cache_write_input_tokens":`, Optional: true},
	{Prefix: `,"output_tokens":`},
	{Prefix: `,"reasoning_output_tokens":`},
	{Prefix: `,"total_tokens":`},
}

// infoAsWritten is how Codex writes the two usage objects of a reading.
var infoAsWritten = [...]jsonscan.CountField{
	{Prefix: `{"total_token_usage":{"input_tokens":`},
	countsAsWritten[1], countsAsWritten[2], countsAsWritten[3], countsAsWritten[4], countsAsWritten[5],
	{Prefix: `},"last_token_usage":{"input_tokens":`},
	countsAsWritten[1], countsAsWritten[2], countsAsWritten[3], countsAsWritten[4], countsAsWritten[5],
	{Prefix: `},"model_context_window":`},
}

// set takes the numbers of countsAsWritten.
func (c *counts) set(n []int64) {
	c.Tokens = usage.Tokens{Input: n[0], CachedInput: n[1], CacheWrite: n[2], Output: n[3], Reasoning: n[4]}
	c.stated = n[5]
	c.present = true
}

func (c *counts) read(s *jsonscan.Scanner) {
	*c = counts{present: s.Peek() == '{'}
	var n [len(countsAsWritten)]int64
	if s.CountsAsWritten(countsAsWritten[:], n[:]) {
		c.set(n[:])
		return
	}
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

// skipCounts is Skip, but quicker for a usage object.
func skipCounts(s *jsonscan.Scanner) {
	if !s.SkipNumbers() {
		s.Skip()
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
	if r.read(&rec, &limitsCache{}, time.Time{}, false) != nil {
		return usage.Tokens{}, false
	}
	return r.total.Tokens, r.total.present
}
