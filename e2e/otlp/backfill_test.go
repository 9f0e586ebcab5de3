package otlp_test

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/known"
)

const days = 180

// halfAYear works on most days, at all hours, and also in the hours that a backfill leaves out.
func halfAYear(t *testing.T) *machine {
	m, now := newMachine(t), time.Now()
	m.Vars["CODEX_EXPORTER_LABELS_CONSTANT"], m.Vars["CODEX_EXPORTER_TIMEZONE"] = "team=web", "Asia/Kolkata"
	// Two families and few models keep half a year of samples small.
	m.Vars["CODEX_EXPORTER_LABELS_PROJECT"] = "off"
	m.Vars["CODEX_EXPORTER_METRICS_DISABLE"] = "*_requests_total,*reasoning*,*savings*,*_turn*,*_tool_*,*_session_*"
	for ago := days; ago > 0; ago-- {
		at := now.Add(-time.Duration(ago)*day - time.Duration(ago*37%1440)*time.Minute)
		if ago%7 != 0 {
			m.work(oldModel, at)
		}
		if ago < 40 {
			m.work(newModel, now.Truncate(day).Add(18*time.Hour+29*time.Minute+50*time.Second-time.Duration(ago)*day)) // Across local midnight.
		}
	}
	m.work(oldModel, now.Add(-2*time.Hour))
	m.work(newestModel, now.Add(-time.Hour))
	return m
}

// Seeds that give three models.
const oldModel, newModel, newestModel = 1, 2, 3

// importHistory writes OpenMetrics and makes blocks of it, as the command says to.
func importHistory(t *testing.T, env *harness.Env, flags ...string) (dataDir string) {
	file, dataDir := filepath.Join(env.Home, "history.om"), t.TempDir()
	backfill := env.Start(harness.Binary(t, "codex-exporter"), append([]string{"backfill", "--output", file}, flags...)...)
	status := backfill.Wait()
	_, next, found := strings.Cut(backfill.Stderr(), "  promtool ")
	if status != 0 || !found {
		t.Fatalf("status %d; the next step should be promtool", status)
	}
	next, _, _ = strings.Cut(next, "\n")
	env.Run(harness.Tool(t, "promtool"), strings.Fields(strings.Replace(next, "PROMETHEUS_DATA_DIR", dataDir, 1))...)
	return dataDir
}

func TestHistoryJoinsScrapedSeries(t *testing.T) {
	m, address := halfAYear(t), harness.FreeAddr(t)
	m.Vars["CODEX_EXPORTER_LISTEN"] = address
	dataDir := importHistory(t, m.Env)
	m.StartExporterAt(address)
	began := time.Now()
	p := harness.StartPrometheus(t, harness.PrometheusOptions{Config: harness.ScrapeConfig(address), DataDir: dataDir, Flags: []string{retention}})
	checkHistory(t, m, p)

	// The query of docs/otlp.md for when the live samples began.
	first := p.QueryAt("min(min_over_time(timestamp(codex_exporter_ready)[1y:5m]))", time.Now().Add(day))
	if len(first) != 1 || first[0].Value < float64(began.Unix()) || first[0].Value > float64(time.Now().Unix()+1) {
		t.Errorf("the first live sample is put at %v, but Prometheus began at %d", first, began.Unix())
	}
}

func TestHistoryJoinsPushedSeries(t *testing.T) {
	m, b := halfAYear(t), startBackend(t)
	b.receive(m.Env, protocolGRPC)
	m.RunExporter("serve", "--once") // The store is in use, so all history is out of order.
	// Counters keep the cost that they were first given.
	prices := m.Vars["CODEX_EXPORTER_PRICES"]
	m.Vars["CODEX_EXPORTER_PRICES"] = ""
	if status := m.start("backfill").WaitFor(10 * harness.Patience); status != 0 {
		t.Fatalf("status %d", status)
	}
	m.Vars["CODEX_EXPORTER_PRICES"] = prices
	m.start("serve", "--listen", "off")
	checkHistory(t, m, b.Prometheus)
}

