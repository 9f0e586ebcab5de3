package harness_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

func TestAPointPassesThroughTheCollectorIntoPrometheus(t *testing.T) {
	prometheus := harness.StartPrometheus(t, harness.PrometheusOptions{Flags: []string{"--web.enable-otlp-receiver"}})
	addr := harness.FreeAddr(t)
	collector := harness.StartCollector(t, harness.CollectorConfig(addr, harness.FreeAddr(t), prometheus.URL), nil)

	now := time.Now()
	point := fmt.Sprintf(`{"resourceMetrics":[{"scopeMetrics":[{"metrics":[
		{"name":"answer","gauge":{"dataPoints":[{"timeUnixNano":"%d","asDouble":42}]}}]}]}]}`, now.UnixNano())
	response, err := http.Post("http://"+addr+"/v1/metrics", "application/json", strings.NewReader(point))
	harness.Must(t, err)
	response.Body.Close()

	prometheus.AwaitValue("answer", 42)
	series := prometheus.QueryRange("answer", now, now.Add(time.Minute), time.Minute)
	if len(series) != 1 || len(series[0].Points) != 2 || series[0].Points[1].Value != 42 {
		t.Errorf("the range query gives %v, want 42 twice", series)
	}
	if got := prometheus.Value("6 * 7"); got != 42 {
		t.Errorf("the scalar query gives %v, want 42", got)
	}
	if code := collector.Stop(); code != 0 {
		t.Errorf("the Collector stopped with status %d", code)
	}
}
