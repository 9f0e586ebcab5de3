// Package cline parses the message files of Cline CLI. docs/agents.md has the rules.
package cline

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Parser reads a file of messages, which is one record.
type Parser struct {
	decode.Resumable[state]
	readManifest func() []byte
}

// state is empty, since the file is read from its start each time.
type state struct{}

// Valid implements decode.State.
func (state) Valid() bool { return true }

type document struct {
	SessionID decode.Label
	Origin    struct{ ParentThreadID, Version, Source decode.Label }
	Messages  []message
}

type message struct {
	ID        decode.Label
	Role      string
	TS        decode.Timestamp
	Content   []struct{ Type string }
	ModelInfo struct{ ID, Provider decode.Label }
	Metrics   struct{ InputTokens, OutputTokens, CacheReadTokens, CacheWriteTokens decode.Count }
}

// manifest describes the top session. Its totals are not read: a fork inherits them.
type manifest struct {
	SessionID decode.Label `json:"session_id"`
	Cwd       string
	Metadata  struct {
		Git  struct{ Branch decode.Label }
		Fork struct {
			ForkedFromSessionID decode.Label
			ForkedAt            decode.Timestamp
		}
	}
}

// New returns a parser. readManifest returns the session's own JSON file.
func New(readManifest func() []byte) *Parser { return &Parser{readManifest: readManifest} }

// Detect reports whether a record is a file of messages.
func Detect(record []byte) bool {
	return decode.Peek(record, "updated_at") != nil && decode.Peek(record, "origin", "sessionId") != nil
}

// Parse implements parser.Parser.
func (p *Parser) Parse(record []byte, emit parser.Emit) error {
	var d document
	if err := decode.Decode(record, &d); err != nil {
		return err
	}
	if d.Messages == nil {
		return fmt.Errorf("%w: there is no list of messages", parser.ErrMalformed)
	}
	session := p.sessionOf(&d)
	emit(&usage.Event{Kind: usage.KindSession, Time: decode.UnixMilli(float64(session.Started)), Session: session})
	var turnID string
	for i := range d.Messages {
		m := &d.Messages[i]
		if m.Role == "user" && (len(m.Content) == 0 || m.Content[0].Type != "tool_result") {
			turnID = string(m.ID)
		}
		// A fork copies messages with their times.
		if at := m.TS.Millis(); at == 0 || at >= session.Started {
			key := usage.NewKey("cline message", string(m.ID), at)
			decode.EmitRequest(emit, usage.Event{Time: m.TS.Time, Key: key, Session: session, TurnID: turnID, Request: m.request()})
		}
	}
	return nil
}

func (p *Parser) sessionOf(d *document) *usage.Session {
	var m manifest
	_ = decode.Decode(p.readManifest(), &m) // The counts do not depend on it.
	top := string(cmp.Or(m.SessionID, d.Origin.ParentThreadID, d.SessionID))
	session := &usage.Session{
		Agent: "cline", ID: top, Role: usage.RoleMain, Parent: string(m.Metadata.Fork.ForkedFromSessionID),
		Started: cmp.Or(m.Metadata.Fork.ForkedAt.Millis(), startOf(top)),
		Branch:  string(m.Metadata.Git.Branch), Version: string(d.Origin.Version), Originator: string(d.Origin.Source),
	}
	session.Project, session.Repo = p.Locate("", m.Cwd)
	if d.Origin.ParentThreadID != "" && string(d.SessionID) != top {
		return decode.Subagent(session, string(d.SessionID))
	}
	return session
}

// startOf returns the Unix milliseconds with which a session's id begins, or 0.
func startOf(id string) int64 {
	digits, _, _ := strings.Cut(id, "_")
	millis, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || decode.UnixMilli(float64(millis)).IsZero() {
		return 0
	}
	return millis
}

// request is always Unfinished: Cline takes the reasoning out of the output, and stores nothing that tells how much it was.
func (m *message) request() usage.Request {
	c := &m.Metrics
	return usage.Request{
		Model: string(m.ModelInfo.ID), Provider: string(m.ModelInfo.Provider), Unfinished: true,
		Tokens: usage.Tokens{Input: int64(c.InputTokens), CachedInput: int64(c.CacheReadTokens), CacheWrite: int64(c.CacheWriteTokens), Output: int64(c.OutputTokens)},
	}
}
