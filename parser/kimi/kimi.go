// Package kimi parses the wire logs of Kimi Code. docs/agents.md has the rules.
package kimi

import (
	"cmp"
	"path"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

const (
	mainAgent = "main"
	// maxAliases bounds the saved state.
	maxAliases = 64
)

// Parser reads the log of one agent of a session.
type Parser struct {
	decode.Resumable[state]
	sessionID, agentID string
	readState          func() []byte
}

type state struct {
	Session *usage.Session `json:"session,omitzero"`
	// CopiedUntil is when a fork began, in Unix milliseconds. Records up to then are its parent's.
	CopiedUntil int64  `json:"copied_until,omitzero"`
	TurnID      string `json:"turn_id,omitzero"`
	Effort      string `json:"effort,omitzero"`
	// Models has what each of the user's aliases last stood for. Alias is that of the latest request.
	Models map[string]model `json:"models,omitzero"`
	Alias  string           `json:"alias,omitzero"`
	// Waiting is a request under a new alias. The end of its step will name the model.
	Waiting *request `json:"waiting,omitzero"`
	// StepCounted says that the present step has had its usage record.
	StepCounted bool `json:"step_counted,omitzero"`
}

// Valid implements decode.State.
func (s state) Valid() bool { return s.Session != nil || s.Waiting == nil }

type model struct {
	Model    decode.Label `json:"model"`
	Provider decode.Label `json:"provider"`
}

type request struct {
	Millis int64  `json:"millis"`
	Counts counts `json:"counts"`
}

type counts struct {
	InputOther, InputCacheRead, InputCacheCreation, Output decode.Count
}

type record struct {
	Time                            decode.Timestamp
	Model, PromptID, ThinkingEffort decode.Label
	Usage                           counts
	UsageScope                      string
	EnvironmentDisclosure           struct{ Cwd string }
	Event                           struct {
		model
		Type, FinishReason string
		Usage              counts
	}
}

// New returns a parser for the log at SESSION/agents/AGENT/wire.jsonl. readState returns the session's state.json.
func New(name string, readState func() []byte) *Parser {
	folder := path.Dir(strings.ReplaceAll(name, `\`, "/"))
	p := &Parser{agentID: mainAgent, readState: readState}
	if agents := path.Dir(folder); path.Base(agents) == "agents" {
		p.agentID = path.Base(folder)
		p.sessionID = label.Clean(path.Base(path.Dir(agents)))
	}
	return p
}

// Detect reports whether a record is the first of a wire log.
func Detect(record []byte) bool {
	return decode.PeekText(record, "type") == "metadata" && decode.Peek(record, "protocol_version") != nil
}

// Parse implements parser.Parser.
func (p *Parser) Parse(line []byte, emit parser.Emit) error {
	kind, err := decode.TypeOf(line)
	switch kind {
	case "profile.bind", "turn.prompt", "turn.ended", "usage.record", "context.append_loop_event", "forked":
	default:
		return err
	}
	var r record
	if err := decode.Decode(line, &r); err != nil {
		return err
	}
	if p.Saved.Session == nil {
		p.begin(&r, emit)
	}
	switch {
	case kind == "usage.record":
		p.usageRecord(&r, emit)
	case kind == "forked":
		p.forked(&r, emit)
	case r.Event.Type == "step.begin":
		p.Saved.StepCounted = false
	case r.Event.Type == "step.end":
		p.endStep(&r, emit)
	case kind != "context.append_loop_event":
		p.flush(emit)
		r.PromptID.Update(&p.Saved.TurnID)
		r.ThinkingEffort.Update(&p.Saved.Effort)
	}
	return nil
}

func (p *Parser) begin(first *record, emit parser.Emit) {
	var about struct {
		Cwd        string
		CreatedAt  decode.Timestamp
		ForkedFrom decode.Label
	}
	_ = decode.Decode(p.readState(), &about) // Without it, a fork's copies are known by their keys.
	session := &usage.Session{Agent: "kimi", ID: p.sessionID, Role: usage.RoleMain, Parent: string(about.ForkedFrom)}
	session.Started = cmp.Or(about.CreatedAt.Millis(), first.Time.Millis())
	session.Project, session.Repo = p.Locate("", cmp.Or(about.Cwd, first.EnvironmentDisclosure.Cwd))
	if about.ForkedFrom != "" {
		p.Saved.CopiedUntil = session.Started
	}
	if p.agentID != mainAgent {
		session = decode.Subagent(session, p.sessionID+"-"+p.agentID)
	}
	p.Saved.Session = session
	emit(&usage.Event{Kind: usage.KindSession, Time: first.Time.Time, Session: session})
}

// forked dates a fork whose state.json was not there yet. Its copies then count for the original, which began first.
func (p *Parser) forked(r *record, emit parser.Emit) {
	p.flush(emit)
	session := *p.Saved.Session
	session.Started = max(session.Started, r.Time.Millis())
	p.Saved.Session = &session
	emit(&usage.Event{Kind: usage.KindSession, Time: r.Time.Time, Session: &session})
}

// usageRecord counts a record of any scope. One that is not a turn's is a compaction, and no step ends after it.
func (p *Parser) usageRecord(r *record, emit parser.Emit) {
	p.flush(emit)
	p.Saved.Alias = string(r.Model)
	p.Saved.Waiting = &request{r.Time.Millis(), r.Usage}
	p.Saved.StepCounted = p.Saved.StepCounted || r.UsageScope == "turn"
	if _, known := p.Saved.Models[p.Saved.Alias]; known || r.UsageScope != "turn" {
		p.flush(emit)
	}
}

func (p *Parser) endStep(r *record, emit parser.Emit) {
	step := &r.Event
	if p.Saved.StepCounted && step.Model != "" {
		if p.Saved.Models == nil || len(p.Saved.Models) >= maxAliases {
			p.Saved.Models = map[string]model{}
		}
		p.Saved.Models[p.Saved.Alias] = step.model
	}
	p.flush(emit)
	// An interrupted response has no usage record.
	if step.FinishReason == "interrupted" && !p.Saved.StepCounted {
		p.count(request{r.Time.Millis(), step.Usage}, step.model, true, emit)
	}
	p.Saved.StepCounted = false
}

// flush counts the waiting request, under its alias if nothing has named the model.
func (p *Parser) flush(emit parser.Emit) {
	if r := p.Saved.Waiting; r != nil {
		p.Saved.Waiting = nil
		p.count(*r, cmp.Or(p.Saved.Models[p.Saved.Alias], model{Model: decode.Label(p.Saved.Alias)}), false, emit)
	}
}

func (p *Parser) count(r request, m model, unfinished bool, emit parser.Emit) {
	if r.Millis != 0 && r.Millis <= p.Saved.CopiedUntil {
		return
	}
	c := r.Counts
	tokens := usage.Tokens{
		Input: int64(c.InputOther + c.InputCacheRead + c.InputCacheCreation), CachedInput: int64(c.InputCacheRead),
		CacheWrite: int64(c.InputCacheCreation), Output: int64(c.Output),
	}
	// Records have no id. A fork copies them unchanged, so the key is global.
	decode.EmitRequest(emit, usage.Event{
		Time: decode.UnixMilli(float64(r.Millis)), Session: p.Saved.Session, TurnID: p.Saved.TurnID,
		Key: usage.NewKey("kimi usage", p.agentID, r.Millis, tokens.Input, tokens.CachedInput, tokens.Output), Scope: usage.Global,
		Request: usage.Request{Model: string(m.Model), Provider: string(m.Provider), Effort: p.Saved.Effort, Tokens: tokens, Unfinished: unfinished},
	})
}
