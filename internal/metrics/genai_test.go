package metrics

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

func TestGenAIHistogram(t *testing.T) {
	series := func(on bool) (lines []string) {
		c := config.Default()
		c.Metrics.GenAI = on
		sums := New(&c, time.Now)
		for _, r := range []struct {
			agent, model    string
			fallback, final bool
		}{
			{"codex", "o3", false, true}, {"codex", "o3", false, false}, {"codex", "gpt-5", true, true},
			{"opencode", "google/gemini-3-pro", false, true},
		} {
			tokens := usage.Tokens{Input: 1024, CachedInput: 1000, Output: 65, Reasoning: 5}
			sums.Add(&count.Publication{Entry: count.Entry{
				Event: usage.Event{Kind: usage.KindRequest, Time: time.Now(), Session: &usage.Session{Agent: r.agent}, Request: usage.Request{Model: r.model, Fallback: r.fallback, Tokens: tokens}},
				Home:  "h", Growth: count.Growth{Whole: tokens, Final: r.final},
			}})
		}
		for _, f := range sums.Snapshot().Families {
			for _, s := range f.Series {
				if f.Metric.PrometheusName() == "gen_ai_client_token_usage" {
					lines = append(lines, fmt.Sprintf("%q sum %v le %v", s.Labels[2:], s.Distribution.Sum, f.Metric.Bounds[slices.Index(s.Distribution.Buckets, 1)]))
				}
			}
		}
		return lines
	}
	want := []string{
		`["chat" "openai" "" "input"] sum 1024 le 1024`,
		`["chat" "openai" "" "output"] sum 65 le 256`,
		`["chat" "openai" "o3" "input"] sum 1024 le 1024`,
		`["chat" "openai" "o3" "output"] sum 65 le 256`,
		`["generate_content" "gcp.gemini" "google/gemini-3-pro" "input"] sum 1024 le 1024`,
		`["generate_content" "gcp.gemini" "google/gemini-3-pro" "output"] sum 65 le 256`,
	}
	if got := series(true); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := series(false); got != nil {
		t.Errorf("without the setting: %q", got)
	}
}
