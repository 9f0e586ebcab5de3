// Package gemini parses what Gemini CLI writes: its chat logs, as JSONL or as
// one JSON document, and the output of `gemini --output-format stream-json`.
// docs/agents.md has the rules.
package gemini

import (
	"path"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

const agent = "gemini"

type logParser struct {
	decode.Resumable[logState]
	// folder is the name of the log's folder, which for a subagent is its parent's id.
	folder string
	scan   jsonscan.Scanner
}

// logState is all that the parser remembers. It is saved as JSON in cursors.
type logState struct {
	Session *usage.Session `json:"session"`
	Began   time.Time      `json:"began,omitzero"`
	// TurnID is the id of the latest prompt.
	TurnID string `json:"turn_id,omitzero"`
}

// Valid implements decode.State.
func (s logState) Valid() bool { return s.Session != nil }

// logRecord is a header, a message, an operation, or a document: a header with all its messages.
type logRecord struct {
	session, kind []byte
	began         time.Time
	messages      []message
}

// NewLog returns a parser for the chat log at a path. The log does not name its project.
func NewLog(name, project, repo string) parser.Parser {
	name = strings.ReplaceAll(name, `\`, "/")
	id, _, _ := strings.Cut(path.Base(name), ".")
	p := &logParser{folder: path.Base(path.Dir(name))}
	p.Saved.Session = &usage.Session{Agent: agent, ID: label.Clean(id), Role: usage.RoleMain, Project: label.Clean(project), Repo: repo}
	return p
}

// DetectLog reports whether a record, or its head, is one of a chat log.
func DetectLog(record []byte) bool {
	var s jsonscan.Scanner
	s.Reset(record)
	for key := range s.Object {
		switch string(key) {
		case "projectHash", "$set", "$patch":
			return true
		case "type":
			return string(s.Text()) == "gemini"
		}
	}
	return false
}

func (p *logParser) NeedsAll(head []byte) bool {
	_, err := p.read(head)
	return err != nil
}

// read stops early at what cannot hold usage. That includes removals: what they drop was paid for.
func (p *logParser) read(record []byte) (r logRecord, err error) {
	s := &p.scan
	var own message
	s.Reset(record)
	for key := range s.Object {
		switch string(key) {
		case "sessionId":
			r.session = s.Text()
		case "kind":
			r.kind = s.Text()
		case "startTime":
			r.began = decode.Time(s.Text())
		case "messages":
			r.readMessages(s)
		case "$set":
			for key := range s.IfObject {
				if string(key) == "messages" {
					r.readMessages(s)
				}
			}
		case "$patch", "$rewindTo":
			return r, s.Err()
		default:
			own.read(s, key)
			if own.kind != nil && !own.isAnswer() && (!own.isUser() || own.hasContent) {
				r.add(own)
				return r, s.Err()
			}
		}
	}
	r.add(own)
	return r, s.End()
}

func (r *logRecord) readMessages(s *jsonscan.Scanner) {
	for range s.Items {
		var m message
		for key := range s.IfObject {
			m.read(s, key)
		}
		r.add(m)
	}
}

// add keeps answers and prompts.
func (r *logRecord) add(m message) {
	if m.isAnswer() || m.isUser() && !m.isResult {
		r.messages = append(r.messages, m)
	}
}

func (p *logParser) Parse(record []byte, emit parser.Emit) error {
	r, err := p.read(record)
	if err != nil {
		return err
	}
	if len(r.session) > 0 {
		p.header(&r)
		emit(&usage.Event{Kind: usage.KindSession, Time: p.Saved.Began, Session: p.Saved.Session})
	}
	for i := range r.messages {
		m := &r.messages[i]
		if m.isUser() {
			p.Saved.TurnID = label.Clean(m.id)
			continue
		}
		// --session-file copies another session's messages with their times.
		if m.at.IsZero() || !m.at.Before(p.Saved.Began) {
			m.report(p.Saved.Session, p.Saved.TurnID, emit)
		}
	}
	return nil
}

func (p *logParser) header(r *logRecord) {
	session := usage.Session{Agent: agent, ID: label.Clean(r.session), Role: usage.RoleMain, Project: p.Saved.Session.Project, Repo: p.Saved.Session.Repo}
	if string(r.kind) == "subagent" {
		session.Role = usage.RoleSubagent
		// A sync tool can add words to the folder's name.
		session.Parent = label.FirstUUID(p.folder)
		session.StreamedAs = session.Parent
	}
	if !r.began.IsZero() {
		session.Started = r.began.UnixMilli()
	}
	p.Saved.Session, p.Saved.Began = &session, r.began
}
