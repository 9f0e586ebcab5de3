package exporter_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	otlp "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/codex-exporter/codex-exporter/exporter"
)

func TestOTLPNamesEachMetricOnceWithAllItsPoints(t *testing.T) {
	size := &exporter.Metric{Name: "codex.usage.size", Unit: "s", Kind: exporter.Histogram, Labels: []string{"model", "server"}, Bounds: []float64{1, 5}, Native: true}
	ready := &exporter.Metric{Name: "codex.exporter.ready", Kind: exporter.Gauge}
	calls := &exporter.Metric{Name: "codex.usage.calls", Help: "Calls.", Kind: exporter.Counter}
	first := &exporter.Snapshot{Time: time.Unix(0, 200), ConstantLabels: map[string]string{"a": "web", "model": "constant"}, Families: []exporter.Family{
		{Metric: size, Series: []exporter.Series{{
			Labels: []string{"m", ""}, Created: time.Unix(0, 100), Distribution: &exporter.Distribution{Count: 3, Sum: 9.5, Buckets: []uint64{2, 0, 1}},
		}}},
		{Metric: ready, Series: []exporter.Series{{Value: 0}}},
	}}
	second := &exporter.Snapshot{Time: time.Unix(0, 300), Families: []exporter.Family{
		{Metric: calls, Series: []exporter.Series{{Value: 7, Created: time.Unix(0, 999)}}},
		{Metric: ready, Series: []exporter.Series{{Value: 1}}},
	}}
	var want otlp.ScopeMetrics
	err := prototext.Unmarshal([]byte(`
		metrics { name: "codex.usage.size" unit: "s" histogram {
			aggregation_temporality: AGGREGATION_TEMPORALITY_CUMULATIVE
			data_points {
				attributes { key: "a" value { string_value: "web" } }
				attributes { key: "model" value { string_value: "m" } }
				start_time_unix_nano: 100 time_unix_nano: 200 count: 3 sum: 9.5 explicit_bounds: [1, 5] bucket_counts: [2, 0, 1]
			}
		} }
		metrics { name: "codex.exporter.ready" gauge {
			data_points { time_unix_nano: 200 as_double: 0 }
			data_points { time_unix_nano: 300 as_double: 1 }
		} }
		metrics { name: "codex.usage.calls" description: "Calls." sum {
			aggregation_temporality: AGGREGATION_TEMPORALITY_CUMULATIVE is_monotonic: true
			data_points { start_time_unix_nano: 300 time_unix_nano: 300 as_double: 7 }
		} }`), &want)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want.Metrics, exporter.OTLPMetrics(first, second), protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
}
