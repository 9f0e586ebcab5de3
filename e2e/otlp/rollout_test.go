package otlp_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

const (
	modelOfTheList = "gpt-99-new"
	claudeModel    = "claude-sonnet-4-6"
	// fleetPrices has round rates for all three models. Only this list has the new one.
	fleetPrices = "models:\n" +
		"  " + harness.CodexModel + ": {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.5, output_cost_per_mtoken: 10}\n" +
		"  " + modelOfTheList + ": {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.5, output_cost_per_mtoken: 10}\n" +
		"  " + claudeModel + ": {input_cost_per_mtoken: 3, output_cost_per_mtoken: 15}\n"
)

// claudeAPI is a Messages API whose every answer has 1,000 tokens of input and 100 of output.
type claudeAPI struct{ requests atomic.Int64 }

func (api *claudeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path != "/v1/messages" {
		http.NotFound(w, r)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(name, fields string) { fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", name, fields) }
	event("message_start", fmt.Sprintf(`,"message":{"id":"msg_01AbCdEfGhIjKlMnOpQr%d","type":"message","role":"assistant","model":%q,"content":[],`+
		`"usage":{"input_tokens":1000,"output_tokens":1}}`, api.requests.Add(1), claudeModel))
	event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"Done."}`)
	event("content_block_stop", `,"index":0`)
	event("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":100}`)
	event("message_stop", "")
}

// rollout is a fleet that is set up as docs/fleet.md says, and the statement that its mocks expect.
type rollout struct {
	*backend
	codex     *mockapi.Server
	claude    *claudeAPI
	claudeURL string
	config    string
	// want is by the statement's columns from team to billing.
	want statement
}

// startRollout changes the addresses in the shipped files, and has the rules evaluated each second.
func startRollout(t *testing.T) *rollout {
	r := &rollout{codex: mockapi.Start(t), claude: &claudeAPI{}, want: statement{}}
	r.backend = startStoreWith(t, replace(t, harness.ReadFile(t, fleetFile(t, "prometheus.yml")),
		"evaluation_interval: 30s", "evaluation_interval: 1s", "../../dashboards/alerts.yaml", harness.Root(t, "dashboards", "alerts.yaml")))
	r.startCollector()
	claude := httptest.NewServer(r.claude)
	t.Cleanup(claude.Close)
	prices := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, fleetPrices) }))
	t.Cleanup(prices.Close)
	r.claudeURL = claude.URL
	r.config = replace(t, harness.ReadFile(t, fleetFile(t, "exporter.yaml")),
		"https://otel.example.com:4318", "http://"+r.address[protocolHTTP],
		"# prices_url: https://intranet.example.com", "prices_url: "+prices.URL,
		"2026-11-01", time.Now().UTC().Add(-day).Format(time.DateOnly))
	return r
}

// newMachine has the system's config, and none of a user's.
func (r *rollout) newMachine(vars map[string]string) *machine {
	m := &machine{Env: harness.NewEnv(r.t), t: r.t}
	harness.WriteFile(r.t, filepath.Join(m.Vars["CODEX_EXPORTER_SYSTEM_DIR"], "config.yaml"), r.config)
	m.UseMock(r.codex)
	maps.Copy(m.Vars, vars)
	maps.Copy(m.Vars, map[string]string{
		"ANTHROPIC_BASE_URL": r.claudeURL, "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1",
	})
	return m
}

func (m *machine) enter(repo, branch string) {
	m.Dir = filepath.Join(m.Home, "src", filepath.Base(repo))
	harness.Must(m.t, os.MkdirAll(m.Dir, 0o755))
	m.Run("git", "init", "--quiet", "--initial-branch", branch)
	m.Run("git", "remote", "add", "origin", "git@example.com:"+repo+".git")
}

// book adds what the mocks serve during some work to the lines of a team, user and repository.
func (r *rollout) book(owner string, work func()) {
	codexBefore, claudeBefore := len(r.codex.Ledger()), r.claude.requests.Load()
	work()
	add := func(key string, more line) {
		sum := r.want[key]
		r.want[key] = line{sum.requests + more.requests, sum.tokens + more.tokens, sum.cost + more.cost}
	}
	// The mock of OpenAI's API reports a quota, as for a seat.
	for _, e := range r.codex.Ledger()[codexBefore:] {
		add(owner+" codex mock plan", line{1, e.Usage.Total(), 2000*(e.Usage.Input-e.Usage.Cached) + 500*e.Usage.Cached + 10_000*e.Usage.Output})
	}
	for range r.claude.requests.Load() - claudeBefore {
		add(owner+" claude customEndpoint unknown", line{1, 1100, 1000*3000 + 100*15_000})
	}
}

