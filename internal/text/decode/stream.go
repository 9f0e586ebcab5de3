package decode

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// StreamState is the part of a Stream's saved state that every agent has.
type StreamState struct {
	Session *usage.Session `json:"session"`
}

// NewStreamState starts on a main session that is known only by its id.
func NewStreamState(agent, id string) StreamState {
	return StreamState{&usage.Session{Agent: agent, ID: id, Role: usage.RoleMain, Streamed: true}}
}

// Valid implements State.
func (s StreamState) Valid() bool { return s.Session != nil }

func (s StreamState) session() *usage.Session { return s.Session }

// Stream is all of a parser.Parser but Parse, for a stream that shows one
// session at a time. S is a struct that embeds StreamState.
type Stream[S interface {
	State
	session() *usage.Session
}] struct {
	Resumable[S]
	// Content asks for events of usage.KindContent.
	Content bool
	Scan    jsonscan.Scanner
	// Parse sets Emit, and At, which is the time that text is given.
	Emit parser.Emit
	At   time.Time
	text TextBuffer
}

// Send emits an event of the session. Keys are global, so that a stream counts once however often it was saved.
func (s *Stream[S]) Send(key uint64, e usage.Event) {
	e.Key = key
	e.Scope = usage.Global
	e.Session = s.Saved.session()
	s.Emit(&e)
}

// Whole, Chunk, Flush and Fail are those of the stream's TextBuffer.
func (s *Stream[S]) Whole(kind, text string) { s.text.Whole(kind, text, s.say) }
func (s *Stream[S]) Chunk(kind, text string) { s.text.Chunk(kind, text, s.say) }
func (s *Stream[S]) Flush(final bool)        { s.text.Flush(final, s.say) }
func (s *Stream[S]) Fail(text string)        { s.text.Fail(text, s.say) }

func (s *Stream[S]) say(content usage.Content) {
	if s.Content {
		s.Emit(&usage.Event{Kind: usage.KindContent, Time: s.At, Session: s.Saved.session(), Content: content})
	}
}

// End implements parser.Ender.
func (s *Stream[S]) End(emit parser.Emit) {
	s.Emit = emit
	s.Flush(false)
}
