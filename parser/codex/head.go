package codex

import (
	"bytes"

	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
)

// head is what classifies a record.
type head struct {
	stamp, kind, subkind []byte
	hasPayload           bool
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

func hasPrefix(b []byte, prefix string) bool { return bytes.HasPrefix(b, []byte(prefix)) }

func cut(b []byte, prefix string) ([]byte, bool) { return bytes.CutPrefix(b, []byte(prefix)) }
