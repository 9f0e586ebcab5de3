// Package copilot parses the event logs of GitHub Copilot CLI. docs/agents.md has the rules.
package copilot

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Agent is the agent's name.
const Agent = "copilot"

// remembered is how many requests can lie between two events of one request.
const remembered = 16

// InDatabase reports whether Copilot's database has requests of a session within a span of time.
type InDatabase func(session string, from, to time.Time) (bool, error)

// Parser reads one session's events.jsonl.
type Parser struct {
	decode.Resumable[state]
	inDatabase InDatabase
}

type state struct {
	Session  *usage.Session `json:"session"`
	TurnID   string         `json:"turn_id,omitzero"`
	Provider string         `json:"provider,omitzero"`
	// Counted has the hashes of the latest requests' ids.
	Counted []uint64 `json:"counted,omitzero"`
	// HasRecords says that the log has had a usage record, if only as a fork's copy.
	HasRecords bool `json:"has_records,omitzero"`
	// Totals are those of the last shutdown, by model, and ShutDown is its time.
	ShutDown time.Time        `json:"shut_down,omitzero"`
	Totals   map[string]total `json:"totals,omitzero"`
}

// Valid implements decode.State.
func (s state) Valid() bool { return s.Session != nil }

type event struct {
	ID, AgentID decode.Label
	Timestamp   decode.Timestamp
	Data        struct {
		SessionID, CopilotVersion decode.Label
		StartTime                 decode.Timestamp
		Context                   struct {
			Cwd                string
			Repository, Branch decode.Label
		}
		Usage, CompactionTokensUsed call
		RequestID, ReasoningEffort  decode.Label
		ModelCall                   struct{ Model decode.Label }
		ResponseUsage               chatUsage
		ModelMetrics                map[string]modelMetrics
		EventsFileSizeBytes         *float64
	}
}

// New returns a parser for the log with a name.
func New(name string, inDatabase InDatabase) *Parser {
	p := &Parser{inDatabase: inDatabase}
	p.Saved.Session = &usage.Session{Agent: Agent, ID: label.FirstUUID(name), Role: usage.RoleMain}
	return p
}

// Detect reports whether a record is the first of a session.
func Detect(record []byte) bool { return decode.PeekText(record, "type") == "session.start" }

// Parse implements parser.Parser.
func (p *Parser) Parse(record []byte, emit parser.Emit) error {
	kind, err := decode.TypeOf(record)
	handle := p.handlerOf(kind)
	if handle == nil {
		return err
	}
	var e event
	if err := decode.Decode(record, &e); err != nil {
		return err
	}
	p.Saved.HasRecords = p.Saved.HasRecords || kind == "session.usage_record"
	// A fork copies its parent's events with their times.
	if at := e.Timestamp.Millis(); at != 0 && at < p.Saved.Session.Started {
		return nil
	}
	handle(&e, emit)
	return nil
}

func (p *Parser) handlerOf(kind string) func(*event, parser.Emit) {
	switch kind {
	case "session.start":
		return p.start
	case "session.resume":
		return p.resume
	case "user.message":
		return p.prompt
	case "session.usage_record":
		return p.usageRecord
	case "session.compaction_complete":
		return p.compaction
	case "model.model_call_success":
		return p.sideCall
	case "session.shutdown":
		return p.shutdown
	}
	return nil
}

func (p *Parser) start(e *event, emit parser.Emit) {
	d := &e.Data
	session := &usage.Session{
		Agent: Agent, ID: string(d.SessionID), Role: usage.RoleMain,
		Started: d.StartTime.Millis(), Version: string(d.CopilotVersion), Branch: string(d.Context.Branch),
	}
	session.Project, session.Repo = p.Locate(RemoteOf(string(d.Context.Repository)), d.Context.Cwd)
	p.Saved = state{Session: session}
	emit(&usage.Event{Kind: usage.KindSession, Time: e.Timestamp.Time, Session: session})
}

// RemoteOf makes a remote URL of the owner/name that Copilot logs.
func RemoteOf(repository string) string {
	if repository == "" || strings.Contains(repository, ":") {
		return repository
	}
	return "host:" + repository
}

// resume forgets the provider, since the new process may use another.
func (p *Parser) resume(*event, parser.Emit) { p.Saved.Provider = "" }

func (p *Parser) prompt(e *event, _ parser.Emit) {
	if e.AgentID == "" {
		p.Saved.TurnID = string(e.ID)
	}
}

func (p *Parser) usageRecord(e *event, emit parser.Emit) {
	u := &e.Data.Usage
	p.Saved.Provider = "github-copilot"
	if u.IsByok {
		p.Saved.Provider = string(cmp.Or(u.ModelProvider, u.ProviderType))
	}
	// Two records are two requests, even if a gateway gave them one id.
	p.remember(u.ProviderCallID)
	p.count(e, u.request(), emit)
}

func (p *Parser) compaction(e *event, emit parser.Emit) {
	if p.remember(e.Data.RequestID) {
		p.count(e, e.Data.CompactionTokensUsed.request(), emit)
	}
}

// sideCall counts a request outside the conversation: a compaction, or /ask.
func (p *Parser) sideCall(e *event, emit parser.Emit) {
	d := &e.Data
	if p.remember(d.RequestID) {
		p.count(e, usage.Request{Model: string(d.ModelCall.Model), Effort: string(d.ReasoningEffort), Tokens: d.ResponseUsage.tokens()}, emit)
	}
}

// remember reports whether a request's id is new.
func (p *Parser) remember(id decode.Label) (isNew bool) {
	hash, counted := usage.NewKey("copilot id", string(id)), p.Saved.Counted
	if id != "" && slices.Contains(counted, hash) {
		return false
	}
	p.Saved.Counted = append(counted[max(len(counted)+1-remembered, 0):], hash)
	return true
}

func (p *Parser) count(e *event, request usage.Request, emit parser.Emit) {
	request.Provider = p.Saved.Provider
	event := Request(p.Saved.Session, string(e.AgentID), e.Timestamp.Time, request)
	event.TurnID = p.Saved.TurnID
	decode.EmitRequest(emit, event)
}

// Request returns the event of a request by a session, or by one of its subagents. The log and the
// database share no id, so the key is made of the counts: a request that is in both counts once.
func Request(session *usage.Session, subagentID string, at time.Time, request usage.Request) usage.Event {
	if subagentID != "" {
		session = decode.Subagent(session, subagentID)
	}
	t := request.Tokens
	key := usage.NewKey("copilot request", session.ID, t.Input, t.CachedInput, t.Output)
	return usage.Event{Kind: usage.KindRequest, Time: at, Key: key, Scope: usage.Numbered, Session: session, Request: request}
}
