// Package synth makes up homes of Codex and of Claude Code whose true totals are known, for
// benchmarks, tests and the demo. The same options give the same bytes.
//
// Write, WriteHuge and WriteClaude follow the shape of real homes: their records and sizes, their escapes and
// their bytes beyond ASCII. The other threads have few records and short texts. Half of those have the legacy
// layout of Codex 0.144, and half the paginated one of 0.177.
package synth

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

// Options describe a home. The zero value is one thread in the 180 days before 20 December 2026.
type Options struct {
	// Bytes is the size to reach. The last thread or turn goes a little past it.
	Bytes int64
	Seed  uint64
	// Threads start within Days days before End. The last ones can run past End.
	Days int
	End  time.Time
	// Observe, if set, is told of every request.
	Observe func(Request)
}

// Request is one made-up request.
type Request struct {
	Time time.Time
	// Root is the session itself, or the one that spawned it.
	Session, Root, Project string
	// Model is empty when the log names none.
	Model, Tier string
	Tokens      usage.Tokens
}

// Truth is what was written.
type Truth struct {
	Files, Bytes                            int64
	Requests, Turns, ToolCalls, Compactions int64
	Tokens                                  usage.Tokens
}

// Add returns the sum of t and u.
func (t Truth) Add(u Truth) Truth {
	return Truth{
		Files: t.Files + u.Files, Bytes: t.Bytes + u.Bytes,
		Requests: t.Requests + u.Requests, Turns: t.Turns + u.Turns,
		ToolCalls: t.ToolCalls + u.ToolCalls, Compactions: t.Compactions + u.Compactions,
		Tokens: t.Tokens.Add(u.Tokens),
	}
}

// Write fills home with threads of all sizes.
func Write(home string, o Options) (Truth, error) {
	g := newGenerator(o)
	texts := g.newTexts()
	var truth Truth
	for truth.Files == 0 || truth.Bytes < o.Bytes {
		t := g.fullThread(texts, g.anyStart())
		for range min(200, 1+g.logNormal(2.5, 1.05)) {
			t.turn()
			if err := t.flushIfLarge(home); err != nil {
				return truth, err
			}
		}
		if err := t.flush(home); err != nil {
			return truth, err
		}
		truth = truth.Add(t.Truth)
	}
	return truth, nil
}

// WriteTiny fills home with threads of one request and about 3 kB. It ignores o.Bytes.
func WriteTiny(home string, files int, o Options) (Truth, error) {
	g := newGenerator(o)
	var truth Truth
	for range files {
		start := g.anyStart()
		t := g.thread(g.typicalSetup(), start)
		t.turn(1)
		if err := t.flush(home); err != nil {
			return truth, err
		}
		truth = truth.Add(t.Truth)
	}
	return truth, nil
}

// WriteHuge puts all of o.Bytes into one thread, which starts o.Days before o.End.
func WriteHuge(home string, o Options) (Truth, error) {
	g := newGenerator(o)
	texts := g.newTexts()
	t := g.fullThread(texts, g.end.Add(-g.span))
	for t.Truth.Bytes < o.Bytes {
		t.turn()
		if err := t.flushIfLarge(home); err != nil {
			return t.Truth, err
		}
	}
	return t.Truth, t.flush(home)
}

// NewThread returns a thread to be written turn by turn. Its text is short, and
// its layout is paginated for odd seeds.
func NewThread(seed uint64, start time.Time) *Thread {
	g := newGenerator(Options{Seed: seed})
	s := g.typicalSetup()
	s.paginated = seed%2 == 1
	return g.thread(s, start)
}

// Turn returns the lines of one more turn, after the session_meta if it is the
// first. Truth then includes them.
func (t *Thread) Turn(requests int) []byte {
	t.turn(requests)
	lines := t.pending
	t.pending = nil
	return lines
}

// AppendTurn writes one more turn to the thread's file under home.
func (t *Thread) AppendTurn(home string, requests int) error {
	t.turn(requests)
	return t.flush(home)
}

func (t *Thread) flushIfLarge(home string) error {
	if len(t.pending) < 4<<20 {
		return nil
	}
	return t.flush(home)
}

func (t *Thread) flush(home string) error {
	path := filepath.Join(home, t.Path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(t.pending)
	t.pending = t.pending[:0]
	return cmp.Or(err, file.Close())
}
