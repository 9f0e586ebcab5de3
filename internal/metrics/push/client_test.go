package push

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/config"
)

func newClient(t *testing.T, variables ...string) (*Client, *bytes.Buffer) {
	t.Helper()
	c, log := settings(t, variables...), new(bytes.Buffer)
	id, err := LastingIdentity(t.Context(), c)
	must(t, err)
	client, err := New(c, id, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	must(t, err)
	t.Cleanup(client.Close)
	return client, log
}

// counters is a snapshot at second 1000 of n series, with the values 1 to n.
func counters(n int) *exporter.Snapshot {
	f := exporter.Family{Metric: &exporter.Metric{Name: "codex.usage.x", Kind: exporter.Counter, Labels: []string{"model", "server"}}}
	for i := range n {
		f.Series = append(f.Series, exporter.Series{Labels: []string{fmt.Sprint("m", i), ""}, Value: float64(i + 1), Created: time.Unix(400, 0)})
	}
	return &exporter.Snapshot{Time: time.Unix(1000, 0), Families: []exporter.Family{f}, ConstantLabels: map[string]string{"team": "a"}}
}

func (r request) points() (points []string) {
	for _, p := range r.ScopeMetrics[0].Metrics[0].GetSum().DataPoints {
		text := ""
		for _, a := range p.Attributes {
			text += a.Key + "=" + a.Value.GetStringValue() + " "
		}
		points = append(points, fmt.Sprintf("%s%d-%d %v", text, p.StartTimeUnixNano/1e9, p.TimeUnixNano/1e9, p.GetAsDouble()))
	}
	return points
}

func TestPushHonoursTheStandardVariables(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		cert, key, security := selfSigned(t)
		r := startReceiver(t, protocol, security)
		client, log := newClient(t, "_ENDPOINT="+r.url, "_PROTOCOL="+protocol, "_HEADERS=Authorization=Bearer%20a%2Cb+c=, x-org = 7",
			"_CERTIFICATE="+cert, "_CLIENT_CERTIFICATE="+cert, "_METRICS_CLIENT_KEY="+key, "_METRICS_TEMPORALITY_PREFERENCE=Delta",
			"OTEL_SERVICE_NAME=mine", "OTEL_RESOURCE_ATTRIBUTES=service.name=loses,service.instance.id=box,office=S%C3%A3o%20Paulo")
		must(t, client.Push(t.Context(), counters(1)))

		got := r.received()[0]
		if got.header.Get("Authorization") != "Bearer a,b+c=" || got.header.Get("X-Org") != "7" {
			t.Errorf("headers: %v", got.header)
		}
		resource := map[string]string{}
		for _, a := range got.Resource.Attributes {
			resource[a.Key] = a.Value.GetStringValue()
		}
		if resource["service.name"] != "mine" || resource["service.instance.id"] != "box" || resource["office"] != "São Paulo" {
			t.Errorf("resource: %v", resource)
		}
		if want := []string{"model=m0 team=a 400-1000 1"}; !slices.Equal(got.points(), want) {
			t.Errorf("got %q, want %q", got.points(), want)
		}
		if sum := got.ScopeMetrics[0].Metrics[0].GetSum(); sum.AggregationTemporality != metrics.AggregationTemporality_AGGREGATION_TEMPORALITY_CUMULATIVE ||
			!strings.Contains(log.String(), "cumulativetodelta") {
			t.Errorf("a request for delta gave %s, and the log %s", sum.AggregationTemporality, log)
		}

		stranger, _ := newClient(t, "_ENDPOINT="+r.url, "_PROTOCOL="+protocol)
		if err := stranger.Push(t.Context(), counters(1)); err == nil || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("with an unknown authority: %v", err)
		}
	})
}

