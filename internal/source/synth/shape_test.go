package synth_test

import (
	"bytes"
	"cmp"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

// shape is what decides how long a home takes to read.
type shape struct {
	medianLog, requestsPerMB float64
	// nonASCII and backslashes are shares of all bytes.
	nonASCII, backslashes float64
	records               map[string]recordShape
}

type recordShape struct{ share, median float64 }

// The wanted shapes were measured on the two real homes that docs/tested.md names.
func TestHomesHaveTheShapeOfRealOnes(t *testing.T) {
	for name, c := range map[string]struct {
		write func(string, synth.Options) (synth.Truth, error)
		want  shape
	}{
		"codex": {synth.Write, shape{medianLog: 300_216, requestsPerMB: 51, nonASCII: 0.098, backslashes: 0.054, records: map[string]recordShape{
			"function_call_output": {0.302, 3537}, "custom_tool_call_output": {0.180, 2187}, "session_meta": {0.169, 18_677},
			"reasoning": {0.093, 1604}, "token_count": {0.040, 790}, "custom_tool_call": {0.028, 1064}, "function_call": {0.027, 689},
			"agent_message": {0.021, 409}, "turn_context": {0.018, 1823},
		}}},
		"claude": {synth.WriteClaude, shape{medianLog: 335_904, requestsPerMB: 87, nonASCII: 0.058, backslashes: 0.012, records: map[string]recordShape{
			"tool_result": {0.336, 2301}, "thinking": {0.217, 2822}, "tool_use": {0.177, 1752}, "text": {0.091, 1516},
			"total_tokens_reminder": {0.041, 540}, "hook_success": {0.022, 1138},
		}}},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			truth, err := c.write(home, synth.Options{Seed: 1, Bytes: 64 << 20})
			if err != nil {
				t.Fatal(err)
			}
			got := measure(t, home, truth)
			near := func(what string, got, want float64) {
				if math.Abs(got/want-1) > 0.25 {
					t.Errorf("%s is %.4g, and %.4g in a real home", what, got, want)
				}
			}
			// A home of this size has few logs, so their median is less certain.
			if ratio := got.medianLog / c.want.medianLog; ratio < 1/1.5 || ratio > 1.5 {
				t.Errorf("the median log has %.0f bytes, and %.0f in a real home", got.medianLog, c.want.medianLog)
			}
			near("requests per MB", got.requestsPerMB, c.want.requestsPerMB)
			near("the share beyond ASCII", got.nonASCII, c.want.nonASCII)
			near("the share of backslashes", got.backslashes, c.want.backslashes)
			for kind, want := range c.want.records {
				near("the share of "+kind, got.records[kind].share, want.share)
				near("the median "+kind, got.records[kind].median, want.median)
			}
		})
	}
}

func measure(t *testing.T, home string, truth synth.Truth) shape {
	t.Helper()
	var logs []float64
	var nonASCII, backslashes int
	lines := map[string][]float64{}
	err := filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		logs = append(logs, float64(len(data)))
		backslashes += bytes.Count(data, []byte(`\`))
		for _, c := range data {
			nonASCII += int(c >> 7)
		}
		for line := range bytes.Lines(data) {
			kind := kindOf(line)
			lines[kind] = append(lines[kind], float64(len(line)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	total := float64(truth.Bytes)
	s := shape{
		medianLog: median(logs), requestsPerMB: float64(truth.Requests) / total * 1e6,
		nonASCII: float64(nonASCII) / total, backslashes: float64(backslashes) / total, records: map[string]recordShape{},
	}
	for kind, sizes := range lines {
		var sum float64
		for _, size := range sizes {
			sum += size
		}
		s.records[kind] = recordShape{share: sum / total, median: median(sizes)}
	}
	return s
}

// kindOf returns the innermost type of a record.
func kindOf(line []byte) string {
	types := gjson.GetManyBytes(line, "payload.type", "message.content.0.type", "attachment.type", "type")
	return cmp.Or(types[0].Str, types[1].Str, types[2].Str, types[3].Str)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
