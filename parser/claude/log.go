// Package claude parses what Claude Code writes: its session logs, and the
// output of `claude -p --output-format stream-json`. docs/agents.md has the rules.
package claude

import (
	"fmt"
	"path"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

const agent = "claude"

// logParser reads the log of a session, of a subagent, or of a session's compactions.
type logParser struct {
	decode.Resumable[logState]
	// name stands in for a session id that the log does not give.
	name string
	// path has the folder that is named after the session's project.
	path string
	// region and delegate are caches of the last ones.
	region   string
	delegate *usage.Session

	// These belong to the record being parsed.
	scan  jsonscan.Scanner
	line  line
	at    time.Time
	emit  parser.Emit
	event usage.Event
	// context is that of the request which the record reports.
	context  usage.Context
	contexts contextReader
}

// logState is all that the parser remembers. It is saved as JSON in cursors.
type logState struct {
	Session *usage.Session `json:"session,omitzero"`
	// Origin is the hash of the ids for which Session was made.
	Origin uint64 `json:"origin,omitzero"`
	// Began is the first time in the file. PastCopies is set by the first message that is not older.
	Began      time.Time `json:"began,omitzero"`
	PastCopies bool      `json:"past_copies,omitzero"`
	// Branched is set by a copy that /branch marked. Began is then the original's.
	Branched bool `json:"branched,omitzero"`
	// Main is the hash of the latest session's id, and Started is when that session began.
	Main    uint64 `json:"main,omitzero"`
	Started int64  `json:"started,omitzero"`
	// TurnID is the latest prompt's id, else its number among the session's Turns.
	TurnID   string       `json:"turn_id,omitzero"`
	Turns    int          `json:"turns,omitzero"`
	Provider string       `json:"provider,omitzero"`
	Model    string       `json:"model,omitzero"`
	Effort   string       `json:"effort,omitzero"`
	Response response     `json:"response,omitzero"`
	Turn     turn         `json:"turn,omitzero"`
	Calls    []openCall   `json:"calls,omitzero"`
	Context  contextState `json:"context"`
}

// Valid implements decode.State.
func (s logState) Valid() bool {
	return s.Session != nil || s.Turn.Key == 0 && !s.Response.Request.Partial
}

// next returns the event to fill in. It is always the same one, which saves allocating each.
func (p *logParser) next(kind usage.Kind, key uint64, at time.Time) *usage.Event {
	p.event = usage.Event{Kind: kind, Time: at, Key: key, Scope: usage.Global, Session: p.Saved.Session}
	if kind != usage.KindSession {
		p.event.TurnID = p.Saved.TurnID
	}
	return &p.event
}

// NewLog returns a parser for the session log with the given name or path. history may be nil.
func NewLog(name string, options transcript.Options, history History) parser.Parser {
	name = strings.ReplaceAll(name, `\`, "/")
	id := label.FirstUUID(name)
	if id == "" {
		id, _, _ = strings.Cut(path.Base(name), ".")
	}
	p := &logParser{name: label.Clean(id), path: "/" + name}
	p.contexts = contextReader{contextState: &p.Saved.Context, options: options, history: history, line: &p.line}
	return p
}

// DetectLog reports whether a record, or its head, is one of a session log.
func DetectLog(record []byte) bool {
	var s jsonscan.Scanner
	var hasType, hasSession bool
	s.Reset(record)
	for key := range s.Object {
		switch string(key) {
		case "parentUuid", "isSidechain", "leafUuid":
			return true
		case "type":
			hasType = true
		case "sessionId":
			hasSession = true
		}
	}
	return hasType && hasSession
}

func (p *logParser) NeedsAll(head []byte) bool {
	return p.line.read(&p.scan, head, p.Saved.Began.IsZero(), p.Saved.Calls) != nil
}

func (p *logParser) Parse(record []byte, emit parser.Emit) error {
	l := &p.line
	if err := l.read(&p.scan, record, p.Saved.Began.IsZero(), p.Saved.Calls); err != nil {
		return err
	}
	p.emit, p.at = emit, p.timeOf(l.stamp)
	// A tool's start is written at once, and so can stand ahead of the older lines that led to it.
	if p.Saved.Began.IsZero() && string(l.kind) != "call-started" {
		p.Saved.Began = p.at
	}
	if string(l.kind) == routeKind {
		label.Set(&p.Saved.Provider, l.provider)
	}
	if string(l.kind) == progressKind {
		p.progress()
		return nil
	}
	p.context = p.contexts.read(record)
	empty := !l.hasMessage && !l.isModelCall && l.subkind == nil
	// A tool's result is not read as far as its ids. Before any session it is a copy, or closes no call.
	stray := p.Saved.Session == nil && len(l.results) > 0 && len(l.session) == 0
	if empty || stray || l.kind != nil && !l.matters() || p.isCopy() {
		return nil
	}
	p.identify()
	p.followBranch()
	switch {
	case l.isModelCall:
		p.modelCall()
	case string(l.kind) == "user":
		p.user()
	case string(l.kind) == "system":
		p.system()
	case l.hasMessage:
		p.assistant()
	}
	if p.at.IsZero() && len(l.stamp) > 0 && l.tokens.Total() > 0 {
		return fmt.Errorf("%w: its timestamp is not RFC 3339, so it counts at the time of the file", parser.ErrMalformed)
	}
	return nil
}

// timeOf is decode.Time, but quicker for times that share their hour.
func (p *logParser) timeOf(stamp []byte) time.Time {
	if len(stamp) == 0 {
		return time.Time{}
	}
	if t, ok := jsonscan.ParseTime(stamp); ok && decode.Plausible(t) {
		return t
	}
	return time.Time{}
}

// isCopy reports whether a fork took the line over from another session.
// /branch marks its copies; those of --fork-session show only by their age.
func (p *logParser) isCopy() bool {
	if p.line.forked {
		p.Saved.Branched = true
		return true
	}
	if !p.Saved.PastCopies && !p.at.IsZero() {
		p.Saved.PastCopies = !p.at.Before(p.Saved.Began)
		return !p.Saved.PastCopies
	}
	return false
}

// identify follows the line's ids, since old releases put several sessions into one file.
func (p *logParser) identify() {
	o := &p.line.origin
	if p.Saved.Session != nil && len(o.session) == 0 {
		return
	}
	// Compaction is the session's own work, though it is filed like a subagent's.
	delegated := o.sidechain && !o.isCompaction()
	main := usage.NewKey("", o.session)
	hash := main
	if delegated {
		hash ^= usage.NewKey("agent", o.agent)
	}
	if p.Saved.Session != nil && hash == p.Saved.Origin {
		return
	}
	p.finishResponse()
	if main != p.Saved.Main {
		p.begin(main)
	}
	session := &usage.Session{
		Agent: agent, ID: p.name, Role: usage.RoleMain,
		Originator: label.Clean(o.entrypoint), Version: label.Clean(o.version),
		Branch: label.Clean(o.branch), Started: p.Saved.Started,
	}
	session.Project, session.Repo = p.Locate("", p.startFolder(string(o.dir)))
	label.Set(&session.ID, o.session)
	if delegated {
		session = subagentOf(session, o.agent)
	}
	p.Saved.Session, p.Saved.Origin = session, hash
	p.emit(p.next(usage.KindSession, 0, p.at))
}

// begin notes when the line's session began. The file of its compactions cannot tell.
func (p *logParser) begin(main uint64) {
	began := p.Saved.Began
	if p.Saved.Branched || p.Saved.Session != nil {
		began = p.at
	}
	p.Saved.Main, p.Saved.Turns = main, 0
	p.Saved.Started = 0
	if !began.IsZero() && !p.line.isCompaction() {
		p.Saved.Started = began.UnixMilli()
	}
}

// followBranch is needed because each line names the branch of its own moment.
func (p *logParser) followBranch() {
	branch := p.Saved.Session.Branch
	label.Set(&branch, p.line.branch)
	if branch != p.Saved.Session.Branch {
		session := *p.Saved.Session
		session.Branch = branch
		p.Saved.Session = &session
	}
}

// startFolder returns the folder in which the session was started. A line's cwd follows the
// shell into subfolders; the log's folder is the start, with dashes for all punctuation.
func (p *logParser) startFolder(cwd string) string {
	cwd = strings.ReplaceAll(cwd, `\`, "/")
	cwd, _, _ = strings.Cut(cwd, "/.claude/worktrees/")
	dash := func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '-'
	}
	const longestPath = 4096
	for dir := cwd; dir != "" && len(dir) < longestPath; dir = dir[:max(strings.LastIndexByte(dir, '/'), 0)] {
		if strings.Contains(p.path, "/"+strings.Map(dash, dir)+"/") {
			return dir
		}
	}
	return cwd
}