func TestEndpoints(t *testing.T) {
	for variables, want := range map[string]string{
		"_ENDPOINT=http://h:4318":                                "http://h:4318/v1/metrics",
		"_ENDPOINT=HTTPS://h/api/v1/otlp/":                       "https://h/api/v1/otlp/v1/metrics",
		"_ENDPOINT=http://h/v1/metrics":                          "http://h/v1/metrics",
		"_ENDPOINT=http://h/v1/metrics/":                         "http://h/v1/metrics",
		"_ENDPOINT=http://other _METRICS_ENDPOINT=http://h/in":   "http://h/in",
		"_ENDPOINT=http://o CODEX_EXPORTER_OTLP_ENDPOINT=h:4318": "https://h:4318/v1/metrics",
		"_ENDPOINT=h:4317 _PROTOCOL=grpc _INSECURE=true":         "http://h:4317",
		"_ENDPOINT=[::1]:4317 _PROTOCOL=grpc":                    "http://[::1]:4317",
		"_ENDPOINT=localhost:4317 _PROTOCOL=grpc _INSECURE=no":   "https://localhost:4317",
		"_ENDPOINT=https://me:word@h?key=word":                   "https://h/v1/metrics?xxxxx",
	} {
		if client, _ := newClient(t, strings.Fields(variables)...); client.Endpoint() != want {
			t.Errorf("%s gives %s, want %s", variables, client.Endpoint(), want)
		}
	}
	for _, off := range []string{"OTEL_SDK_DISABLED=true", "OTEL_METRICS_EXPORTER=none", "OTEL_METRICS_EXPORTER=prometheus"} {
		if c := settings(t, "_ENDPOINT=http://h", off); c.OTLP.Endpoint != "" {
			t.Errorf("%s leaves the push on", off)
		}
	}
	if c := settings(t, "_ENDPOINT=http://h", "OTEL_METRICS_EXPORTER=console, OTLP"); c.OTLP.Endpoint == "" {
		t.Error("a list with otlp turns the push off")
	}
	if o := settings(t, "_ENDPOINT=http://h", "_TIMEOUT=1500", "OTEL_METRIC_EXPORT_INTERVAL=30000").OTLP; o.Timeout != 1500*time.Millisecond || o.Interval != 30*time.Second {
		t.Errorf("timeout %s, interval %s", o.Timeout, o.Interval)
	}
}

func TestAVariableForAnotherProgramIsNamedAndIgnored(t *testing.T) {
	for variable, want := range map[string]string{
		"_ENDPOINT=collector":              "OTEL_EXPORTER_OTLP_ENDPOINT: otlp.endpoint is collector; it must be a URL",
		"_ENDPOINT=http://h:99999":         "it must be a URL",
		"_ENDPOINT=http://:4318":           "it must be a URL",
		"_ENDPOINT=ftp://me:hunter2@h":     "it must be a URL",
		"_PROTOCOL=http/json":              "it must be http/protobuf or grpc",
		"_COMPRESSION=zstd":                "it must be gzip or none",
		"_HEADERS=a=b,Bearer hunter2":      "NAME=VALUE",
		"_HEADERS=Bearer hunter2==":        "no space or colon",
		"_HEADERS=key=hunter2%":            "%25",
		"_HEADERS=key=hunter2%0Ax":         "on one line",
		"_TIMEOUT=-5":                      "more than 0",
		"OTEL_RESOURCE_ATTRIBUTES=a=b,c":   "NAME=VALUE",
		"OTEL_METRIC_EXPORT_INTERVAL=soon": "OTEL_METRIC_EXPORT_INTERVAL",
	} {
		var endpoint string
		if !strings.HasPrefix(variable, "_ENDPOINT") {
			endpoint = "http://h"
		}
		c, plain := settings(t, "_ENDPOINT="+endpoint, variable), settings(t, "_ENDPOINT="+endpoint).OTLP
		warnings := strings.Join(c.IgnoredVariables(), "\n")
		if !strings.Contains(warnings, want) || strings.Contains(warnings, "hunter2") || c.CheckOTLP() != nil || !reflect.DeepEqual(c.OTLP, plain) {
			t.Errorf("%s: got %q and %+v, want %q and the defaults", variable, warnings, c.OTLP, want)
		}
	}
}

// That settings succeeds shows that such faults stop no command that does not push.
func TestBadCertificatesNameTheirCause(t *testing.T) {
	cert, key, _ := selfSigned(t)
	missing := filepath.Join(t.TempDir(), "missing.pem")
	for variable, want := range map[string]string{
		"_CERTIFICATE=" + missing: missing,
		"_CERTIFICATE=" + key:     "holds no certificate",
		"_CLIENT_KEY=" + cert:     "cannot use the client certificate",
		"_CLIENT_KEY=":            "needs otlp.key_file",
	} {
		_, err := New(settings(t, "_ENDPOINT=https://h", "_CLIENT_CERTIFICATE="+cert, "_CLIENT_KEY="+key, variable), nil, slog.Default())
		if !errors.Is(err, config.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", variable, err, want)
		}
	}
}

