//go:build unix

package main

import (
	"bytes"
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// Counters cannot take a count back, so a request that was published too early, or under another name, would show.
func TestTheCountersAreExactWhenEachLineIsScrapedAsItComes(t *testing.T) {
	for group, names := range map[string][]string{
		"homes":       {"claude-proxy-estimate"},
		"more-agents": {"pi-1.11.0-subagent", "qwen-0.24.4-subagent", "kimi-2.11.1-interrupt", "cline-3.0.76-fork", "copilot-1.0.102-subagent", "kilo-7.7.9-fork"},
	} {
		for _, name := range names {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				c, u := corpus.Get(t, group, name), newUser(t)
				u.configure(quickSweeps)
				p, watch := u.serve(), &watcher{t: t}
				// Backwards, so that Copilot's database comes before its log.
				for _, name := range slices.Backward(c.Paths()) {
					file := filepath.Join(u.home, strings.TrimPrefix(name, "home/"))
					if path.Ext(name) != ".jsonl" {
						corpus.WriteFile(t, file, c.Files[name])
						continue
					}
					for line := range bytes.Lines(c.Files[name]) {
						check(t, appendTo(file, line))
						watch.see(p.scrape())
					}
				}
				want := cmp.Or(c.Truth(t).LogTotals, c.Truth(t).Totals)
				p.await("the totals", func() bool { return p.scrape().tally().Requests >= *want.Requests })
				if got := p.scrape().tally(); got.Requests != *want.Requests || got.Tokens != want.Input+want.Output {
					t.Errorf("%+v, want %d requests of %+v", got, *want.Requests, want.Counts)
				}
			})
		}
	}
}
