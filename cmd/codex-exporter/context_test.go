//go:build unix

package main

import (
	"bytes"
	"encoding/base64"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// placeContexts gives the user the recordings of the group context, with some of their text replaced.
func (u *user) placeContexts(replace func([]byte) []byte, names ...string) {
	for _, name := range names {
		c := corpus.Get(u.t, "context", name)
		for _, path := range c.Paths() {
			if inHome, found := strings.CutPrefix(path, "home/"); found {
				corpus.WriteFile(u.t, filepath.Join(u.home, inHome), replace(c.Files[path]))
			}
		}
	}
}

func TestNoPrivateProgramScriptOrVariableIsNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	private := strings.NewReplacer(
		"./deploy-acme.sh", "./"+canary+".sh", "FOO=1 go", canary+"=1 go", "cat docs/design.md", canary+" docs/design.md",
		"git status", "$"+canary+" = Get-"+canary, "git diff", "bash "+canary+"/run", "rg --files", "$"+canary+" --files", "README.md", canary+".md")
	u.placeContexts(func(log []byte) []byte { return []byte(private.Replace(string(log))) },
		"codex-0.177.4-code-mode", "codex-0.177.4-direct-resume", "codex-0.120.0-subagent-fork", "claude-2.1.358-tools", "claude-2.1.358-compaction-fork")
	// Only --content may show them, and it must leave nothing in the state.
	u.says(0, canary, "explain", "5de0c2e68577", "--content")
	outputs := map[string]string{}
	u.addOutputs(outputs, "report context", "report context --json", "report context --format csv", "explain 5de0c2e68577 --json")
	findNoCanary(t, outputs)

	// Cursors pack their names as base64, which the search of the state folder cannot see through.
	stored := map[string]string{}
	addFiles(t, stored, u.state())
	unpacked := 0
	for file, text := range stored {
		for _, packed := range regexp.MustCompile(`"(?:read|new|origins|context)":"([\w+/=]+)"`).FindAllStringSubmatch(text, -1) {
			names, _ := base64.StdEncoding.DecodeString(packed[1])
			unpacked += bytes.Count(names, []byte("other"))
			findNoCanary(t, map[string]string{file: string(names)})
		}
	}
	if unpacked == 0 {
		t.Error("no cursor was looked into")
	}
	u.keepsTheCanaryIn(func(s samples) bool { return s.contextCosts()["command other"] > 0 })
}

var contextSeries = regexp.MustCompile(`^codex_usage_(retracted_)?context_cost_usd_total\{.*?(?:name="(.*?)",)?source="(\w+)"`)

// contextCosts returns the counter less its retractions in micro-dollars, by source and name.
func (s samples) contextCosts() map[string]int64 {
	dollars := map[string]float64{}
	for series, value := range s {
		if m := contextSeries.FindStringSubmatch(series); m != nil {
			if m[1] != "" {
				value = -value
			}
			dollars[m[3]+" "+m[2]] += value
		}
	}
	return inMicros(dollars)
}

func inMicros(dollars map[string]float64) map[string]int64 {
	micros := map[string]int64{}
	for key, amount := range dollars {
		if n := int64(math.Round(amount*1e6 + 1e-4)); n != 0 {
			micros[key] = n
		}
	}
	return micros
}

func (u *user) reportedContextCosts() map[string]int64 {
	stdout, _, _ := u.run("report", "context", "--json")
	dollars := map[string]float64{}
	for _, row := range gjson.Get(stdout, "rows").Array() {
		if row.Get("names.#").Int() == 0 {
			dollars[row.Get("key").String()+" "] = row.Get("cost_usd").Float()
		}
		for _, named := range row.Get("names").Array() {
			dollars[row.Get("key").String()+" "+named.Get("key").String()] = named.Get("cost_usd").Float()
		}
	}
	return inMicros(dollars)
}

func TestTheContextCounterFollowsTheReportAndNeverFalls(t *testing.T) {
	t.Parallel()
	u, w := newUser(t), watcher{t: t}
	agree := func(step, key string, present bool) {
		t.Helper()
		p := u.serve()
		got := w.see(p.scrape()).contextCosts()
		p.end(syscall.SIGTERM)
		if diff := cmp.Diff(u.reportedContextCosts(), got); diff != "" || got[key] > 0 != present {
			t.Errorf("%s: %s is %d (-report +counter):\n%s", step, key, got[key], diff)
		}
	}
	names := []string{"codex-0.177.4-code-mode", "claude-2.1.358-subagents"}
	u.placeContexts(func(log []byte) []byte { return log[:len(log)*2/3] }, names...)
	agree("a part of the logs", "command rg", true)
	u.placeContexts(bytes.Clone, names...)
	agree("the whole logs", "mcp wiki", true)
	u.configure("labels: {programs: [deploy-acme.sh]}\n")
	agree("a listed program", "command other", false)
	check(t, os.RemoveAll(filepath.Join(u.codex, "sessions")))
	agree("deleted logs", "mcp wiki", true)
	u.says(0, "", "ledger", "forget", "--session", "66cc14412707")
	agree("a forgotten session", "mcp wiki", false)
	u.says(0, "sound", "ledger", "check")
}

func TestTheContextCounterHasAllCostsThatAnEarlierReleasePublished(t *testing.T) {
	t.Parallel()
	r := withReleasedLedger(t)
	for range 2 {
		p := r.serve()
		var costs, contexts float64
		for series, value := range p.scrape() {
			switch name, _, _ := strings.Cut(series, "{"); name {
			case "codex_usage_cost_usd_total":
				costs += value
			case "codex_usage_retracted_cost_usd_total":
				costs -= value
			case "codex_usage_context_cost_usd_total":
				contexts += value
			}
		}
		p.end(syscall.SIGTERM)
		if costs == 0 || math.Abs(costs-contexts) > 1e-7 {
			t.Errorf("the cost is $%v, and by context $%v", costs, contexts)
		}
	}
}