func TestRecordsHaveVariablesOfTheirOwn(t *testing.T) {
	for variables, want := range map[string]string{
		"_ENDPOINT=http://h/otlp":                                            "http://h/otlp/v1/logs map[]",
		"CODEX_EXPORTER_OTLP_ENDPOINT=http://h/a/v1/metrics":                 "http://h/a/v1/logs map[]",
		"_ENDPOINT=http://h _LOGS_ENDPOINT=http://l/in _METRICS_HEADERS=a=b": "http://l/in map[]",
		"_ENDPOINT=http://h OTEL_METRICS_EXPORTER=none _LOGS_HEADERS=a=b":    "http://h/v1/logs map[a:b]",
		"_ENDPOINT=http://h OTEL_LOGS_EXPORTER=console":                      "",
		"_METRICS_ENDPOINT=http://h/in":                                      "",
	} {
		got := ""
		if c := settings(t, append(strings.Fields(variables), "CODEX_EXPORTER_OTLP_RECORDS=true")...).ForRecords(); c != nil {
			r, err := NewRecords(c, nil, slog.Default())
			must(t, err)
			got = fmt.Sprint(r.Endpoint(), " ", r.target.headers)
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", variables, got, want)
		}
	}
}

func TestRefusalsAreRetriedAndQuoteNoSecret(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		r := startReceiver(t, protocol, nil)
		client, log := newClient(t, "_ENDPOINT="+r.url+"?key=hunter3", "_PROTOCOL="+protocol, "_HEADERS=authorization=Bearer hunter2")
		client.Retries = 1
		r.set(3, nil)
		err := client.Push(t.Context(), counters(1))
		if err == nil || !strings.Contains(err.Error(), "no entry for xxxxx (xxxxx)") || strings.Contains(err.Error()+log.String(), "hunter") {
			t.Errorf("got %v, and the log %s", err, log)
		}
		must(t, client.Push(t.Context(), counters(1)))

		r.set(0, &service.ExportMetricsPartialSuccess{ErrorMessage: "mind you"})
		must(t, client.Push(t.Context(), counters(1)))
		r.set(0, &service.ExportMetricsPartialSuccess{ErrorMessage: "too old", RejectedDataPoints: 10})
		if err := client.Push(t.Context(), counters(1)); err == nil || !strings.Contains(err.Error(), "too old") {
			t.Errorf("rejected points gave %v", err)
		}
	})
}

func TestTheURLCarriesCredentials(t *testing.T) {
	r := startReceiver(t, "http/protobuf", nil)
	c := settings(t, "_ENDPOINT="+strings.Replace(r.url, "//", "//user:pass@", 1)+"/otlp?key=1", "_COMPRESSION=none")
	must(t, Check(t.Context(), c, slog.Default()))
	got := r.received()[0]
	if got.uri != "/otlp/v1/metrics?key=1" || got.header.Get("Authorization") != "Basic dXNlcjpwYXNz" || got.header.Get("Content-Encoding") != "" || got.ScopeMetrics != nil {
		t.Errorf("got %v", got)
	}
}

func TestRedirectsAndSilenceAreFailures(t *testing.T) {
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved/v1/metrics":
			http.Redirect(w, r, "/login", http.StatusFound)
		case "/silent/v1/metrics":
			<-release
		}
	}))
	defer server.Close()
	defer close(release)
	for variables, want := range map[string]string{"/moved": "302", "/silent _TIMEOUT=20": "Timeout"} {
		client, _ := newClient(t, strings.Fields("_ENDPOINT="+server.URL+variables)...)
		if err := client.Push(t.Context(), counters(1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", variables, err, want)
		}
	}
}

func TestALargeSnapshotFitsADefaultGRPCServer(t *testing.T) {
	const n = 20_000
	s := counters(n)
	s.ConstantLabels["long"] = strings.Repeat("x", 7*128) // All labels at their longest.
	r := startReceiver(t, protocolGRPC, nil)
	client, _ := newClient(t, "_ENDPOINT="+r.url, "_PROTOCOL=grpc")
	must(t, client.Push(t.Context(), s))
	var sum float64
	for _, request := range r.received() {
		for _, p := range request.ScopeMetrics[0].Metrics[0].GetSum().DataPoints {
			sum += p.GetAsDouble()
		}
	}
	if sum != n*(n+1)/2 {
		t.Errorf("the points sum to %v", sum)
	}
}

