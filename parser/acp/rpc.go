package acp

import (
	"cmp"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

type params struct {
	SessionID, ModelID decode.Label
	Cwd                string
	ClientInfo, Info   struct{ Name decode.Label }
	Update             update
}

type result struct {
	ProtocolVersion float64
	AgentInfo, Info struct{ Name decode.Label }
	SessionID       decode.Label
	sessionSettings
	promptResult
}

// request is what must be remembered of a client's request until its result.
type request struct {
	ID      decode.ID    `json:"id"`
	Method  string       `json:"method"`
	Session decode.Label `json:"session,omitzero"`
	Project string       `json:"project,omitzero"`
	Model   decode.Label `json:"model,omitzero"`
}

func (p *Parser) requested(m *message) {
	given := &m.Params
	switch area, _, _ := strings.Cut(m.Method, "/"); {
	case m.Method == "initialize":
		p.endProcess()
		p.Saved = state{Client: string(cmp.Or(given.ClientInfo.Name, given.Info.Name)), Duplex: true}
		return
	case m.Method == "session/request_permission", area == "fs", area == "terminal", area == "elicitation":
		if p.Saved.Duplex {
			p.Saved.Owed.Use(new(m.ID))
		}
		return
	case area != "session":
		return
	case replays(m.Method):
		p.session(given.SessionID).Replaying = true
	case m.Method == "session/prompt":
		s := p.session(given.SessionID)
		s.Replaying, s.Prompt.Running = false, true
	}
	p.Saved.Duplex = true
	p.Saved.Asked.Use(&request{ID: m.ID, Method: label.Clean(m.Method), Session: given.SessionID, Project: label.Project("", given.Cwd), Model: given.ModelID})
}

func (p *Parser) answered(m *message) {
	r := &m.Result
	// A prompt stays open while the agent waits for the client.
	if owed := p.Saved.Owed.Find(func(id *decode.ID) bool { return *id == m.ID }); owed != nil && r.StopReason == "" && r.SessionID == "" {
		p.Saved.Owed.Remove(owed)
		return
	}
	asked := p.Saved.Asked.Find(func(r *request) bool { return r.ID == m.ID })
	p.Saved.Asked.Remove(asked)
	switch {
	case r.ProtocolVersion > 0:
		p.endProcess()
		p.Saved.Agent = agentName(string(cmp.Or(r.AgentInfo.Name, r.Info.Name)))
	case r.StopReason != "":
		p.promptAnswered(p.sessionOf(asked), &r.promptResult)
	case m.Error != nil:
		p.refused(asked, m.Error)
	case asked != nil || !p.Saved.Duplex:
		p.sessionAnswered(asked, r)
	}
}

func (p *Parser) refused(asked *request, f *failure) {
	if asked == nil && p.Saved.Duplex || asked != nil && asked.Method != "session/prompt" {
		return
	}
	// An error ends a prompt if one was running, or if it carries one of Codex's error codes.
	if s := p.sessionOf(asked); s.Prompt.Running || f.code() != "" {
		p.endPrompt(s, p.failed(s, f))
	}
}

// sessionAnswered reads the result of opening a session, or of changing its settings.
func (p *Parser) sessionAnswered(asked *request, r *result) {
	var s *session
	switch {
	case r.SessionID != "":
		s = p.session(r.SessionID)
		if !s.Replaying && (asked == nil || asked.Method == "session/new") {
			s.Turn = max(s.Turn, 1)
		}
	case asked != nil && asked.Session != "", asked == nil && len(p.Saved.Sessions) > 0:
		s = p.sessionOf(asked)
	default:
		return
	}
	if asked != nil {
		s.setModel(asked.Model)
		described := *s.Session
		described.Project = cmp.Or(asked.Project, described.Project)
		s.Session = &described
	}
	r.applyTo(s)
	if opened := r.SessionID != "" || s.Replaying && (asked == nil || replays(asked.Method)); opened {
		s.Replaying = false
		p.send(s, usage.Event{Kind: usage.KindSession})
	}
}

// replays reports whether a request can have the session's history sent again before its result.
func replays(method string) bool { return method == "session/load" || method == "session/resume" }

// agentName is the name under which the agent's logs are read, so that the two can be matched.
func agentName(given string) string {
	for _, known := range []string{"codex", "gemini", "claude", "opencode"} {
		if strings.Contains(strings.ToLower(given), known) {
			return known
		}
	}
	return cmp.Or(given, unnamedAgent)
}

// unnamedAgent is assumed for an agent that gives no name, or whose greeting was not captured.
const unnamedAgent = "codex"