func (r *rollout) agrees() error {
	got, err := r.statementBy(6)
	if err == nil && !maps.Equal(got, r.want) {
		err = fmt.Errorf("the statement is\n%v, but the mocks' ledgers give\n%v", got, r.want)
	}
	return err
}

func TestTheGuidesRollout(t *testing.T) {
	r := startRollout(t)
	var (
		last      *machine
		lastOwner string
	)
	for owner, vars := range map[string]map[string]string{"web kim": {"TEAM": "web", "USER": "kim"}, "unknown lee": {"USER": "lee"}} {
		m := r.newMachine(vars)
		m.work(1, time.Now().Add(-10*day)) // From before the rollout.
		m.enter("acme/shop", "main")
		r.book(owner+" acme/shop", func() { m.CodexExec("--model", modelOfTheList, "Say it.") })
		r.book(owner+" other", func() {
			m.enter("hush-owner/hush-repo", "hush-branch")
			m.CodexExec("Say it.")
			m.Run(harness.Tool(t, "claude"), "-p", "Say it.", "--model", claudeModel)
		})
		m.RunExporter("prices", "update")
		m.RunExporter("doctor")
		m.RunExporter("backfill", "--step", "6h")
		m.RunExporter("serve", "--once")
		last, lastOwner = m, owner
	}
	harness.Must(t, r.agrees())
	const firing = `count(ALERTS{alertname="CodexRunawaySession", alertstate="firing"})`
	if alerts := r.Query(firing); len(alerts) > 0 {
		t.Errorf("an alert before the runaway: %v", alerts)
	}

	// One push must do, since the next comes four minutes later.
	last.enter("acme/etl", "main")
	r.book(lastOwner+" acme/etl", func() {
		last.CodexExec("Go on for ever. [[say,in=90000000]]")
	})
	last.RunExporter("serve", "--once")
	r.AwaitValue(firing, 1)
	r.AwaitValue(`count(ALERTS{alertname="CodexBudgetNearlySpent", alertstate="firing"})`, 1)

	r.runTheGuidesJob()
	harness.Must(t, r.agrees())
	r.AwaitValue(`count(count by (instance) (last_over_time(codex_usage_cost_usd_total{user="ci"}[1h])))`, 1)
	r.checkNothingPrivateArrived()
	r.checkReconcile(last)
}

// runTheGuidesJob runs the commands of the recipe for CI, on a machine that has never fetched the prices.
func (r *rollout) runTheGuidesJob() {
	recipe := regexp.MustCompile("(?s)## CI jobs.*?```sh\n(.*?)```").FindStringSubmatch(harness.ReadFile(r.t, harness.Root(r.t, "docs", "fleet.md")))
	job := r.newMachine(nil)
	job.Vars["PATH"] = filepath.Dir(harness.Binary(r.t, "codex-exporter")) + ":" + job.Vars["PATH"]
	job.enter("acme/shop", "main")
	r.book("web ci acme/shop", func() { job.Run("sh", "-ec", recipe[1]) })
}

func (r *rollout) checkNothingPrivateArrived() {
	series, err := harness.Get(r.URL + "/api/v1/series?" + url.Values{"match[]": {`{__name__=~".+"}`}}.Encode())
	harness.Must(r.t, err)
	arrived := series + harness.ReadFile(r.t, filepath.Join(r.dir, "records", "records.jsonl"))
	if strings.Contains(arrived, "hush") || !strings.Contains(series, `"shop"`) {
		r.t.Errorf("a private name has arrived, or an allowed one has not: %s", arrived)
	}
}

// checkReconcile sets the Collector's file beside an export that is made from the mock's ledger.
func (r *rollout) checkReconcile(m *machine) {
	total, today := r.codex.Total(), time.Now().Truncate(day)
	export := harness.WriteFile(r.t, filepath.Join(m.Home, "usage.csv"), fmt.Sprintf("start_time,end_time,input_tokens,output_tokens\n%d,%d,0,0\n%[2]d,%d,%d,%d\n",
		today.Add(-day).Unix(), today.Unix(), today.Add(day).Unix(), total.Input, total.Output))
	var result struct {
		Totals struct {
			Ours struct {
				Tokens int64 `json:"total_tokens"`
			}
		}
	}
	output := m.RunExporter("reconcile", export, filepath.Join(r.dir, "records", "records.jsonl"), "--format", "json")
	harness.Must(r.t, json.Unmarshal([]byte(output), &result))
	if result.Totals.Ours.Tokens != total.Total() {
		r.t.Errorf("the mock served %d tokens: %s", total.Total(), output)
	}
}
