package count

import (
	"slices"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// A subagent's request is logged with 1 output token. Its parent's log has the final 500, and so does a stream.
func TestTotalsAreTheSameInAnyOrderWithOrWithoutAPreview(t *testing.T) {
	subagent := &usage.Session{Agent: "claude", ID: "sub", Root: "main"}
	streamed := &usage.Session{Agent: "claude", ID: "sub", Streamed: true}
	event := func(kind usage.Kind, session *usage.Session, key uint64, output int64) usage.Event {
		return usage.Event{
			Kind: kind, Time: time.Unix(1, 0), Key: key, Scope: usage.Global, Session: session,
			Request: usage.Request{Tokens: usage.Tokens{Input: 100, Output: output}, Unfinished: output == 1},
		}
	}
	logs := []usage.Event{
		event(usage.KindRequest, subagent, 1, 1),
		event(usage.KindFinalCount, subagent, 2, 500),
		event(usage.KindRequest, streamed, 3, 500),
	}
	home := &Home{}
	files := []File{{source.Log{Name: "a"}, home}, {source.Log{Name: "b"}, home}, {source.Log{Name: "c"}, home}}
	for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		read := func(i int, sink source.Sink) { sink.Event(&logs[order[i]]) }
		for _, preview := range []bool{true, false} {
			var outputs []int64
			scan := NewScan(Settings{Prices: pricing.Default()}, files, func(e *Entry) { outputs = append(outputs, e.Request.Tokens.Output) })
			if preview {
				scan.Count(files, read)
			} else {
				for i, f := range files {
					read(i, scan.Begin(f, f.Modified))
				}
				scan.Finish()
			}
			want := []int64{500}
			if !preview && slices.Index(order, 0) < slices.Index(order, 1) {
				want = []int64{1, 499}
			}
			if !slices.Equal(outputs, want) {
				t.Errorf("order %v, preview %t: entries with outputs %v, want %v", order, preview, outputs, want)
			}
		}
	}
}
