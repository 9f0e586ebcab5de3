package report

import (
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func TestANarrowTableOfWindowsGivesUpTheHitRate(t *testing.T) {
	sum := query.Sum{Requests: 7, Cost: pricing.NanoUSD(3e9), Tokens: usage.Tokens{Input: 100, CachedInput: 61}}
	w := &query.Window{Window: "5h", Used: 0.5, Sum: sum, Shared: true, Unexplained: 0.2, Sessions: []*query.WindowSession{{ID: "a", Used: 0.3, Sum: sum}}}
	for width, hits := range map[int]int{200: 2, 40: 0} {
		var out strings.Builder
		answer := Windows{WindowReport: &query.WindowReport{Windows: []*query.Window{w}}, Style: Style{Width: width}}
		if err := answer.WriteTable(&out); err != nil {
			t.Fatal(err)
		}
		if text := out.String(); strings.Count(text, "61%") != hits || strings.Count(text, "$3.00") != 2 || !strings.Contains(text, "~20%") {
			t.Errorf("at %d columns:\n%s", width, text)
		}
	}
}
