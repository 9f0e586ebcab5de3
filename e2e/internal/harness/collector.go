package harness

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

// CollectorConfig receives OTLP at two host:port addresses, and forwards it to
// a Prometheus that runs with --web.enable-otlp-receiver.
func CollectorConfig(httpAddr, grpcAddr, prometheusURL string) string {
	return fmt.Sprintf(`receivers:
  otlp:
    protocols:
      http: {endpoint: %q}
      grpc: {endpoint: %q}
exporters:
  otlp_http:
    endpoint: %s/api/v1/otlp
service:
  pipelines:
    metrics: {receivers: [otlp], exporters: [otlp_http]}
`, httpAddr, grpcAddr, prometheusURL)
}

// The Collector's own metrics would take a fixed port, and its log says when it is ready.
const collectorOverlay = "service: {telemetry: {metrics: {level: none}, logs: {level: info}}}\n"

// StartCollector starts an OpenTelemetry Collector and waits until it is ready.
// vars, which may be nil, are for the ${env:NAME} references in config.
func StartCollector(t testing.TB, config string, vars map[string]string, flags ...string) *Process {
	t.Helper()
	env := NewEnv(t)
	maps.Copy(env.Vars, vars)
	collector := env.Start(Tool(t, "otelcol"), append([]string{
		"--config=file:" + WriteFile(t, filepath.Join(env.Home, "config.yaml"), config),
		"--config=file:" + WriteFile(t, filepath.Join(env.Home, "overlay.yaml"), collectorOverlay),
	}, flags...)...)
	collector.Await(func() error {
		if !strings.Contains(collector.Stderr(), "Everything is ready") {
			return errors.New("the Collector is not ready")
		}
		return nil
	})
	return collector
}
