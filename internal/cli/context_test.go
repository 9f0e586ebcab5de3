package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// contextTruth is what the mock API counted in each request's input, summed over a case.
type contextTruth struct {
	Context map[string]int64
	Names   map[string]map[string]int64
}

func nanos(amount gjson.Result) int64 { return int64(math.Round(amount.Float() * 1e9)) }

// sources returns the input tokens by source, and by "source name". It checks that all rows add up.
func (u *statusUser) sources(args ...string) (sources, names map[string]int64) {
	u.t.Helper()
	text := u.output(append([]string{"report", "context", "--json"}, args...)...)
	sizeOf := func(row gjson.Result) [3]int64 {
		return [3]int64{row.Get("input_tokens").Int(), row.Get("output_tokens").Int(), nanos(row.Get("cost_usd"))}
	}
	sumOf := func(rows gjson.Result) (sum [3]int64) {
		for _, row := range rows.Array() {
			for i, n := range sizeOf(row) {
				sum[i] += n
			}
		}
		return sum
	}
	plain := gjson.Get(u.output(append([]string{"report", "--json"}, args...)...), "totals")
	if got := sumOf(gjson.Get(text, "rows")); got != sizeOf(plain) || got != sizeOf(gjson.Get(text, "totals")) {
		u.t.Errorf("the sources add up to %v, and the report has %v", got, sizeOf(plain))
	}
	sources, names = map[string]int64{}, map[string]int64{}
	for _, row := range gjson.Get(text, "rows").Array() {
		key := row.Get("key").String()
		sources[key] += row.Get("input_tokens").Int()
		for _, named := range row.Get("names").Array() {
			names[key+" "+named.Get("key").String()] += named.Get("input_tokens").Int()
		}
		if row.Get("names.#").Int() > 0 && sumOf(row.Get("names")) != sizeOf(row) {
			u.t.Errorf("the names do not add up: %s", row.Raw)
		}
	}
	return sources, names
}

// distance is the number of tokens by which two divisions differ, over all keys with a prefix.
func distance(got, want map[string]int64, prefixes ...string) (tokens int64) {
	differences := map[string]int64{}
	for key, n := range got {
		differences[key] = n
	}
	for key, n := range want {
		differences[key] -= n
	}
	for key, n := range differences {
		for _, prefix := range prefixes {
			if strings.HasPrefix(key, prefix) {
				tokens += max(n, -n)
			}
		}
	}
	return tokens
}

func TestTheContextIsDividedAsTheAPISawIt(t *testing.T) {
	for i, c := range corpus.Cases(t, "context") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			var truth contextTruth
			if err := json.Unmarshal(c.Files["truth.json"], &truth); err != nil {
				t.Fatal(err)
			}
			wantNames := map[string]int64{}
			for source, names := range truth.Names {
				for name, tokens := range names {
					wantNames[source+" "+strings.Replace(name, "deploy-acme.sh", "other", 1)] = tokens
				}
			}
			whole := userOf(t, c.Truth(t).Agent).placeAll(c)
			whole.counted().mustBe(t, "the report", c.Truth(t))
			sources, names := whole.sources()

			// A token under the wrong source is missing in one row and too many in another.
			input := float64(c.Truth(t).Totals.Input)
			wrongSource := 100 * float64(distance(sources, truth.Context, "")) / 2 / input
			wrongName := 100 * float64(distance(names, wantNames, "command ", "mcp ")) / input
			t.Logf("%.2f%% under the wrong source, %.2f%% under the wrong name", wrongSource, wrongName)
			if wrongSource > 3 || wrongName > 5 {
				t.Errorf("the sources are %v and the names %v", sources, names)
			}

			// All logs grow together, so a fork is often read before the history that it refers to.
			pieces, random := userOf(t, c.Truth(t).Agent), rand.New(rand.NewPCG(3, uint64(i)))
			const rounds = 12
			for round := range rounds {
				for _, path := range c.Paths() {
					size := len(c.Files[path])
					pieces.place(c, path, size*round/rounds+random.IntN(size/rounds))
				}
				pieces.counted()
			}
			pieces.placeAll(c)
			gotSources, gotNames := pieces.sources()
			if diff := cmp.Diff(sources, gotSources) + cmp.Diff(names, gotNames); diff != "" {
				t.Errorf("(-whole +in pieces):\n%s", diff)
			}
		})
	}
}

func TestTheSourcesAddUpInEveryRecording(t *testing.T) {
	for _, group := range []string{"rollouts", "agents", "homes", "field"} {
		t.Run(group, func(t *testing.T) {
			t.Parallel()
			u := userOf(t, "auto")
			for _, c := range corpus.Cases(t, group) {
				u.placeAll(c)
				if group == "rollouts" || group == "field" {
					c.WriteTo(t, filepath.Join(u.home, ".codex"))
				}
			}
			if sources, _ := u.sources(); len(sources) < 3 {
				t.Errorf("the sources are %v", sources)
			}
			u.sources("--where", "role=main", "--by", "agent,model", "--reprice", "gpt-5.5")
		})
	}
}

// run adds a response that runs a command, the command's output, and the response's usage.
func (r *scriptedLog) run(command, output string, input, cached int) {
	id := fmt.Sprint("call", r.total[0])
	r.line("response_item", `{"type":"function_call","name":"exec_command","call_id":%q,"arguments":%q}`, id, fmt.Sprintf(`{"cmd":%q}`, command))
	r.line("response_item", `{"type":"function_call_output","call_id":%q,"output":%q}`, id, output)
	r.ask(input, cached)
}

