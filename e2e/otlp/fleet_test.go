package otlp_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/e2e/internal/grafana"
	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/known"
)

const fleetSize = 20

// guideQuery returns the query in docs/fleet.md that begins with a comment, for a month.
func guideQuery(t *testing.T, comment string, month time.Time) string {
	match := regexp.MustCompile("(?s)```promql\n# " + comment + ".*?\n(.*?)```").FindStringSubmatch(harness.ReadFile(t, harness.Root(t, "docs", "fleet.md")))
	if match == nil {
		t.Fatalf("docs/fleet.md has no query %q", comment)
	}
	return strings.ReplaceAll(match[1], "2026-11", month.Format("2006-01"))
}

// member is machine number i of a fleet.
func member(t *testing.T, b *backend, i int) (m *machine, team string) {
	m, team = newMachine(t), []string{"web", "data", "infra"}[i%3]
	b.receive(m.Env, []string{protocolHTTP, protocolGRPC}[i%2])
	m.Vars["CODEX_EXPORTER_CONFIG"] = leanConfig(t)
	m.Vars["TEAM"], m.Vars["USER"] = team, fmt.Sprint("u", i)
	m.Vars["TZ"] = []string{"Asia/Tokyo", "America/Los_Angeles"}[i%2]
	return m, team
}

func TestAFleetsMonthSumsToTheTruth(t *testing.T) {
	b, now := startBackend(t), time.Now().UTC()
	end := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC)
	closed := end.AddDate(0, -1, 0)
	inMonth, ever := map[string]float64{}, map[string]float64{}
	work := func(m *machine, team string, seed int, at time.Time) {
		cost := m.work(seed, at)
		if ever[team] += cost; !at.Before(closed) && at.Before(end) {
			inMonth[team] += cost
		}
	}
	var (
		machines  []*machine
		exporters []*harness.Process
	)
	for i := range fleetSize {
		m, team := member(t, b, i)
		// All but the one in mid-month are in another month by some machine's own clock.
		for j, at := range []time.Time{closed.Add(-2 * time.Hour), closed.Add(time.Hour), closed.Add(14 * day), end.Add(-2 * time.Hour)} {
			if i > 0 || j < 3 {
				work(m, team, 10*i+j, at)
			}
		}
		machines, exporters = append(machines, m), append(exporters, m.start("serve"))
	}
	monthEnd := guideQuery(t, "Spend by team", closed)
	check := func() error {
		return differ(by("team", b.Query(monthEnd)), inMonth, nanoDollar)
	}
	b.Await(check)
	b.AwaitValue("count(codex_exporter_ready)", fleetSize)

	// The first machine goes offline before its last work of the month, and is back in the next.
	offline := machines[0]
	exporters[0].Kill()
	offline.Vars["CODEX_EXPORTER_OTLP_ENDPOINT"] = "http://" + harness.FreeAddr(t)
	work(offline, "web", 1000, end.Add(-time.Hour))
	work(offline, "web", 1001, end)
	if status := offline.start("serve", "--once").Wait(); status != 1 || check() == nil {
		t.Fatalf("status %d; the offline machine's last work cannot have arrived", status)
	}
	b.receive(offline.Env, protocolHTTP)
	offline.start("serve")
	b.Await(check)
	harness.Must(t, differ(by("team", b.Query("codex_usage_cost_usd_total")), ever, nanoDollar))
	// Machines that are never heard from again still count.
	harness.Must(t, differ(by("team", b.QueryAt(monthEnd, now.Add(30*day))), inMonth, nanoDollar))

	viewer := grafana.Open(t, b.Prometheus)
	viewer.Chosen["month"] = closed.Format("2006-01")
	harness.Must(t, differ(by("team", viewer.Panel("fleet", "By team", 0)), inMonth, nanoDollar))
	harness.Must(t, differ(by("", viewer.Panel("fleet", "Machines", 0)), map[string]float64{"": fleetSize}, 0))

	// Each change of a label repeats a machine's month in new series. The old ones are then the higher, after a discount.
	m, total := machines[1], inMonth["web"]+inMonth["data"]+inMonth["infra"]
	exporters[1].Stop()
	its := b.Value(`sum(codex_usage_monthly_cost_usd{user="u1", month="` + viewer.Chosen["month"] + `"})`)
	pushes := func(team string, cost float64, flags ...string) {
		t.Helper()
		m.RunExporter(append([]string{"serve", "--once"}, flags...)...)
		want := maps.Clone(inMonth)
		want["data"] -= its
		want[team] += cost
		harness.Must(t, differ(by("team", b.Query(monthEnd)), want, nanoDollar))
		harness.Must(t, differ(by("team", viewer.Panel("fleet", "By team", 0)), want, nanoDollar))
		harness.Must(t, differ(by("", viewer.Panel("fleet", "By project", 0)), map[string]float64{"": total - its + cost}, nanoDollar))
		harness.Must(t, differ(by("", viewer.Panel("fleet", "Machines", 0)), map[string]float64{"": fleetSize}, 0))
	}
	pushes("data", its, "--label", "site=berlin")
	prices := m.Vars["CODEX_EXPORTER_PRICES"]
	harness.WriteFile(t, prices, harness.ReadFile(t, prices)+"adjustments: [{multiplier: 0.5}]\n")
	pushes("new", its/2, "--label", "team=new")
	pushes("data", its/2)
	for _, thread := range m.threads {
		m.RunExporter("ledger", "forget", "--session", thread.ID)
	}
	pushes("data", 0)
}

