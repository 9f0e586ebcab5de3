// Package pi parses the session logs of the Pi coding agent. docs/agents.md has the rules.
package pi

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Parser reads one session's log.
type Parser struct{ decode.Resumable[state] }

type state struct {
	Session *usage.Session `json:"session"`
	// CopiedUntil is when a fork began, in Unix milliseconds. Entries up to then are its parent's.
	CopiedUntil int64  `json:"copied_until,omitzero"`
	TurnID      string `json:"turn_id,omitzero"`
	// Model, Provider and Effort are the latest ones, since a compaction names none.
	Model    string `json:"model,omitzero"`
	Provider string `json:"provider,omitzero"`
	Effort   string `json:"effort,omitzero"`
}

// Valid implements decode.State.
func (s state) Valid() bool { return s.Session != nil }

// entry is one line. Its embedded call is filled in a compaction, a branch summary or a usage entry.
type entry struct {
	call
	Type          string
	ID            decode.Label
	Timestamp     decode.Timestamp
	Cwd           string
	ParentSession string
	ModelID       decode.Label
	Message       message
}

// call is whatever can carry the usage of a request.
type call struct {
	Model, Provider, ThinkingLevel decode.Label
	StopReason                     string
	Usage                          struct {
		Input, Output, CacheRead, CacheWrite, CacheWrite1h, Reasoning decode.Count
	}
}

type message struct {
	call
	Role      string
	Timestamp decode.Timestamp
	// Details has the whole conversation of each subagent that a tool ran.
	Details struct {
		Results []struct{ Messages []message }
	}
}

// New returns a parser for the log with a name.
func New(name string) *Parser {
	p := &Parser{}
	p.Saved.Session = &usage.Session{Agent: "pi", ID: idIn(name), Role: usage.RoleMain}
	return p
}

func idIn(file string) string { return label.FirstUUID(path.Base(strings.ReplaceAll(file, `\`, "/"))) }

// Detect reports whether a record is the header of a session.
func Detect(record []byte) bool {
	return decode.PeekText(record, "type") == "session" && decode.Peek(record, "cwd") != nil
}

// Parse implements parser.Parser.
func (p *Parser) Parse(record []byte, emit parser.Emit) error {
	if _, err := decode.TypeOf(record); err != nil {
		return err
	}
	var e entry
	if err := decode.Decode(record, &e); err != nil {
		return err
	}
	switch {
	case e.Type == "session":
		p.begin(&e, emit)
	case e.Message.Role == "user":
		p.Saved.TurnID = string(e.ID)
	case e.Message.Role == "assistant":
		p.remember(e.Message.Model, &e.Message.call)
	case e.Type == "model_change", e.Type == "thinking_level_change":
		p.remember(e.ModelID, &e.call)
	}
	if at := e.Timestamp.Millis(); at != 0 && at <= p.Saved.CopiedUntil {
		return nil
	}
	// An id has only eight digits, so the time is a part of the key.
	event := usage.Event{Time: e.Timestamp.Time, Session: p.Saved.Session, TurnID: p.Saved.TurnID}
	event.Key = usage.NewKey("pi entry", string(e.ID), e.Timestamp.Millis())
	if e.Type != "message" {
		p.count(event, &e.call, emit)
	} else if !p.countSubagents(event, string(e.ID), &e.Message, emit) {
		p.count(event, &e.Message.call, emit)
	}
	return nil
}

func (p *Parser) begin(header *entry, emit parser.Emit) {
	session := &usage.Session{Agent: "pi", ID: string(header.ID), Role: usage.RoleMain, Started: header.Timestamp.Millis()}
	session.Project, session.Repo = p.Locate("", header.Cwd)
	p.Saved = state{Session: session}
	if header.ParentSession != "" {
		session.Parent = idIn(header.ParentSession)
		p.Saved.CopiedUntil = session.Started
	}
	emit(&usage.Event{Kind: usage.KindSession, Time: header.Timestamp.Time, Session: session})
}

func (p *Parser) remember(model decode.Label, c *call) {
	model.Update(&p.Saved.Model)
	c.Provider.Update(&p.Saved.Provider)
	c.ThinkingLevel.Update(&p.Saved.Effort)
}

// countSubagents reports whether a tool's result holds any response of a subagent. The result's own usage would repeat those.
func (p *Parser) countSubagents(result usage.Event, id string, m *message, emit parser.Emit) (found bool) {
	for i, child := range m.Details.Results {
		childID := fmt.Sprintf("%s-%s-%d", p.Saved.Session.ID, id, i)
		event := result
		event.Session = decode.Subagent(p.Saved.Session, childID)
		for j := range child.Messages {
			answer := &child.Messages[j]
			event.Key = usage.NewKey("pi subagent", childID, int64(result.Key), int64(j))
			event.Time = cmp.Or(answer.Timestamp.Time, result.Time)
			if !p.countSubagents(event, fmt.Sprintf("%s-%d-%d", id, i, j), answer, emit) {
				p.count(event, &answer.call, emit)
			}
			found = found || answer.Role == "assistant"
		}
	}
	return found
}

func (p *Parser) count(event usage.Event, c *call, emit parser.Emit) {
	u := &c.Usage
	event.Request = usage.Request{
		Model:    cmp.Or(string(c.Model), p.Saved.Model),
		Provider: cmp.Or(string(c.Provider), p.Saved.Provider),
		Effort:   cmp.Or(string(c.ThinkingLevel), p.Saved.Effort),
		// A response that broke off keeps the API's opening counts.
		Unfinished: c.StopReason == "aborted" || c.StopReason == "error",
		Tokens: usage.Tokens{
			Input: int64(u.Input + u.CacheRead + u.CacheWrite), CachedInput: int64(u.CacheRead),
			CacheWrite: int64(u.CacheWrite), CacheWriteLong: int64(u.CacheWrite1h),
			Output: int64(u.Output), Reasoning: int64(u.Reasoning),
		},
	}
	decode.EmitRequest(emit, event)
}
