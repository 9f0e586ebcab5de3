package audit

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/usage"
)

// object is a JSON object whose keys are not taken for granted: finding those
// that nobody expects is the point.
type object map[string][]byte

// asObject returns nil for anything but a well-formed object.
func asObject(raw []byte) object {
	var s jsonscan.Scanner
	s.Reset(raw)
	if s.Peek() != '{' {
		return nil
	}
	o := object{}
	for key := range s.Fields {
		name := string(key)
		o[name] = s.Raw()
	}
	if s.End() != nil {
		return nil
	}
	return o
}

func (o object) object(key string) object { return asObject(o[key]) }

func (o object) text(key string) string {
	if o[key] == nil {
		return ""
	}
	var s jsonscan.Scanner
	s.Reset(o[key])
	return string(s.Text())
}

func (o object) count(key string) (int64, bool) {
	raw := bytes.Trim(o[key], `" `)
	if len(raw) == 0 || raw[0] > '9' {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(raw), 64)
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

// eachStray finds the objects below o that hold two or more counts of tokens, in no known place.
func eachStray(o object, path string, depth int, found func(path string)) {
	n := 0
	for name, raw := range o {
		if !bytes.Contains(raw, []byte("okens")) {
			if _, ok := o.count(name); ok && strings.HasSuffix(strings.ToLower(name), "tokens") {
				n++
			}
		} else if below := path + "." + name; depth > 0 && !isKnownPlace(below) {
			eachStray(asObject(raw), below, depth-1, found)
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
