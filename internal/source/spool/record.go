package spool

import (
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// version is that of the records that are written. Version 1 had no usage.KindRun, and is still read.
const version = 2

type header struct {
	// Spool is the version of the format. It comes first, for Detect.
	Spool int
	// Unknown names the type of a line that was skipped. Such a record has no event.
	Unknown string `json:",omitzero"`
}

// record is one line. It stands alone, and has no place for content.
type record struct {
	header
	Time    time.Time
	Key     uint64      `json:",string"`
	Scope   usage.Scope `json:",omitzero"`
	Kind    usage.Kind
	Session usage.Session
	TurnID  string `json:",omitzero"`

	Request    usage.Request    `json:",omitzero"`
	Turn       usage.Turn       `json:",omitzero"`
	ToolCall   usage.ToolCall   `json:",omitzero"`
	Compaction usage.Compaction `json:",omitzero"`
	RateLimit  usage.RateLimit  `json:",omitzero"`
	Run        usage.Run        `json:",omitzero"`
}

func newRecord(e *usage.Event) *record {
	return &record{
		header: header{Spool: version}, Time: e.Time, Key: e.Key, Scope: e.Scope, Kind: e.Kind, Session: *e.Session, TurnID: e.TurnID,
		Request: e.Request, Turn: e.Turn, ToolCall: e.ToolCall, Compaction: e.Compaction, RateLimit: e.RateLimit, Run: e.Run,
	}
}

// isSound reports whether a record is of a kind that is kept, with tags that a user could have given.
func (r *record) isSound() bool {
	if r.Spool < 1 || r.Scope > usage.Global || r.Session.Agent == "" {
		return false
	}
	if r.Kind != usage.KindRun {
		return r.Kind < usage.KindContent
	}
	tags, err := label.ParseTags(strings.Split(string(r.Run.Tags), "\n"))
	return err == nil && tags == r.Run.Tags && r.Session.Streamed
}

// event trusts the file no more than any other log.
func (r *record) event() *usage.Event {
	s := &r.Session
	for _, text := range []*string{
		&s.Agent, &s.ID, &s.Root, &s.Parent, (*string)(&s.Role), &s.Project, &s.Originator, &s.Version, &s.StreamedAs,
		&s.Repo, &s.Branch, &s.Account, &r.TurnID, &r.Request.Provider, (*string)(&r.Request.Billing),
		&r.Request.Model, &r.Request.Tier, &r.Request.Effort, &r.Turn.Model, (*string)(&r.Turn.Status), &r.Turn.Error,
		(*string)(&r.ToolCall.Tool), &r.ToolCall.Server, (*string)(&r.ToolCall.Status),
		&r.Compaction.Model, &r.RateLimit.Limit, &r.RateLimit.Plan, &r.RateLimit.Name, &r.RateLimit.Reached, &r.Request.Region,
	} {
		*text = label.Clean(*text)
	}
	r.Request.Tokens = r.Request.Tokens.Clamp()
	return &usage.Event{
		Time: r.Time, Key: r.Key, Scope: r.Scope, Kind: r.Kind, Session: s, TurnID: r.TurnID,
		Request: r.Request, Turn: r.Turn, ToolCall: r.ToolCall, Compaction: r.Compaction, RateLimit: r.RateLimit, Run: r.Run,
	}
}
