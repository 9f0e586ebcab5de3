package exporter

import (
	"time"

	"go.opentelemetry.io/otel/attribute"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/otlp/metrics/v1"
)

const cumulative = otlp.AggregationTemporality_AGGREGATION_TEMPORALITY_CUMULATIVE

// OTLPMetrics names each metric once, with its points from all the snapshots. The points are
// cumulative, and histograms have the classic buckets, so that they become the same series as when scraped.
func OTLPMetrics(snapshots ...*Snapshot) []*otlp.Metric {
	var metrics []*otlp.Metric
	byName := map[string]*otlp.Metric{}
	for _, s := range snapshots {
		for _, f := range s.Families {
			m := byName[f.Metric.Name]
			if m == nil {
				m = f.Metric.withoutPoints()
				byName[m.Name] = m
				metrics = append(metrics, m)
			}
			for _, series := range f.Series {
				s.addPoint(m, f.Metric, series)
			}
		}
	}
	return metrics
}

func (m *Metric) withoutPoints() *otlp.Metric {
	out := &otlp.Metric{Name: m.Name, Description: m.Help, Unit: m.Unit}
	switch m.Kind {
	case Counter:
		out.Data = &otlp.Metric_Sum{Sum: &otlp.Sum{AggregationTemporality: cumulative, IsMonotonic: true}}
	case Histogram:
		out.Data = &otlp.Metric_Histogram{Histogram: &otlp.Histogram{AggregationTemporality: cumulative}}
	case Gauge:
		out.Data = &otlp.Metric_Gauge{Gauge: &otlp.Gauge{}}
	}
	return out
}

func (s *Snapshot) addPoint(to *otlp.Metric, m *Metric, series Series) {
	switch data := to.Data.(type) {
	case *otlp.Metric_Sum:
		data.Sum.DataPoints = append(data.Sum.DataPoints, s.number(m, series))
	case *otlp.Metric_Histogram:
		data.Histogram.DataPoints = append(data.Histogram.DataPoints, s.distribution(m, series))
	case *otlp.Metric_Gauge:
		data.Gauge.DataPoints = append(data.Gauge.DataPoints, s.number(m, series))
	}
}

func (s *Snapshot) number(m *Metric, series Series) *otlp.NumberDataPoint {
	return &otlp.NumberDataPoint{
		Attributes: s.attributes(m, series.Labels), StartTimeUnixNano: s.start(series.Created), TimeUnixNano: unixNano(s.Time),
		Value: &otlp.NumberDataPoint_AsDouble{AsDouble: series.Value},
	}
}

func (s *Snapshot) distribution(m *Metric, series Series) *otlp.HistogramDataPoint {
	d := series.Distribution
	return &otlp.HistogramDataPoint{
		Attributes: s.attributes(m, series.Labels), StartTimeUnixNano: s.start(series.Created), TimeUnixNano: unixNano(s.Time),
		Count: d.Count, Sum: new(d.Sum), ExplicitBounds: m.Bounds, BucketCounts: d.Buckets,
	}
}

// start keeps a point valid when the clock that wrote a log ran ahead of ours.
func (s *Snapshot) start(created time.Time) uint64 { return min(unixNano(created), unixNano(s.Time)) }

// unixNano is 0, which OTLP reads as unknown, for the zero time and any other before 1970.
func unixNano(t time.Time) uint64 {
	if t.Unix() < 0 {
		return 0
	}
	return uint64(t.UnixNano())
}

func (s *Snapshot) attributes(m *Metric, values []string) []*common.KeyValue {
	pairs := make([]attribute.KeyValue, 0, len(values)+len(s.ConstantLabels))
	for i, name := range m.Labels {
		if values[i] != "" {
			pairs = append(pairs, attribute.String(name, values[i]))
		}
	}
	for name, value := range s.ConstantLabels {
		if m.takes(name) {
			pairs = append(pairs, attribute.String(name, value))
		}
	}
	return OTLPAttributes(pairs...)
}

// OTLPAttributes encodes attributes whose values are text, in the order of their names.
func OTLPAttributes(pairs ...attribute.KeyValue) []*common.KeyValue {
	set := attribute.NewSet(pairs...)
	encoded := make([]*common.KeyValue, set.Len())
	for i, pair := range set.ToSlice() {
		text := &common.AnyValue_StringValue{StringValue: pair.Value.AsString()}
		encoded[i] = &common.KeyValue{Key: string(pair.Key), Value: &common.AnyValue{Value: text}}
	}
	return encoded
}
