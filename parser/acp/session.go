package acp

import (
	"cmp"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/usage"
)

type session struct {
	Session *usage.Session `json:"session"`
	Model   string         `json:"model,omitzero"`
	Tier    string         `json:"tier,omitzero"`
	Effort  string         `json:"effort,omitzero"`
	// Used and Window describe the context.
	Used   int64 `json:"used,omitzero"`
	Window int64 `json:"window,omitzero"`
	// Turn is the number of the prompt at work, or 0 if the start of the session was not seen.
	Turn int `json:"turn,omitzero"`
	// Replaying holds while session/load sends the history again.
	Replaying bool `json:"replaying,omitzero"`
	// Digest is a hash of the session's updates so far: prompts have no ids.
	Digest uint64              `json:"digest,omitzero"`
	Prompt promptState         `json:"prompt,omitzero"`
	Calls  decode.Recent[call] `json:"calls,omitzero"`

	text      decode.TextBuffer
	messageID string
}

func (p *Parser) find(id decode.Label) *session {
	return p.Saved.Sessions.Find(func(s *session) bool { return s.Session.ID == string(id) })
}

func (p *Parser) session(id decode.Label) *session {
	s := p.find(id)
	if s == nil {
		s = &session{Session: &usage.Session{
			Agent: cmp.Or(p.Saved.Agent, unnamedAgent), ID: string(id), Role: usage.RoleMain, Originator: p.Saved.Client, Streamed: true,
		}}
	}
	p.Saved.Sessions.Use(s)
	return s
}

// sessionOf returns the session of a request, or the likeliest one if the request was not seen.
func (p *Parser) sessionOf(asked *request) *session {
	if asked != nil {
		return p.session(asked.Session)
	}
	if s := p.Saved.Sessions.Find(func(s *session) bool { return s.Prompt.Running }); s != nil {
		return s
	}
	if n := len(p.Saved.Sessions); n > 0 {
		return p.Saved.Sessions[n-1]
	}
	return p.session("")
}

func (s *session) key(domain string, numbers ...int64) uint64 {
	return usage.NewKey(domain, s.Session.ID, append(numbers, int64(s.Digest))...) //nolint:gosec // Only the bits matter.
}

type sessionSettings struct {
	Models        struct{ CurrentModelID decode.Label }
	ConfigOptions []struct {
		ID, ConfigID, Category string
		CurrentValue           decode.Label
	}
}

func (given *sessionSettings) applyTo(s *session) {
	s.setModel(given.Models.CurrentModelID)
	for _, option := range given.ConfigOptions {
		switch id := cmp.Or(option.ID, option.ConfigID); {
		case option.Category == "model", id == "model":
			s.setModel(option.CurrentValue)
		case option.Category == "thought_level":
			option.CurrentValue.Update(&s.Effort)
		case id == "fast-mode" && option.CurrentValue == "on":
			s.Tier = "priority"
		case id == "fast-mode":
			s.Tier = ""
		}
	}
}

// setModel also takes an id with the effort in brackets, as Codex's adapter writes it.
func (s *session) setModel(id decode.Label) {
	model, effort, _ := strings.Cut(string(id), "[")
	decode.Label(model).Update(&s.Model)
	if s.Session.Agent == "codex" {
		decode.Label(strings.TrimSuffix(effort, "]")).Update(&s.Effort)
	}
}