func TestEphemeralJobsSumToTheTruth(t *testing.T) {
	b, want := startBackend(t), map[string]float64{}
	for i := range fleetSize {
		m, team := member(t, b, i)
		m.Vars["OTEL_RESOURCE_ATTRIBUTES"] = "service.instance.id=runner"
		want[team] += m.work(i, time.Now().Add(-time.Hour))
		m.RunExporter("serve", "--once", "--ephemeral", "--label", "user=ci")
	}
	harness.Must(t, differ(by("team", b.Query(guideQuery(t, "CI spend", time.Now()))), want, nanoDollar))
	b.AwaitValue("count(codex_exporter_ready)", fleetSize)
	b.AwaitValue("max(min_over_time(codex_usage_cost_usd_total[1d]))", 0)
	// The guide's reason not to use increase() here.
	later := time.Now().Add(time.Minute)
	const overshoot = "sum(increase(codex_usage_cost_usd_total[1d])) / sum(max_over_time(codex_usage_cost_usd_total[1d]))"
	harness.Must(t, differ(by("", b.QueryAt(overshoot, later)), map[string]float64{"": 1.5}, 1e-6))
}

func TestADeltaBackendGetsEachRequestOnce(t *testing.T) {
	b := startStore(t, "--enable-feature=otlp-native-delta-ingestion")
	b.startCollector("--config=file:" + fleetFile(t, "collector-delta.yaml"))
	laptop, _ := member(t, b, 0)
	laptop.work(1, time.Now().Add(-day))
	laptop.RunExporter("serve", "--once") // What it had used before the Collector first heard of it is no delta.
	cost := laptop.work(1, time.Now().Add(-time.Hour))
	laptop.RunExporter("serve", "--once")
	laptop.RunExporter("serve", "--once")

	job, _ := member(t, b, 1)
	cost += job.work(2, time.Now().Add(-time.Hour))
	job.RunExporter("serve", "--once", "--ephemeral")
	b.AwaitValue(`sum(sum_over_time({__name__=~"codex_usage_cost_usd.*"}[1h]))`, cost)
}

// TestWhatAMachineCosts measures the table in docs/fleet.md, and holds the lean config to it.
func TestWhatAMachineCosts(t *testing.T) {
	var sent atomic.Int64
	scale := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		sent.Add(n)
	}))
	defer scale.Close()
	b, u := startStore(t), known.New(t, 1)
	for _, config := range []struct {
		name, file    string
		series, bytes float64
	}{{"default", "", 5000, 60_000}, {"lean", leanConfig(t), 300, 5500}} {
		u.Vars["CODEX_EXPORTER_CONFIG"], u.Vars["OTEL_SERVICE_NAME"] = config.file, config.name
		u.Vars["CODEX_EXPORTER_OTLP_RECORDS"] = "false"
		sent.Store(0)
		for _, endpoint := range []string{scale.URL, b.URL + "/api/v1/otlp"} {
			u.RunExporter("serve", "--once", "--label", "team=web", "--label", "user=someone", "--otlp-endpoint", endpoint)
		}
		series, bytes := b.Value(fmt.Sprintf("count({job=%q})", config.name)), float64(sent.Load())
		t.Logf("%s: %v series, %v bytes a push", config.name, series, bytes)
		if series > config.series || bytes > config.bytes {
			t.Errorf("%s: over %v series or %v bytes; update docs/fleet.md", config.name, config.series, config.bytes)
		}
	}
}
