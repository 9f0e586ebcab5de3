package decode

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Timestamp is an RFC 3339 text or a number of Unix milliseconds. Any other value is zero.
type Timestamp struct{ time.Time }

func (t *Timestamp) UnmarshalJSON(text []byte) error {
	var s jsonscan.Scanner
	s.Reset(text)
	if s.Peek() == '"' {
		t.Time = Time(s.Text())
	} else {
		t.Time = ScanUnixMilli(&s)
	}
	return nil
}

// Millis is the time in Unix milliseconds, or 0 if it is not known.
func (t Timestamp) Millis() int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Subagent returns the session of a subagent of a top session.
func Subagent(top *usage.Session, id string) *usage.Session {
	child := *top
	child.ID = label.Clean(id)
	child.Role = usage.RoleSubagent
	child.Parent = top.ID
	child.Root = top.ID
	return &child
}

// EmitRequest sends an event as a request, unless it has no tokens.
func EmitRequest(emit parser.Emit, e usage.Event) {
	e.Kind = usage.KindRequest
	e.Request.Tokens = e.Request.Tokens.Clamp()
	if e.Request.Tokens.Total() > 0 {
		emit(&e)
	}
}

// TypeOf returns the text under a record's key "type". A record without one must at least be a JSON object.
func TypeOf(record []byte) (string, error) {
	if name := PeekText(record, "type"); name != "" {
		return name, nil
	}
	if err := Decode(record, &struct{}{}); err != nil {
		return "", err
	}
	return "", Unknown("record", "")
}
