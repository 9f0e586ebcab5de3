package otlp_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/e2e/internal/grafana"
	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/known"
)

const (
	// dearest passes from session to session. With no stale marker, the store keeps the earlier ones for a while.
	dearest  = "codex_usage_dearest_session_cost_usd"
	allUsage = `{__name__=~"codex_usage_.*|gen_ai_.*",__name__!="` + dearest + `"}`
)

func TestPushedSeriesEqualScrapedOnes(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		u, pushed := known.New(t, 1), startBackend(t)
		pushed.receive(u.Env, protocol)
		u.Vars["OTEL_METRIC_EXPORT_INTERVAL"], u.Vars["CODEX_EXPORTER_METRICS_GEN_AI"] = "1000", "true"
		// A pushed series gets no stale marker, so no session may lose its place.
		u.Vars["CODEX_EXPORTER_METRICS_SESSIONS"] = "1000"
		exporter := u.StartExporter("--label", "team=web", "--label", "user=zoë")
		scraped := harness.StartPrometheus(t, harness.PrometheusOptions{Config: harness.ScrapeConfig(exporter.Addr)})
		scraped.AwaitValue("codex_exporter_ready", 1)
		pushed.AwaitValue("codex_exporter_ready", 1)

		onPushed, onScraped := grafana.Open(t, pushed.Prometheus), grafana.Open(t, scraped)
		exporter.Await(func() error {
			for range 5 { // Rates need usage that grows.
				harness.Must(t, u.Demo.Step(time.Now()))
			}
			time.Sleep(time.Second)
			return errors.Join(onPushed.Blank(), onScraped.Blank())
		})

		truth := u.Since(time.Time{})
		pushed.AwaitValue("sum(codex_usage_tokens_total)", truth.Tokens)
		pushed.AwaitValue("sum(gen_ai_client_token_usage_sum)", truth.Tokens)
		pushed.AwaitValue("sum(codex_usage_cost_usd_total)", truth.Cost)
		exporter.Await(func() error {
			return differ(values(pushed.Query(allUsage), "job", "instance"), values(scraped.Query(allUsage), "job", "instance"), 0)
		})
		exporter.Await(func() error {
			const top = "topk(1, " + dearest + ")"
			return differ(values(pushed.Query(top), "job", "instance"), values(scraped.Query(top), "job", "instance"), 0)
		})
		for name, viewer := range map[string]*grafana.Viewer{"pushed": onPushed, "scraped": onScraped} {
			if err := differ(by("", viewer.Panel("overview", "Today", 0)), map[string]float64{"": u.Since(u.Today).Cost}, nanoDollar); err != nil {
				t.Errorf("today's spend when %s: %v", name, err)
			}
		}
		harness.CheckMetrics(t, exporter.Scrape())
		t.Logf("%v series are equal", pushed.Value("count("+allUsage+")"))
	})
}

func awaitPushes(exporter *harness.Exporter, result string) {
	exporter.Await(func() error {
		text, series := exporter.Scrape(), fmt.Sprintf("codex_exporter_otlp_pushes_total{result=%q} ", result)
		if !strings.Contains(text, series) || strings.Contains(text, series+"0\n") || strings.Contains(text, series+"1\n") {
			return errors.New("not yet two pushes with the result " + result)
		}
		return nil
	})
}

func TestAnOutageAndARestartLoseNothing(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		m, b, began := newMachine(t), startBackend(t), time.Now().Add(-time.Hour)
		b.receive(m.Env, protocol)
		m.Vars["OTEL_METRIC_EXPORT_INTERVAL"], m.Vars["OTEL_EXPORTER_OTLP_HEADERS"] = "200", "authorization=Bearer%20hunter2"
		cost := m.work(1, began)
		first := m.StartExporter("--log.level=debug")
		b.AwaitValue("sum(codex_usage_tokens_total)", m.tokens())

		b.collector.Stop()
		cost += m.work(2, began.Add(time.Minute))
		awaitPushes(first, "failure")
		if status := first.Stop(); status != 0 {
			t.Errorf("a stop during the outage gave status %d", status)
		}
		if log := first.Stderr(); strings.Count(log, "The push failed") != 1 || strings.Contains(log, "hunter2") {
			t.Errorf("want one warning and no secret in the log:\n%s", log)
		}
		cost += m.work(1, began.Add(2*time.Minute))
		if once := m.start("serve", "--once"); once.Wait() != 1 || !strings.Contains(once.Stderr(), "connection refused") {
			t.Errorf("--once should fail with the cause: %s", once.Stderr())
		}
		second := m.StartExporter()
		awaitPushes(second, "failure")

		b.startCollector()
		b.AwaitValue("sum(codex_usage_tokens_total)", m.tokens())
		b.AwaitValue("sum(codex_usage_cost_usd_total)", cost)
		b.AwaitValue("count(group by (instance) (codex_usage_tokens_total))", 1)
		b.AwaitValue("sum(resets(codex_usage_tokens_total[1h]))", 0)
	})
}

