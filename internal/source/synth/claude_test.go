package synth_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/internal/testutil/streamtest"
	"github.com/codex-exporter/codex-exporter/parser/claude"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

// claudeLogs returns the logs of a made-up home, by path.
func claudeLogs(t testing.TB, size int64) (map[string][]byte, synth.Truth) {
	t.Helper()
	home, logs := t.TempDir(), map[string][]byte{}
	truth, err := synth.WriteClaude(home, synth.Options{Bytes: size, Seed: 3})
	err = errors.Join(err, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			logs[path], err = os.ReadFile(path)
		}
		return err
	}))
	if err != nil {
		t.Fatal(err)
	}
	return logs, truth
}

func TestClaudeTruthIsWhatTheFilesHold(t *testing.T) {
	logs, truth := claudeLogs(t, 16<<20)
	var (
		found  synth.Truth
		events streamtest.Events
	)
	for path, data := range logs {
		found = found.Add(synth.Truth{Files: 1, Bytes: int64(len(data))})
		events = append(events, streamtest.Parse(t, claude.NewLog(path, transcript.Options{}, nil), data)...)
	}
	requests := map[uint64]bool{}
	for _, e := range events.Of(usage.KindRequest) {
		requests[e.Key], found.Tokens = true, found.Tokens.Add(e.Request.Tokens)
	}
	found.Requests, found.Turns = int64(len(requests)), int64(len(events.Of(usage.KindTurn)))
	found.ToolCalls, found.Compactions = int64(len(events.Of(usage.KindToolCall))), int64(len(events.Of(usage.KindCompaction)))
	streamtest.Equal(t, "the files", found, truth)
}

func BenchmarkClaudeParser(b *testing.B) {
	logs, truth := claudeLogs(b, 32<<20)
	b.SetBytes(truth.Bytes)
	b.ReportAllocs()
	for b.Loop() {
		for path, data := range logs {
			p := claude.NewLog(path, transcript.Options{}, nil)
			for line := range bytes.Lines(data) {
				if err := p.Parse(line, func(*usage.Event) {}); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
	b.ReportMetric(float64(truth.Requests), "requests")
}