func TestPushFromZero(t *testing.T) {
	r := startReceiver(t, "http/protobuf", nil)
	client, _ := newClient(t, "_ENDPOINT="+r.url)
	s := counters(2)
	s.Families[0].Series[1].Created = s.Time.Add(time.Hour)
	must(t, client.PushFromZero(t.Context(), s))
	got := append(r.received()[0].points(), r.received()[1].points()...)
	want := []string{"model=m0 team=a 400-999 0", "model=m1 team=a 999-999 0", "model=m0 team=a 400-1000 1", "model=m1 team=a 999-1000 2"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestInstances(t *testing.T) {
	instance := func(c *config.Config) string {
		id, err := LastingIdentity(t.Context(), c)
		must(t, err)
		return id.Instance()
	}
	mine, theirs := settings(t), settings(t)
	if first := instance(mine); first == "" || first != instance(mine) || first == instance(theirs) {
		t.Errorf("%q, then %q, and for another user %q", first, instance(mine), instance(theirs))
	}
	const kept = "3f2a6c1e-0000-4000-8000-000000000001"
	must(t, os.WriteFile(filepath.Join(mine.StateDir, instanceFile), []byte(kept+"\r\n"), 0o600))
	if got := instance(mine); got != kept {
		t.Errorf("the stored id gave way to %s", got)
	}
	named := settings(t, "_ENDPOINT=http://h", "OTEL_RESOURCE_ATTRIBUTES=service.instance.id=ci,service.namespace=dev")
	if a, b := UniqueIdentity(named), UniqueIdentity(named); a.Instance() == b.Instance() || !strings.HasPrefix(a.Instance(), "ci-") || a.Job() != "dev/codex-exporter" {
		t.Errorf("two jobs are %v and %v", a, b)
	}
}

type fakeSource struct {
	ready    chan struct{}
	outcomes chan error
	ctx      context.Context
}

func (m fakeSource) Ready() <-chan struct{}       { return m.ready }
func (m fakeSource) Refresh(context.Context)      {}
func (m fakeSource) Snapshot() *exporter.Snapshot { return counters(1) }
func (m fakeSource) CountPush(err error) {
	select {
	case m.outcomes <- err:
	case <-m.ctx.Done():
	}
}

func TestAnOutageIsCountedAndLoggedOnce(t *testing.T) {
	r := startReceiver(t, "http/protobuf", nil)
	r.set(6, nil)
	client, log := newClient(t, "_ENDPOINT="+r.url, "OTEL_METRIC_EXPORT_INTERVAL=10")
	ctx, stop := context.WithCancel(t.Context())
	m, stopped := fakeSource{make(chan struct{}), make(chan error), ctx}, make(chan struct{})
	go func() {
		client.Run(ctx, m)
		close(stopped)
	}()
	close(m.ready)
	failures := 0
	for <-m.outcomes != nil {
		failures++
	}
	stop()
	<-stopped
	if text := log.String(); failures != 6 || strings.Count(text, "\n") != 2 || !strings.Contains(text, `works again" failures=6`) {
		t.Errorf("%d failures, and the log:\n%s", failures, text)
	}
}

func TestADayOfTroubleLogsLittle(t *testing.T) {
	for name, test := range map[string]struct{ failEvery, want int }{"down": {1, 24}, "flapping": {2, 24 * 60 / 6}} {
		var text bytes.Buffer
		log := outageLog{logger: slog.New(slog.NewTextHandler(&text, nil))}
		for minute := range 24 * 60 {
			var err error
			if minute%test.failEvery == 0 {
				err = errors.New("refused")
			}
			log.note(time.Unix(int64(minute)*60, 0), err)
		}
		if got := strings.Count(text.String(), "level=WARN"); got != test.want {
			t.Errorf("%s: %d warnings, want %d", name, got, test.want)
		}
	}
}

// Only the config may read the environment.
func TestTheLibraryAddsNoHeaderOfAnotherProgram(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=theirs")
	eachProtocol(t, func(t *testing.T, protocol string) {
		r := startReceiver(t, protocol, nil)
		client, _ := newClient(t, "CODEX_EXPORTER_OTLP_ENDPOINT="+r.url, "CODEX_EXPORTER_OTLP_PROTOCOL="+protocol)
		must(t, client.Push(t.Context(), counters(1)))
		if got := r.received()[0].header.Get("Authorization"); got != "" {
			t.Errorf("the push had the token %q", got)
		}
	})
}
