// Package streamtest has the checks that every parser of a live protocol must pass.
package streamtest

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// New makes the parser under test.
type New func(content bool) parser.Parser

// Events is what a parser emitted.
type Events []usage.Event

func (events *Events) Add(e *usage.Event) { *events = append(*events, *e) }

// Cases returns the recorded streams whose names have a prefix.
func Cases(t testing.TB, prefix string) (cases []corpus.Case) {
	for _, c := range corpus.Cases(t, "streams") {
		if strings.HasPrefix(c.Name, prefix) {
			cases = append(cases, c)
		}
	}
	if len(cases) == 0 {
		t.Fatalf("no recording is named %s...", prefix)
	}
	return cases
}

// Parse reads a whole stream, in which every line must be understood.
func Parse[T string | []byte](t testing.TB, p parser.Parser, stream T) (events Events) {
	t.Helper()
	for line := range strings.Lines(string(stream)) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if err := p.Parse([]byte(line), events.Add); err != nil {
			t.Errorf("%v in %.200s", err, line)
		}
	}
	end(p, events.Add)
	return events
}

// end ends a stream. A log has no end.
func end(p parser.Parser, emit parser.Emit) {
	if ender, ok := p.(parser.Ender); ok {
		ender.End(emit)
	}
}

// Of returns the events of a kind as a ledger books them: a global key once, with its growth.
func (events Events) Of(kind usage.Kind) (booked Events) {
	seen := map[uint64]usage.Tokens{}
	for _, e := range events {
		if e.Kind != kind {
			continue
		}
		if e.Scope == usage.Global && e.Key != 0 {
			before, again := seen[e.Key]
			e.Request.Tokens = e.Request.Tokens.Beyond(before)
			seen[e.Key] = before.Add(e.Request.Tokens)
			if again && e.Request.Tokens.Total() == 0 {
				continue
			}
		}
		booked = append(booked, e)
	}
	return booked
}

// Sum adds up the requests.
func (events Events) Sum() corpus.Counts {
	var sum usage.Tokens
	for _, e := range events.Of(usage.KindRequest) {
		sum = sum.Add(e.Request.Tokens)
	}
	return corpus.CountsOf(sum)
}

// Turns counts the turns by status, and Tools the calls by tool.
func (events Events) Turns() map[string]int {
	return count(events.Of(usage.KindTurn), func(e usage.Event) string { return string(e.Turn.Status) })
}

func (events Events) Tools() map[string]int {
	return count(events.Of(usage.KindToolCall), func(e usage.Event) string { return string(e.ToolCall.Tool) })
}

func count(events Events, by func(usage.Event) string) map[string]int {
	counts := map[string]int{}
	for _, e := range events {
		counts[by(e)]++
	}
	return counts
}

// Story is the content and the ends of turns, one line each.
func (events Events) Story() (lines []string) {
	for _, e := range events {
		switch {
		case e.Kind == usage.KindTurn:
			lines = append(lines, strings.TrimSpace("turn "+string(e.Turn.Status)+" "+e.Turn.Error))
		case e.Content.Final:
			lines = append(lines, "final: "+e.Content.Text)
		case e.Kind == usage.KindContent:
			lines = append(lines, e.Content.Type+": "+strings.TrimSpace(e.Content.Text))
		}
	}
	return lines
}

// Equal fails the test for a difference.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// CutAndRestart checks that a stream gives the same events when new parsers take
// over at seeded places, and that no state holds the recordings' content.
func CutAndRestart(t *testing.T, newParser New, stream []byte) {
	t.Helper()
	want := Parse(t, newParser(false), stream)
	for seed, odds := range []int{1, 3, 10} {
		random, p := rand.New(rand.NewPCG(uint64(seed), 7)), newParser(false) //nolint:gosec // A test's choice.
		var got Events
		for line := range bytes.Lines(stream) {
			_ = p.Parse(bytes.TrimSpace(line), got.Add) // The first reading reports errors.
			if random.IntN(odds) == 0 {
				p = restart(t, newParser, p, "All done", "echo hello", "/home/dev", "Look around")
			}
		}
		end(p, got.Add)
		Equal(t, "events after restarts", got, want)
	}
}

func restart(t *testing.T, newParser New, p parser.Parser, secrets ...string) parser.Parser {
	t.Helper()
	state, next := p.State(), newParser(false)
	if err := next.Restore(state); err != nil {
		t.Fatalf("%v in %s", err, state)
	}
	for _, secret := range secrets {
		if bytes.Contains(state, []byte(secret)) {
			t.Fatalf("the state holds %q", secret)
		}
	}
	return next
}

// Fuzz checks what must hold for any input. Its seeds are short runs of lines from the streams.
func Fuzz(f *testing.F, newParser New, streams ...[]byte) {
	for _, stream := range streams {
		lines := bytes.SplitAfter(stream, []byte("\n"))
		for i := 0; i < len(lines); i += 6 {
			f.Add(bytes.Join(lines[i:min(i+8, len(lines))], nil))
		}
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		p := newParser(true)
		_, live := p.(parser.Ender)
		emit := func(e *usage.Event) { checkEvent(t, e, live) }
		for line := range bytes.Lines(stream) {
			p.NeedsAll(line[:len(line)/2])
			err := p.Parse(line, emit)
			if err != nil && !errors.Is(err, parser.ErrMalformed) && !errors.Is(err, parser.ErrUnknown) && !errors.Is(err, parser.ErrTooDeep) {
				t.Errorf("an error of no known kind: %v", err)
			}
		}
		end(restart(t, newParser, p), emit)
		if p.Restore(stream) == nil {
			end(p, func(*usage.Event) {})
		}
	})
}

func checkEvent(t *testing.T, e *usage.Event, live bool) {
	s, r := e.Session, e.Request
	if s.Streamed != live || r.Tokens != r.Tokens.Clamp() || e.Kind == usage.KindRequest && r.Tokens.Total() == 0 && !r.Partial || e.Turn.Duration < 0 || e.ToolCall.Duration < 0 {
		t.Errorf("an unsound event: %+v", e)
	}
	for _, text := range []string{s.Agent, s.ID, s.Root, s.Parent, s.Project, s.Originator, s.Version, s.Repo, s.Branch, e.TurnID, r.Provider, r.Model, r.Tier, r.Effort, e.Turn.Error, e.ToolCall.Server, e.RateLimit.Limit, e.RateLimit.Plan} {
		if len(text) > 128 || !utf8.ValidString(text) {
			t.Errorf("an unsound label: %q", text)
		}
	}
}