// newSearcher has a session in which rg prints 4,000 tokens and a private script 2,000. Its instructions
// and its prompt are 10,000. A thousand tokens cost a cent, or a tenth of that from the cache.
func newSearcher(t *testing.T) *statusUser {
	u := newAsker(t)
	r := newScriptedLog(wastefulID, u.now.Add(-time.Hour), `"source":"cli"`)
	r.turn("t1", "big", "low")
	r.line("response_item", `{"type":"message","role":"user","content":[{"type":"input_text","text":"Go"}]}`)
	r.run("cd shop && rg -n needle | head", strings.Repeat("word ", 4000), 10, 0)
	r.run("KEY=1 ./deploy-acme.sh", strings.Repeat("word ", 2000), 14, 10)
	r.turn("t2", "big", "low")
	r.run("true", "", 16, 12)
	r.save(u)
	return u
}

func TestTheOldestTokensAreTheCachedOnes(t *testing.T) {
	u := newSearcher(t)
	// rg is read twice: 4,000 uncached, then 2,000 cached and 2,000 not.
	u.pick("report context", map[string]string{
		`rows.#(key=="command").names.#.[key,added_tokens,input_tokens,cost_usd]`: `[["rg",4000,8000,0.062],["other",2000,2000,0.02]]`,
		"totals.cost_usd": "0.202",
	})
	u.pick("report context --since 11:03", map[string]string{`rows.#(key=="command").[added_tokens,input_tokens,cost_usd]`: `[2000,6000,0.042]`})
	u.pick("explain a11ce --content", map[string]string{
		"items.0.[source,name,text,turn,tokens,requests,cost_usd]": `["command","rg","cd shop \u0026\u0026 rg -n needle | head",1,4000,2,0.062]`,
		"items.1.[name,text,turn,requests]":                        `["other","KEY=1 ./deploy-acme.sh",2,1]`,
		"context.#.sources.command":                                `[4000,6000]`,
	})
	if text := u.output("explain", "a11ce"); !strings.Contains(text, "rg 31%, other 10%") || !strings.Contains(text, "- Cut the output of rg") {
		t.Errorf("explain says:\n%s", text)
	}
	if csv := u.output("report", "context", "--format", "csv"); !strings.Contains(csv, "\ncommand,rg,4000,8000,0,0.062,0,0\n") {
		t.Errorf("the CSV is:\n%s", csv)
	}

	if err := os.RemoveAll(filepath.Join(u.home, ".codex", "sessions")); err != nil {
		t.Fatal(err)
	}
	u.pick("explain a11ce --content", map[string]string{`sources.#(key=="command").cost_usd`: "0.082", "items": "[]"})
}

func TestAChangeOfTheListOfProgramsAppliesToLogsAlreadyRead(t *testing.T) {
	u := newSearcher(t)
	for _, name := range []string{"other", "deploy-acme.sh", "other", "deploy-acme.sh"} {
		u.vars["CODEX_EXPORTER_LABELS_PROGRAMS"] = strings.TrimPrefix(name, "other")
		u.pick("report context", map[string]string{`rows.#(key=="command").names.#.key`: `["rg","` + name + `"]`, "totals.requests": "3"})
	}
}

func TestASpanIsSetBesideTheOneBeforeAndThePlan(t *testing.T) {
	u := newSearcher(t)
	earlier := newScriptedLog(helperID, u.now.Add(-36*time.Hour), `"source":"cli"`)
	earlier.turn("t0", "small", "low")
	earlier.ask(500, 0)
	earlier.save(u)
	// A month has 30.4375 days, so a day of this plan costs $0.10.
	u.vars["CODEX_EXPORTER_PLANS"] = "codex=3.04375"
	u.pick("explain --since 24h", map[string]string{
		"previous.[since,cost_usd]":                   `["2026-11-09T12:00:00Z",0.5]`,
		`changes.#(label=="model")#.[key,change_usd]`: `[["small",-0.5],["big",0.202]]`,
		`changes.#(label=="project")#.change_usd`:     `[-0.298]`,
		"plans.#.[agent,price_usd,cost_usd]":          `[["codex",0.1,0.202]]`,
	})
	text := u.output("explain", "--since", "24h")
	for _, want := range []string{"The span before it cost $0.50.", "small -$0.50", "is 2.0 times the $0.10 that its plan costs"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	if text := u.output("explain", "--since", "2025-01"); !strings.HasPrefix(text, "The work since 1 Jan 2025 00:00") {
		t.Errorf("no year in:\n%s", text)
	}
}

func TestASessionIsFoundByItsSubagentsAlone(t *testing.T) {
	u := userOf(t, "claude").placeAll(corpus.Get(t, "homes", "claude-explain-no-parent"))
	u.pick("report --where root=32657aba", map[string]string{"totals.requests": "1"})
	u.pick("explain 32657aba", map[string]string{"totals.requests": "1"})
}

func TestTheAdviceOnPausesKnowsHowLongTheCacheLasts(t *testing.T) {
	u := userOf(t, "claude").placeAll(corpus.Get(t, "homes", "claude-hour-cache-pause"))
	if text := u.output("explain", "--since", "2025-01", "--json"); !strings.Contains(text, "after an hour") || strings.Contains(text, "5 minutes") {
		t.Errorf("explain says:\n%s", text)
	}
}
