package codex

import (
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
)

// head is what classifies a record.
type head struct {
	stamp, kind, subkind []byte
	hasPayload           bool
	found                position
}

// position is where the fast path stopped: at the payload, or after its type. Otherwise it is zero.
type position struct {
	at        int
	inPayload bool
}

func (h *head) hasSubkind() bool {
	return string(h.kind) == "event_msg" || string(h.kind) == "response_item"
}

func (h *head) isRollout() bool {
	switch string(h.kind) {
	case "session_meta", "turn_context", "token_usage_record", "compacted":
		return true
	}
	return h.hasSubkind()
}

// read reads no more of a record than it takes to classify it.
func (h *head) read(s *jsonscan.Scanner, record []byte) error {
	if h.readAsWritten(record) {
		return nil
	}
	*h = head{}
	s.Reset(record)
	for key := range s.Object {
		switch string(key) {
		case "timestamp":
			if s.Peek() == '"' {
				h.stamp = s.Text()
			} else if !s.Null() {
				h.stamp = s.Raw()
			}
		case "type":
			h.kind = s.Text()
		case "payload":
			h.hasPayload = true
			last := h.kind != nil && h.stamp != nil
			if last && !h.hasSubkind() {
				return nil
			}
			for key := range s.IfObject {
				if string(key) == "type" {
					h.subkind = s.Text()
					if last {
						return s.Err()
					}
				}
			}
		}
	}
	if h.hasSubkind() && h.subkind == nil && s.Err() == nil {
		return errNoType
	}
	return s.End()
}

// readAsWritten is the fast path, for a record laid out just as Codex writes it.
func (h *head) readAsWritten(record []byte) (ok bool) {
	const (
		opening = `{"timestamp":"`
		stamped = len(opening + "2006-01-02T15:04:05.000Z")
	)
	if len(record) <= stamped || string(record[:len(opening)]) != opening || string(record[stamped-1:stamped+1]) != `Z"` {
		return false
	}
	h.stamp, h.hasPayload = record[len(opening):stamped], true
	rest := record[stamped+1:]
	if digits, ok := cut(rest, `,"ordinal":`); ok {
		for rest = digits; len(rest) > 0 && rest[0]-'0' <= 9; {
			rest = rest[1:]
		}
	}
	rest, ok = cut(rest, `,"type":"`)
	if !ok {
		return false
	}
	const typed = `","payload":{"type":"`
	switch {
	case hasPrefix(rest, "response_item"+typed):
		h.kind = rest[:len("response_item")]
	case hasPrefix(rest, "event_msg"+typed):
		h.kind = rest[:len("event_msg")]
	default:
		h.kind, rest, ok = word(rest)
		h.found = position{at: len(record) - len(rest) + len(`,"payload":`)}
		return ok && hasPrefix(rest, `,"payload":{`) && !h.hasSubkind()
	}
	h.subkind, rest, ok = word(rest[len(h.kind)+len(typed):])
	h.found = position{at: len(record) - len(rest), inPayload: true}
	return ok
}

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

func cut(b []byte, prefix string) ([]byte, bool) {
	if !hasPrefix(b, prefix) {
		return nil, false
	}
	return b[len(prefix):], true
}

// word returns the text before the next quote, if it has no escapes.
func word(b []byte) (text, rest []byte, ok bool) {
	end := jsonscan.PlainEnd(b, 0)
	if end < 0 || b[end] != '"' {
		return nil, nil, false
	}
	return b[:end], b[end+1:], true
}