func TestServePushesWhenReadyAndOnStop(t *testing.T) {
	m, b := newMachine(t), startStore(t)
	m.Vars["CODEX_EXPORTER_OTLP_INTERVAL"], m.Vars["CODEX_EXPORTER_SWEEP_INTERVAL"] = "1h", "1h"
	m.work(1, time.Now().Add(-time.Hour))
	exporter := m.start("--listen", "off", "--otlp-endpoint", b.URL+"/api/v1/otlp")
	b.AwaitValue("sum(codex_usage_tokens_total)", m.tokens())
	m.work(2, time.Now().Add(-time.Minute))
	if status := exporter.Stop(); status != 0 {
		t.Errorf("status %d", status)
	}
	b.AwaitValue("sum(codex_usage_tokens_total)", m.tokens())
}

func TestDoctorTellsWhetherTheEndpointWorks(t *testing.T) {
	m, b := newMachine(t), startBackend(t)
	m.work(1, time.Now().Add(-time.Hour))
	for _, protocol := range []string{protocolHTTP, protocolGRPC} {
		b.receive(m.Env, protocol)
		m.RunExporter("doctor")
	}
	m.Vars["OTEL_EXPORTER_OTLP_PROTOCOL"], m.Vars["CODEX_EXPORTER_OTLP_ENDPOINT"] = protocolHTTP, b.URL+"/api/v1/otlp"
	m.RunExporter("doctor")
	m.Vars["CODEX_EXPORTER_OTLP_ENDPOINT"] = b.URL + "/wrong"
	if doctor := m.start("doctor"); doctor.Wait() == 0 || !strings.Contains(doctor.Stdout(), "404") {
		t.Errorf("doctor should fail with the cause: %s", doctor.Stdout())
	}
}

func TestBadSettingsStopTheStart(t *testing.T) {
	endpoint := "https://" + harness.FreeAddr(t)
	for _, test := range []struct{ args, certificate, want string }{
		{args: "serve --listen off --otlp-endpoint htp:/x", want: "--otlp-endpoint: otlp.endpoint is htp:/x"},
		{args: "serve --listen off --otlp-endpoint " + endpoint, certificate: "gone.pem", want: "gone.pem: no such file"},
		{args: "serve --once --ephemeral", want: "--otlp-endpoint"},
		{args: "serve --ephemeral --otlp-endpoint " + endpoint, want: "needs --once"},
		{args: "backfill", want: "--output"},
		{args: "backfill --output - --step 0s", want: "from 1s to 24h"},
		{args: "backfill --output - --since 1h", want: "is after --until 4h"},
	} {
		m := newMachine(t)
		m.Vars["OTEL_EXPORTER_OTLP_CERTIFICATE"] = test.certificate
		if p := m.start(strings.Fields(test.args)...); p.Wait() != 2 || !strings.Contains(p.Stderr(), test.want) {
			t.Errorf("%s: got %s, want status 2 and %q", test.args, p.Stderr(), test.want)
		}
	}
}

func TestTheStoresFailureReachesTheMachine(t *testing.T) {
	m, b := newMachine(t), startBackend(t)
	b.receive(m.Env, protocolHTTP)
	m.work(1, time.Now().Add(-time.Hour))
	b.Stop()
	if status := m.start("serve", "--once").Wait(); status != 1 {
		t.Errorf("status %d, though the Collector could store nothing", status)
	}
}
