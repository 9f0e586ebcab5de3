package otlp_test

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

const (
	protocolHTTP = "http/protobuf"
	protocolGRPC = "grpc"
	day          = 24 * time.Hour
	retention    = "--storage.tsdb.retention.time=400d"
)

func fleetFile(t *testing.T, name string) string { return harness.Root(t, "deploy", "fleet", name) }

// backend is the Collector and the Prometheus of deploy/fleet.
type backend struct {
	*harness.Prometheus
	collector *harness.Process
	address   map[string]string // by protocol
	// dir has the folder of the records.
	dir string
	t   *testing.T
}

// replace changes a shipped file, given pairs of an old and a new text.
func replace(t *testing.T, text string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("the file has no %q", pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

// leanConfig is the fleet's config for all days and repositories.
func leanConfig(t *testing.T) string {
	text := replace(t, harness.ReadFile(t, fleetFile(t, "exporter.yaml")), "since: 2026-11-01", "", `repos: ["acme/*"]`, "")
	return harness.WriteFile(t, filepath.Join(t.TempDir(), "exporter.yaml"), text)
}

func startStore(t *testing.T, flags ...string) *backend {
	return startStoreWith(t, replace(t, harness.ReadFile(t, fleetFile(t, "prometheus.yml")), "[../../dashboards/alerts.yaml]", "[]"), flags...)
}

func startStoreWith(t *testing.T, config string, flags ...string) *backend {
	return &backend{t: t, dir: t.TempDir(), address: map[string]string{protocolHTTP: harness.FreeAddr(t), protocolGRPC: harness.FreeAddr(t)},
		Prometheus: harness.StartPrometheus(t, harness.PrometheusOptions{
			Config: config,
			Flags:  append(flags, "--web.enable-otlp-receiver", retention),
		})}
}

func startBackend(t *testing.T) *backend {
	b := startStore(t)
	b.startCollector()
	return b
}

func (b *backend) startCollector(flags ...string) {
	b.collector = harness.StartCollector(b.t, harness.ReadFile(b.t, fleetFile(b.t, "collector.yaml")), map[string]string{
		"OTLP_HTTP_ADDRESS": b.address[protocolHTTP], "OTLP_GRPC_ADDRESS": b.address[protocolGRPC], "STORE_OTLP_URL": b.URL + "/api/v1/otlp",
		"RECORDS_DIR": filepath.Join(b.dir, "records"),
	}, flags...)
}

// receive points a machine at the Collector, in place of any endpoint in its config file.
func (b *backend) receive(env *harness.Env, protocol string) {
	env.Vars["CODEX_EXPORTER_OTLP_ENDPOINT"], env.Vars["OTEL_EXPORTER_OTLP_PROTOCOL"] = "http://"+b.address[protocol], protocol
}

func eachProtocol(t *testing.T, test func(t *testing.T, protocol string)) {
	t.Run("http", func(t *testing.T) { test(t, protocolHTTP) })
	t.Run("grpc", func(t *testing.T) { test(t, protocolGRPC) })
}

// machine has one price for all models, so that its cost is plain arithmetic.
type machine struct {
	*harness.Env
	threads []*synth.Thread
	t       *testing.T
}

func newMachine(t *testing.T) *machine {
	m := &machine{Env: harness.NewEnv(t), t: t}
	prices := "models:\n"
	for _, model := range []string{"gpt-5.3-codex", "gpt-5.4", "gpt-5.4-mini", "gpt-5.5"} {
		prices += "  " + model + ": {input_cost_per_mtoken: 2, cached_input_cost_per_mtoken: 0.5, output_cost_per_mtoken: 10}\n"
	}
	m.Vars["CODEX_EXPORTER_PRICES"] = harness.WriteFile(t, filepath.Join(m.Home, "prices.yaml"), prices)
	return m
}

// work logs a session of a few requests, and returns its cost. The seed chooses the model.
func (m *machine) work(seed int, at time.Time) float64 {
	thread := synth.NewThread(uint64(seed), at)
	harness.Must(m.t, thread.AppendTurn(m.CodexHome, 2+len(m.threads)%5))
	m.threads = append(m.threads, thread)
	t := thread.Truth.Tokens
	return (2*float64(t.Input-t.CachedInput) + 0.5*float64(t.CachedInput) + 10*float64(t.Output)) / 1e6
}

func (m *machine) tokens() (n float64) {
	for _, thread := range m.threads {
		n += float64(thread.Truth.Tokens.Input + thread.Truth.Tokens.Output)
	}
	return n
}

func (m *machine) start(args ...string) *harness.Process {
	return m.Start(harness.Binary(m.t, "codex-exporter"), args...)
}

// values maps series to their values, without some labels and with le as a number.
func values(samples []harness.Sample, without ...string) map[string]float64 {
	all := map[string]float64{}
	for _, s := range samples {
		labels := maps.Clone(s.Labels)
		maps.DeleteFunc(labels, func(name, _ string) bool { return slices.Contains(without, name) })
		if le, err := strconv.ParseFloat(labels["le"], 64); err == nil {
			labels["le"] = fmt.Sprint(le)
		}
		all[fmt.Sprint(labels)] = s.Value
	}
	return all
}

func by(label string, samples []harness.Sample) map[string]float64 {
	all := map[string]float64{}
	for _, s := range samples {
		all[s.Labels[label]] += s.Value
	}
	return all
}

// differ names a difference of more than the tolerance. An empty want is a fault of the test.
func differ(got, want map[string]float64, tolerance float64) error {
	for key, w := range want {
		if g, ok := got[key]; !ok || !(math.Abs(g-w) <= tolerance) {
			return fmt.Errorf("%s is %v (present: %t), want %v", key, g, ok, w)
		}
	}
	for key := range got {
		if _, ok := want[key]; !ok {
			return fmt.Errorf("%s should not be there", key)
		}
	}
	if len(want) == 0 {
		return fmt.Errorf("nothing was compared")
	}
	return nil
}

// nanoDollar allows for the sum of floats.
const nanoDollar = 1e-9