func checkHistory(t *testing.T, m *machine, p *harness.Prometheus) {
	p.AwaitValue("sum(codex_usage_tokens_total)", m.tokens())
	var report struct {
		Rows []struct {
			Key    string
			Tokens float64 `json:"total_tokens"`
			Cost   float64 `json:"cost_usd"`
		}
	}
	harness.Must(t, json.Unmarshal([]byte(m.RunExporter("report", "daily", "--format", "json")), &report))
	tokens, cost := map[string]float64{}, map[string]float64{}
	for _, row := range report.Rows {
		tokens[row.Key], cost[row.Key] = row.Tokens, row.Cost
	}

	zone, err := time.LoadLocation(m.Vars["CODEX_EXPORTER_TIMEZONE"])
	harness.Must(t, err)
	end := time.Now().Add(-4*time.Hour - harness.Patience*10).In(zone)
	lastMidnight := time.Date(end.Year(), end.Month(), end.Day(), 0, 0, 0, 0, zone)
	for metric, want := range map[string]map[string]float64{"codex_usage_tokens_total": tokens, "codex_usage_cost_usd_total": cost} {
		// The millisecond takes in the sample at the day's start.
		daily := p.QueryRange("sum(increase("+metric+"[1d1ms]))", lastMidnight.Add(-(days+2)*day), lastMidnight, day)[0].Points
		if len(daily) < days-1 {
			t.Errorf("%s has %d days", metric, len(daily))
		}
		for _, point := range daily {
			if date := point.Time.In(zone).Add(-day).Format(time.DateOnly); math.Abs(point.Value-want[date]) > 1e-7*want[date] {
				t.Errorf("%s rose by %v on %s, and the report says %v", metric, point.Value, date, want[date])
			}
		}
		for check, want := range map[string]float64{
			"sum(resets(%s[200d]))":                          0,
			"max(min_over_time(%s[200d]))":                   0, // Every series, the newest too, rises from zero.
			"count(last_over_time(%s[200d])) - count(%[1]s)": 0, // History has no series of its own.
			"count(group by (model) (%s))":                   3,
			"min(count_over_time(sum(%s)[170d:7m] offset 5h)) >= bool 170 * 24 * 60 / 7 - 1": 1, // No gap.
		} {
			if got := p.Value(fmt.Sprintf(check, metric)); got != want {
				t.Errorf(check+" is %[2]v, want %[3]v", metric, got, want)
			}
		}
	}
	// Between the history and the live samples, the counters rise by what was used then.
	recent := &machine{threads: m.threads[len(m.threads)-2:]}
	p.AwaitValue("sum(codex_usage_tokens_total - last_over_time(codex_usage_tokens_total[3h] offset 3h))", recent.tokens())
}

func TestEverySeriesOfHistoryEndsAtItsLiveValue(t *testing.T) {
	u, b, address := known.New(t, 1), startStore(t), harness.FreeAddr(t)
	u.Vars["CODEX_EXPORTER_METRICS_GEN_AI"], u.Vars["CODEX_EXPORTER_METRICS_MAX_LABEL_VALUES"] = "true", "3"
	u.Vars["CODEX_EXPORTER_LABELS_CONSTANT"] = `team=a"b\c`
	time.Sleep(2 * time.Second) // The last step must come after the last usage.
	flags := []string{"--histograms", "--since", "3s", "--until", "now", "--step", "1s"}
	dataDir := importHistory(t, u.Env, append(flags, "--instance", address)...)
	u.RunExporter(append([]string{"backfill", "--otlp-endpoint", b.URL + "/api/v1/otlp"}, flags...)...)
	ended := time.Now()

	u.StartExporterAt(address, "--otlp-endpoint", b.URL+"/api/v1/otlp")
	scraped := harness.StartPrometheus(t, harness.PrometheusOptions{Config: harness.ScrapeConfig(address), DataDir: dataDir})
	const lifetime = `{__name__=~"codex_usage_.*_(total|bucket|sum|count)|gen_ai_.*", session=""}`
	for name, p := range map[string]*harness.Prometheus{"scraped": scraped, "pushed": b.Prometheus} {
		p.AwaitValue("count(codex_usage_plan_info)", 1)
		history, live := p.QueryAt(lifetime, ended), p.Query(lifetime)
		if err := differ(values(history), values(live), 0); err != nil || len(history) != len(live) {
			t.Errorf("%s: %d series of history and %d live: %v", name, len(history), len(live), err)
		}
	}
}

func TestAStoreThatRefusesOldPointsIsExplained(t *testing.T) {
	m := newMachine(t)
	p := harness.StartPrometheus(t, harness.PrometheusOptions{Flags: []string{"--web.enable-otlp-receiver"}})
	m.Vars["CODEX_EXPORTER_OTLP_ENDPOINT"] = p.URL + "/api/v1/otlp"
	m.work(1, time.Now().Add(-49*time.Hour))
	m.RunExporter("serve", "--once")
	if backfill := m.start("backfill"); backfill.Wait() != 1 || !strings.Contains(backfill.Stderr(), "out_of_order_time_window: 3d") {
		t.Errorf("got %s", backfill.Stderr())
	}
}
