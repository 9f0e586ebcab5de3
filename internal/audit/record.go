package audit

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/usage"
)

// object is a JSON object whose keys are not taken for granted: finding those
// that nobody expects is the point.
type object map[string]json.RawMessage

func asObject(raw []byte) object {
	var o object
	if len(raw) == 0 || raw[0] != '{' || json.Unmarshal(raw, &o) != nil {
		return nil
	}
	return o
}

func (o object) object(key string) object { return asObject(o[key]) }

func (o object) text(key string) string {
	var s string
	_ = json.Unmarshal(o[key], &s) // Anything else is no text.
	return s
}

func (o object) count(key string) (int64, bool) {
	var n json.Number
	if json.Unmarshal(o[key], &n) != nil {
		return 0, false
	}
	f, err := n.Float64()
	return int64(min(max(f, -1), 1e15)), err == nil
}

const headLength = 200

// matters reports whether a line is worth decoding. One that is not laid out as Codex writes it always is.
func matters(line []byte) bool {
	_, after, ok := bytes.Cut(line[:min(len(line), headLength)], []byte(`,"type":"`))
	if !ok || !bytes.HasPrefix(line, []byte(`{"timestamp":"`)) {
		return true
	}
	return !slices.ContainsFunc([]string{
		`response_item"`, `compacted"`, `event_msg","payload":{"type":"item_completed"`,
	}, func(bulky string) bool { return bytes.HasPrefix(after, []byte(bulky)) })
}

// counts is a usage object.
type counts struct {
	usage.Tokens
	// missing and unknown are the fields that should be there, and should not.
	missing, unknown []string
	negative         bool
}

func readCounts(o object) counts {
	var c counts
	read := func(needed bool, names ...string) int64 {
		for _, name := range names {
			if n, ok := o.count(name); ok {
				c.negative = c.negative || n < 0
				return n
			}
		}
		if needed {
			c.missing = append(c.missing, names[0])
		}
		return 0
	}
	c.Input, c.Output = read(true, "input_tokens"), read(true, "output_tokens")
	if len(c.missing) > 0 {
		// Codex's own sum still says how much there was.
		c.Input = max(c.Input, read(false, "total_tokens")-c.Output)
	}
	c.CachedInput = read(true, "cached_input_tokens", "cache_read_input_tokens")
	c.Reasoning = read(true, "reasoning_output_tokens")
	for name := range o {
		switch name {
		case "input_tokens", "cached_input_tokens", "cache_read_input_tokens", "cache_write_input_tokens",
			"output_tokens", "reasoning_output_tokens", "total_tokens":
		default:
			if n, _ := o.count(name); n > 0 || o.object(name) != nil {
				c.unknown = append(c.unknown, name)
			}
		}
	}
	return c
}

// eachUsage finds the objects below o that hold two or more counts of tokens.
func eachUsage(o object, path string, depth int, found func(path string)) {
	n := 0
	for name, raw := range o {
		if !bytes.Contains(raw, []byte("okens")) {
			if _, ok := o.count(name); ok && strings.HasSuffix(strings.ToLower(name), "tokens") {
				n++
			}
		} else if depth > 0 {
			eachUsage(asObject(raw), path+"."+name, depth-1, found)
		}
	}
	if n >= 2 {
		found(path)
	}
}

// isKnownPlace reports whether the counting rules know what usage at a path means.
func isKnownPlace(path string) bool {
	switch path {
	case "token_count.info.total_token_usage", "token_count.info.last_token_usage",
		"token_usage_record.usage", "token_usage_record.turn_token_usage", "token_usage_record.thread_token_usage":
		return true
	}
	// These repeat a request that is recorded elsewhere.
	return strings.HasPrefix(path, "raw_response_completed.")
}
