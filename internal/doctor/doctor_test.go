package doctor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
)

type vars = map[string]string

// newExam is for a user whose ~/.codex is empty, on the day of the price table.
func newExam(t *testing.T, v vars) *Exam {
	t.Helper()
	env := config.Env{Home: t.TempDir(), Getenv: func(name string) string {
		if value, ok := v[name]; ok || name != "CODEX_EXPORTER_LISTEN" {
			return value
		}
		return "127.0.0.1:0"
	}}
	c, err := config.Load(config.Flags{}, env)
	if err != nil {
		t.Fatal(err)
	}
	prices, err := pricing.Load(c.Prices)
	if err != nil {
		t.Fatal(err)
	}
	return &Exam{Config: &c, Prices: prices, Env: env, Now: prices.Date(), Logger: slog.New(slog.DiscardHandler)}
}

// withLog returns an exam of one recorded rollout, after an edit.
func withLog(t *testing.T, name string, v vars, edit func(string) string) *Exam {
	t.Helper()
	e, c := newExam(t, v), corpus.Get(t, "rollouts", name)
	corpus.WriteFile(t, filepath.Join(e.Env.Home, ".codex", c.Paths()[0]), []byte(edit(string(c.Files[c.Paths()[0]]))))
	return e
}

func replace(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

func healthy(t *testing.T, v vars) *Exam { return withLog(t, "0.177.3-single", v, replace()) }

func text(t *testing.T, r *Result) string {
	t.Helper()
	out, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

// expect wants one finding of a level that has all the words, and none more serious.
func expect(t *testing.T, e *Exam, level Level, words ...string) {
	t.Helper()
	r, found := e.Run(t.Context()), false
	for _, f := range r.Findings {
		all := f.Level == level
		for _, word := range words {
			all = all && strings.Contains(fmt.Sprint(f), word)
		}
		found = found || all
		if f.Advice == "" && (f.Level == Problem || f.Level == Warning) {
			t.Errorf("no advice: %+v", f)
		}
	}
	if !found || level != Problem && r.Problems > 0 || level != Problem && level != Warning && r.Warnings > 0 {
		t.Errorf("want a finding of level %s with %q, and none worse:\n%s", level, words, text(t, r))
	}
}

func TestQuietOnEveryRecording(t *testing.T) {
	t.Parallel()
	for _, c := range corpus.Cases(t, "rollouts", "field") {
		if c.Name == "damaged-lines" {
			continue
		}
		r := newExam(t, vars{"CODEX_HOME": c.Dir(t)}).Run(t.Context())
		var counted int64
		for _, thread := range r.Threads {
			counted += thread.Counted
		}
		if c.Name == "0.177.3-profile-provider" {
			r.Warnings-- // Its local model has no price.
		}
		if truth := c.Truth(t).Totals; r.Problems+r.Warnings > 0 || counted != truth.Input+truth.Output {
			t.Errorf("%s: audited %d of %+v\n%s", c.Name, counted, truth.Counts, text(t, r))
		}
	}
}

func TestQuietOnStreamsAndOtherAgents(t *testing.T) {
	t.Parallel()
	// These ask for a model that does not exist, or name none.
	unpriced := []string{"app-server-0.177.3-rejections", "exec-0.177.3-ephemeral", "exec-0.177.3-subagent-ephemeral"}
	for _, c := range corpus.Cases(t, "streams", "agents") {
		dir := c.Dir(t)
		// A stream's folder is read as a folder of logs, with its captures and its rollouts.
		e := newExam(t, vars{"CODEX_HOME": dir})
		if agent, _, _ := strings.Cut(c.Name, "-"); agent == "claude" || agent == "gemini" || agent == "opencode" {
			e = newExam(t, vars{"CODEX_EXPORTER_AGENTS": agent})
			e.Env.Home = filepath.Join(dir, "home")
		}
		if slices.Contains(unpriced, c.Name) {
			expect(t, e, Warning, "1 unpriced model")
		} else if c.Name == "claude-2.1.81-slow" || c.Name == "claude-2.1.358-interrupt" {
			expect(t, e, Warning, "no stop reason")
		} else if r := e.Run(t.Context()); r.Problems+r.Warnings > 0 {
			t.Errorf("%s:\n%s", c.Name, text(t, r))
		}
	}
}

func TestWrongHome(t *testing.T) {
	dir := t.TempDir()
	expect(t, newExam(t, nil), Problem, ".codex does not exist", "--codex-home")
	expect(t, newExam(t, vars{"CODEX_HOME": filepath.Join(dir, "typo")}), Problem, "typo does not exist", "set by: CODEX_HOME")
	expect(t, newExam(t, vars{"CODEX_HOME": filepath.Join(dir, "*", "x")}), Problem, "matches no folder")
	expect(t, newExam(t, vars{"CODEX_HOME": dir}), Problem, "is not a Codex home")
	corpus.WriteFile(t, filepath.Join(dir, ".codex", "config.toml"), nil)
	expect(t, newExam(t, vars{"CODEX_HOME": dir}), Problem, "there is a Codex home in it")
	expect(t, newExam(t, vars{"CODEX_HOME": filepath.Join(dir, ".codex")}), Note, "no logs yet")
	expect(t, newExam(t, vars{"CODEX_HOME": filepath.Join(dir, ".codex", "config.toml")}), Problem, "config.toml")
	corpus.WriteFile(t, filepath.Join(dir, "data.jsonl"), []byte(`{"type":"row","a":1}`+"\n"))
	expect(t, newExam(t, vars{"CODEX_HOME": dir}), Problem, "no record of a known format", "data.jsonl")
}

func TestHomesAndAgentsThatAreNotRead(t *testing.T) {
	e := healthy(t, vars{"CODEX_EXPORTER_AGENTS": "codex"})
	corpus.WriteFile(t, filepath.Join(e.Env.Home, ".codex-work", "config.toml"), nil)
	expect(t, e, Note, "1 Codex home not being read", ".codex-work")
	for _, agent := range agents.All()[1:] {
		if err := os.MkdirAll(agents.DefaultHomes(agent, e.Env)[0], 0o700); err != nil {
			t.Fatal(err)
		}
		expect(t, e, Note, agent.Name+" is installed", "--agents codex,"+agent.Name)
	}
}

func TestPortInUse(t *testing.T) {
	serving := func(body string) *Exam {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
		t.Cleanup(server.Close)
		return healthy(t, vars{"CODEX_EXPORTER_LISTEN": server.Listener.Addr().String()})
	}
	expect(t, serving("# HELP codex_usage_tokens_total From a text file.\n"), Problem, "in use by another program", "--listen")
	e := serving("# HELP codex_exporter_build_info The version.\n")
	expect(t, e, Problem, "in use by another codex-exporter")
	l, err := ledger.Open(t.Context(), e.Config.StateDir, ledger.Serve, e.view(), e.Logger)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	expect(t, e, OK, fmt.Sprintf("serve (pid %d) answers", os.Getpid()))
}

func TestOTLPEndpoint(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/portal") {
			fmt.Fprint(w, "<html>Sign in</html>")
		} else if r.URL.Path != "/v1/metrics" || r.Header.Get("Token") != "s3cret" {
			http.Error(w, "bad token "+r.Header.Get("Token"), http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	withToken := func(token string) *Exam {
		return healthy(t, vars{"CODEX_EXPORTER_OTLP_ENABLED": "true", "OTEL_EXPORTER_OTLP_ENDPOINT": server.URL, "OTEL_EXPORTER_OTLP_HEADERS": "Token=" + token})
	}
	expect(t, withToken("s3cret"), OK, server.URL, "accepts")
	expect(t, withToken("wrong-s3cret"), Problem, "401")
	if out := text(t, withToken("wrong-s3cret").Run(t.Context())); strings.Contains(out, "s3cret") {
		t.Error(out)
	}
	with := func(name, value string) *Exam {
		return healthy(t, vars{"CODEX_EXPORTER_OTLP_ENABLED": "true", "OTEL_EXPORTER_OTLP_ENDPOINT": server.URL, "OTEL_EXPORTER_OTLP_HEADERS": "Token=s3cret", name: value})
	}
	expect(t, with("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"), Warning, "OTEL_EXPORTER_OTLP_PROTOCOL")
	expect(t, with("CODEX_EXPORTER_OTLP_RECORDS", "true"), Problem, "/v1/logs")
	expect(t, with("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL+"/portal"), Problem, "sign-in page")
}

func TestPrices(t *testing.T) {
	totals := corpus.Get(t, "rollouts", "0.177.3-single").Truth(t).Totals
	expect(t, withLog(t, "0.177.3-single", nil, replace("gpt-6.1-sol", "acme-9")), Warning,
		"unpriced", "acme-9", human.Plural(totals.Input+totals.Output, "token"), "lacks this model", "--prices")
	expect(t, withLog(t, "0.177.3-tier-config", nil, replace(`"priority"`, `"turbo"`)), Warning, "turbo tier", "lacks this tier")
	expect(t, withLog(t, "0.177.3-single", nil, replace("gpt-6.1-sol", "codex-auto-review")), Note, "estimate", "gpt-5.6-luna")
	expect(t, withLog(t, "0.34.0-single", nil, replace()), Note, "fallback", "gpt-5")
	e := healthy(t, nil)
	e.Now = e.Now.Add(100 * 24 * time.Hour)
	expect(t, e, Warning, "100 days ago")
	overlay := filepath.Join(t.TempDir(), "p.yaml")
	corpus.WriteFile(t, overlay, []byte("models: {m: {input_cost_per_mtoken: 1.25e-6, output_cost_per_mtoken: 1e-5}}"))
	expect(t, healthy(t, vars{"CODEX_EXPORTER_PRICES": overlay}), Warning, "p.yaml:1: m", "price of one token")
}

// editReading changes the second line that has a running total.
func editReading(edit func(line string) string) func(string) string {
	return func(log string) string {
		lines, seen := strings.SplitAfter(log, "\n"), 0
		for i, line := range lines {
			if strings.Contains(line, "total_token_usage") {
				if seen++; seen == 2 {
					lines[i] = edit(line)
				}
			}
		}
		return strings.Join(lines, "")
	}
}

func TestDamagedLog(t *testing.T) {
	expect(t, newExam(t, vars{"CODEX_HOME": corpus.Get(t, "field", "damaged-lines").Dir(t)}), Warning, "lines skipped", "rollout-2026", "at byte 553")
	cut := editReading(func(line string) string { return line[:200] + "\n" })
	expect(t, withLog(t, "0.144.6-tools", nil, cut), Problem, "damaged log", "usage in the lines that were skipped")
	expect(t, withLog(t, "0.144.6-tools", nil, editReading(func(string) string { return "" })), Problem, "no rule explains it")
	expect(t, withLog(t, "0.177.3-single", nil, func(log string) string {
		encoder, _ := zstd.NewWriter(nil)
		defer encoder.Close()
		packed := encoder.EncodeAll([]byte(log), nil)
		return string(packed[:len(packed)/2])
	}), Problem, "damaged log", "zstd")
}

func TestRenamedUsageFields(t *testing.T) {
	for _, name := range []string{"0.63.0-single", "0.144.6-single", "0.177.3-single"} {
		for _, tc := range []struct {
			pairs []string
			word  string
		}{
			{[]string{`"input_tokens"`, `"prompt_tokens"`, `"output_tokens"`, `"completion_tokens"`}, "prompt_tokens"},
			{[]string{`"output_tokens"`, `"generated"`}, "generated"},
			{[]string{`"cached_input_tokens"`, `"cache_hits"`}, "cache_hits"},
			{[]string{`_tokens"`, `Tokens"`}, "inputTokens"},
			{[]string{`"info"`, `"meter"`, `"usage"`, `"meter"`}, "token_count.meter"},
			{[]string{`"token_count"`, `"meter"`, `"token_usage_record"`, `"bill"`}, "meter.info"},
			{[]string{`"total_token_usage"`, `"sum"`, `"last_token_usage"`, `"one"`, `"usage"`, `"used"`}, "info.sum"},
		} {
			expect(t, withLog(t, name, nil, replace(tc.pairs...)), Problem, "renamed", tc.word)
		}
	}
	expect(t, withLog(t, "0.177.3-single", nil, replace(`"total_tokens"`, `"audio_tokens":7,"total_tokens"`)), Warning, "not known", "audio_tokens")
	expect(t, withLog(t, "0.177.3-single", nil, replace("token", "unit")), Warning, "no usage at all")
}

func TestNewerCodex(t *testing.T) {
	expect(t, withLog(t, "0.177.3-single", nil, replace("0.177.3", "0.1000.0-alpha.1")), Note, "Newer than", "0.1000.0-alpha.1")
}

func TestDaysLeavesOutOldLogs(t *testing.T) {
	e := healthy(t, nil)
	e.Now, e.Days = time.Now().AddDate(0, 0, 10), 5
	if r := e.Run(t.Context()); len(r.Threads) != 0 {
		t.Errorf("%+v", r.Threads)
	}
}

func TestLedgerIsCheckedAndLeftAlone(t *testing.T) {
	e := healthy(t, nil)
	expect(t, e, OK, "no ledger")
	if _, err := os.Stat(e.Config.StateDir); err == nil {
		t.Error("doctor made the state folder")
	}
	l, err := ledger.Open(t.Context(), e.Config.StateDir, ledger.Report, e.view(), e.Logger)
	if err == nil {
		l.Homes.Set(agents.Find(e.Config, e.Env, l.Homes.KnownPaths).Homes)
		err = follow.New(l, e.Logger).CatchUp(t.Context(), func() error { return nil })
	}
	if err != nil || l.Close() != nil {
		t.Fatal(err)
	}
	expect(t, e, OK, "is sound")

	path, garbage := filepath.Join(e.Config.StateDir, ledger.FileName), bytes.Repeat([]byte("garbage "), 1000)
	corpus.WriteFile(t, path, garbage)
	expect(t, e, Problem, path, "corrupt")
	if after, _ := os.ReadFile(path); !bytes.Equal(after, garbage) {
		t.Error("doctor changed the ledger")
	}
	expect(t, healthy(t, vars{"CODEX_EXPORTER_STATE_DIR": path}), Problem, "cannot be written")
}

func TestIdlePatternInDisable(t *testing.T) {
	expect(t, healthy(t, vars{"CODEX_EXPORTER_METRICS_DISABLE": "codex_usage_tool_*,go_*,tokens"}), Warning, "1 pattern", "[tokens]")
}

func TestAThreadThatBeginsWithAnothersTotals(t *testing.T) {
	c := corpus.Get(t, "rollouts", "0.87.0-fork")
	// Without the parent's session_meta, and of a release that should name it, nothing marks the fork.
	unmarked := func(edit func(string) string) *Exam {
		e := newExam(t, nil)
		for i, path := range c.Paths()[:2] {
			lines := strings.SplitAfter(string(c.Files[path]), "\n")
			corpus.WriteFile(t, filepath.Join(e.Env.Home, ".codex", path), []byte(edit(strings.Join(slices.Delete(lines, 1, 1+i), ""))))
		}
		return e
	}
	expect(t, unmarked(replace()), Problem, "counted twice", "begins with the totals of 01a2adcf-5b17")
	expect(t, unmarked(replace("15:26:22.015Z", "15:26:22.915Z")), Warning, "may be counted twice")
}

func TestAThreadThatGoesOnFromAnInheritedTotalIsNoProblem(t *testing.T) {
	expect(t, withLog(t, "0.144.6-single", nil, replace(`"total_token_usage":{"input_tokens":`, `"total_token_usage":{"input_tokens":9`)), OK, "agrees")
}

func TestTheHomeOfXcodeIsReadAndThatOfWindowsPointedOut(t *testing.T) {
	profile := t.TempDir()
	e := healthy(t, vars{"WSL_DISTRO_NAME": "Ubuntu", "USERPROFILE": profile})
	xcode := filepath.Join(e.Env.Home, "Library", "Developer", "Xcode", "CodingAssistant", "codex")
	corpus.WriteFile(t, filepath.Join(xcode, "config.toml"), nil)
	corpus.WriteFile(t, filepath.Join(profile, ".codex", "config.toml"), nil)
	expect(t, e, Note, xcode+" (codex) has no logs yet")
	expect(t, e, Note, "not being read", filepath.Join(profile, ".codex"))
}
