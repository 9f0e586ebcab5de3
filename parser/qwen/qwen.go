// Package qwen parses the chat logs of Qwen Code. docs/agents.md has the rules.
package qwen

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// remembered is how many responses can lie between one's event and its assistant record.
const remembered = 16

// Parser reads one chat's log.
type Parser struct{ decode.Resumable[state] }

type state struct {
	Session  *usage.Session `json:"session,omitzero"`
	TurnID   string         `json:"turn_id,omitzero"`
	Provider string         `json:"provider,omitzero"`
	// Counted has the input and output counts of the latest events.
	Counted [][2]int64 `json:"counted,omitzero"`
}

// Valid implements decode.State.
func (state) Valid() bool { return true }

type record struct {
	UUID, SessionID, Version, GitBranch, Model decode.Label
	Type, Subtype, Cwd                         string
	Timestamp                                  decode.Timestamp
	IsSidechain                                bool
	ForkedFrom                                 *struct{ SessionID decode.Label }
	SystemPayload                              struct{ UIEvent event }
	UsageMetadata                              struct {
		PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount, TotalTokenCount decode.Count
	}
}

type event struct {
	Name         string       `json:"event.name"`
	Model        decode.Label `json:"model"`
	AuthType     decode.Label `json:"auth_type"`
	SubagentID   decode.Label `json:"subagent_id"`
	SubagentName decode.Label `json:"subagent_name"`
	Input        decode.Count `json:"input_token_count"`
	Cached       decode.Count `json:"cached_content_token_count"`
	Output       decode.Count `json:"output_token_count"`
	Thoughts     decode.Count `json:"thoughts_token_count"`
	Total        decode.Count `json:"total_token_count"`
}

// Detect reports whether a record is Qwen Code's. Claude Code's have the same keys, but no parts in a message.
func Detect(record []byte) bool {
	if !bytes.HasPrefix(record, []byte(`{"uuid"`)) {
		return false
	}
	return decode.Peek(record, "message", "parts") != nil || decode.Peek(record, "systemPayload") != nil
}

// Parse implements parser.Parser.
func (p *Parser) Parse(line []byte, emit parser.Emit) error {
	if _, err := decode.TypeOf(line); err != nil {
		return err
	}
	var r record
	if err := decode.Decode(line, &r); err != nil {
		return err
	}
	// The requests in a subagent's own file are in its parent's too.
	if r.IsSidechain {
		return nil
	}
	p.followSession(&r, emit)
	if r.ForkedFrom != nil {
		return nil
	}
	request := usage.Event{
		Time: r.Timestamp.Time, Key: usage.NewKey("qwen record", string(r.UUID), r.Timestamp.Millis()),
		Session: p.Saved.Session, TurnID: p.Saved.TurnID,
	}
	switch {
	case r.Type == "user" && r.Subtype == "":
		p.Saved.TurnID = string(r.UUID)
	case r.SystemPayload.UIEvent.Name == "qwen-code.api_response":
		p.response(request, &r.SystemPayload.UIEvent, emit)
	case r.Type == "assistant":
		p.answer(request, &r, emit)
	}
	return nil
}

// followSession is needed because each record names the session and the branch of its own moment.
func (p *Parser) followSession(r *record, emit parser.Emit) {
	known := p.Saved.Session
	if known != nil && (r.SessionID == "" || known.ID == string(r.SessionID)) {
		if r.GitBranch != "" && known.Branch != string(r.GitBranch) {
			p.Saved.Session = new(*known)
			p.Saved.Session.Branch = string(r.GitBranch)
		}
		return
	}
	session := &usage.Session{Agent: "qwen", ID: string(r.SessionID), Role: usage.RoleMain, Version: string(r.Version), Branch: string(r.GitBranch)}
	session.Project, session.Repo = p.Locate("", r.Cwd)
	if r.ForkedFrom != nil {
		session.Parent = string(r.ForkedFrom.SessionID)
	}
	p.Saved.Session = session
	emit(&usage.Event{Kind: usage.KindSession, Time: r.Timestamp.Time, Session: session})
}

func (p *Parser) response(request usage.Event, e *event, emit parser.Emit) {
	tokens := tokensOf(e.Input, e.Cached, e.Output, e.Thoughts, e.Total)
	request.Request = usage.Request{Model: string(e.Model), Provider: string(e.AuthType), Tokens: tokens}
	if subagent := cmp.Or(e.SubagentID, e.SubagentName); subagent != "" {
		// The name is the user's or the model's own text.
		top := p.Saved.Session
		request.Session = decode.Subagent(top, "agent-"+label.Hash(top.ID+string(subagent), 8))
	} else {
		e.AuthType.Update(&p.Saved.Provider)
		counted := p.Saved.Counted
		p.Saved.Counted = append(counted[max(len(counted)+1-remembered, 0):], [2]int64{tokens.Input, tokens.Output})
	}
	decode.EmitRequest(emit, request)
}

// answer counts an assistant record that no event came before. Its response was interrupted.
func (p *Parser) answer(request usage.Event, r *record, emit parser.Emit) {
	u := &r.UsageMetadata
	tokens := tokensOf(u.PromptTokenCount, u.CachedContentTokenCount, u.CandidatesTokenCount, u.ThoughtsTokenCount, u.TotalTokenCount)
	if !slices.Contains(p.Saved.Counted, [2]int64{tokens.Input, tokens.Output}) {
		request.Request = usage.Request{Model: string(r.Model), Provider: p.Saved.Provider, Tokens: tokens, Unfinished: true}
		decode.EmitRequest(emit, request)
	}
}

// tokensOf takes the output from the total, since the output count has the thoughts in it for some APIs only.
func tokensOf(input, cached, output, thoughts, total decode.Count) usage.Tokens {
	return usage.Tokens{Input: int64(input), CachedInput: int64(cached), Output: int64(max(total-input, output)), Reasoning: int64(thoughts)}
}
