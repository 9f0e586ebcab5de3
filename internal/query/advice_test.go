package query

import (
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/usage"
)

func TestTheAdviceOnPausesFitsEveryCacheThatLapsed(t *testing.T) {
	codex := usage.Tokens{Input: 100_000}
	claude := usage.Tokens{Input: 120_003, CachedInput: 20_000, CacheWrite: 100_000, CacheWriteLong: 100_000}
	for want, tokens := range map[string]usage.Tokens{
		"lapses after about 5 minutes":         codex,
		"lapses after an hour":                 claude,
		"after minutes and some after an hour": codex.Add(claude),
	} {
		var sum Sum
		sum.Tokens = tokens
		if got := adviceOf(findingKey{CacheMiss, "idle"}, &sum); !strings.Contains(got, want) {
			t.Errorf("%+v: %q lacks %q", tokens, got, want)
		}
	}
}
