// Package codexexec parses the output of "codex exec --json", in the shape of
// Codex 0.39 and in the current one.
//
// The current shape names no model, and gives usage only at the end of a turn
// that succeeded, as the running total of the thread. So a thread is one
// aggregate request under a global key, which grows with each resumed run.
package codexexec

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Options configures a Parser.
type Options struct {
	// Content asks for events of usage.KindContent.
	Content bool
	// Describe tells what the stream does not about a thread that begins. It may be nil.
	Describe func(id string) Thread
}

// Thread is what only the command line and Codex's files can tell. Every field may be left out.
type Thread struct {
	Model, Tier, Effort   string
	Provider              string
	Project, Repo, Branch string
	// Guessed says that the command may have used another model than Model.
	Guessed bool `json:",omitzero"`
	// Parent is the thread that this one was forked from.
	Parent string
	// Total is the running total at some moment, and Spent what the thread itself
	// had used by then. They differ in a fork, whose total includes its parent's.
	Total, Spent usage.Tokens
	// SpentBy, if set, is a time before the run. Spent is then reported for that
	// time, so that the run's own usage stands apart from it.
	SpentBy time.Time `json:",omitzero"`
	// Run tells runs on one thread apart, should they print the same lines.
	Run int64
}

// Parser reads one run, or several one after the other. It implements
// parser.Parser and parser.Ender, and is not safe for concurrent use.
type Parser struct {
	options Options
	decode.Resumable[state]
	text decode.TextBuffer
	emit parser.Emit
}

// state is all that the parser remembers.
type state struct {
	Session *usage.Session `json:"session"`
	Thread  Thread         `json:"thread,omitzero"`
	InTurn  bool           `json:"in_turn,omitzero"`
	// Total is the last running total.
	Total usage.Tokens `json:"total,omitzero"`
	// Digest is a hash of the thread's lines so far, which have no ids that last beyond a run.
	Digest uint64 `json:"digest,omitzero"`
	// Failed says that the last line was an error, which turn.failed repeats.
	Failed bool `json:"failed,omitzero"`
	legacyState
}

// New returns a parser.
func New(options Options) *Parser {
	p := &Parser{options: options}
	p.Saved.Session = newSession("")
	return p
}

func newSession(id string) *usage.Session {
	return &usage.Session{Agent: "codex", ID: id, Role: usage.RoleMain, Originator: "codex_exec", Streamed: true}
}

// Detect reports whether a record, or its head, is one of an exec stream.
func Detect(record []byte) bool {
	switch decode.PeekText(record, "type") {
	case "thread.started", "turn.started", "turn.completed", "turn.failed", "item.started", "item.updated", "item.completed":
		return true
	case "":
		return isLegacy(record)
	}
	return false
}

// NeedsAll implements parser.Parser. An item's status follows its output.
func (p *Parser) NeedsAll(head []byte) bool { return !isLegacyNoise(head) }

// Parse implements parser.Parser.
func (p *Parser) Parse(record []byte, emit parser.Emit) error {
	p.emit = emit
	if decode.PeekText(record, "type") == "" {
		return p.legacy(record)
	}
	return p.current(record)
}

// End implements parser.Ender: an interrupted run just stops printing.
func (p *Parser) End(emit parser.Emit) {
	p.emit = emit
	p.interrupt()
}

func (p *Parser) interrupt() {
	p.text.Flush(false, p.say)
	p.endOpenTurn(usage.Interrupted)
}

// Valid implements decode.State.
func (s state) Valid() bool { return s.Session != nil }

// begin starts on a run.
func (p *Parser) begin(id string) {
	p.interrupt()
	var t Thread
	if p.options.Describe != nil {
		t = p.options.Describe(id)
	}
	for _, text := range []*string{&t.Model, &t.Tier, &t.Effort, &t.Provider, &t.Project, &t.Repo, &t.Branch, &t.Parent} {
		*text = label.Clean(*text)
	}
	next := state{Session: newSession(id), Thread: t, Digest: usage.NewKey("exec run", id, t.Run)}
	next.Session.Project, next.Session.Parent = t.Project, t.Parent
	next.Session.Repo, next.Session.Branch = t.Repo, t.Branch
	next.Session.Started, _ = label.UUIDMillis(id)
	if id != "" && id == p.Saved.Session.ID {
		next.Total, next.Digest = p.Saved.Total, p.Saved.Digest
		next.Thread.Total, next.Thread.Spent = p.Saved.Thread.Total, p.Saved.Thread.Spent
	}
	p.Saved = next
}

// send emits an event. With a thread's id its key is global, so that a stream
// counts once however often it was saved. Without one, two runs can be alike.
func (p *Parser) send(e usage.Event) {
	e.Session, e.Scope = p.Saved.Session, usage.Global
	if p.Saved.Session.ID == "" {
		e.Scope = usage.Numbered
	}
	p.emit(&e)
}

func (p *Parser) key(domain string) uint64 {
	return usage.NewKey(domain, p.Saved.Session.ID, int64(p.Saved.Digest)) //nolint:gosec // Only the bits matter.
}

func (p *Parser) say(content usage.Content) {
	if p.options.Content {
		p.send(usage.Event{Kind: usage.KindContent, Content: content})
	}
}

func (p *Parser) toolCall(call usage.ToolCall) {
	p.send(usage.Event{Kind: usage.KindToolCall, Key: p.key("exec call"), ToolCall: call})
}

func (p *Parser) endTurn(status usage.Status) {
	turn := usage.Turn{Model: p.Saved.Thread.Model, Fallback: p.Saved.Thread.Guessed, Status: status}
	if status == usage.Failed {
		turn.Error = "other" // The stream has a message, but no code.
	}
	p.Saved.InTurn = false
	p.send(usage.Event{Kind: usage.KindTurn, Key: p.key("exec turn"), Turn: turn})
}

func (p *Parser) request(key uint64, at time.Time, r usage.Request) {
	r.Model = p.Saved.Thread.Model
	r.Fallback = p.Saved.Thread.Guessed
	r.Provider = p.Saved.Thread.Provider
	r.Tier = p.Saved.Thread.Tier
	r.Effort = p.Saved.Thread.Effort
	r.Tokens = r.Tokens.Clamp()
	if r.Tokens.Total() > 0 {
		p.send(usage.Event{Kind: usage.KindRequest, Time: at, Key: key, Request: r})
	}
}

// counts is a usage object of either shape.
type counts struct {
	Input      decode.Count `json:"input_tokens"`
	Cached     decode.Count `json:"cached_input_tokens"`
	CacheWrite decode.Count `json:"cache_write_input_tokens"`
	Output     decode.Count `json:"output_tokens"`
	Reasoning  decode.Count `json:"reasoning_output_tokens"`
}

func (c *counts) tokens() usage.Tokens {
	return usage.Tokens{Input: int64(c.Input), CachedInput: int64(c.Cached), CacheWrite: int64(c.CacheWrite), Output: int64(c.Output), Reasoning: int64(c.Reasoning)}
}
