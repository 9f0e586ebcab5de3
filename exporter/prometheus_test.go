package exporter_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
	"github.com/codex-exporter/codex-exporter/usage"
)

func gatherHistogram(t *testing.T, c prometheus.Collector, name string) *dto.Histogram {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(c)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == name {
			return family.GetMetric()[0].GetHistogram()
		}
	}
	t.Fatal("no family", name)
	return nil
}

// buckets returns the classic counts by bound, and the native ones by index.
func buckets(h *dto.Histogram) (classic map[float64]uint64, native map[int32]int64) {
	classic, native = map[float64]uint64{}, map[int32]int64{}
	for _, b := range h.GetBucket() {
		classic[b.GetUpperBound()] = b.GetCumulativeCount()
	}
	var (
		index int32
		count int64
	)
	deltas := h.GetPositiveDelta()
	for _, span := range h.GetPositiveSpan() {
		index += span.GetOffset()
		for range span.GetLength() {
			if count += deltas[0]; count > 0 {
				native[index] = count
			}
			index, deltas = index+1, deltas[1:]
		}
	}
	return classic, native
}

func TestAHistogramIsBothClassicAndNativeAsTheLibrarysOwnIs(t *testing.T) {
	const name = "codex_usage_request_input_tokens"
	var bounds []float64
	for _, m := range exporter.Metrics() {
		if m.PrometheusName() == name {
			bounds = m.Bounds
		}
	}
	reference := prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Buckets: bounds, NativeHistogramBucketFactor: 1.1})
	c, first := config.Default(), time.Unix(1_790_000_000, 0)
	sums := metrics.New(&c, time.Now)
	for _, n := range []int64{4096, 4097, 0, 1, 1000, 1001, 1000, 131072, 272000, 5_000_000} {
		reference.Observe(float64(n))
		sums.Add(&count.Publication{Entry: count.Entry{
			Event:  usage.Event{Kind: usage.KindRequest, Time: first, Session: &usage.Session{}},
			Growth: count.Growth{Final: true, Whole: usage.Tokens{Input: n}},
		}})
	}
	want, got := gatherHistogram(t, reference, name), gatherHistogram(t, exporter.NewCollector(sums.Snapshot), name)
	wantClassic, wantNative := buckets(want)
	gotClassic, gotNative := buckets(got)
	if diff := cmp.Diff(wantClassic, gotClassic) + cmp.Diff(wantNative, gotNative); diff != "" {
		t.Error(diff)
	}
	if got.GetSchema() != want.GetSchema() || got.GetZeroCount() != 1 || got.GetSampleCount() != 10 || got.GetSampleSum() != want.GetSampleSum() ||
		!got.GetCreatedTimestamp().AsTime().Equal(first) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
