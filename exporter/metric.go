// Package exporter defines the metrics, and hands a Snapshot of their values
// to Prometheus or to OpenTelemetry.
package exporter

import "strings"

// Kind is a metric's type.
type Kind uint8

// The kinds of metric.
const (
	Counter Kind = iota
	Gauge
	Histogram
)

// String returns the type's name in Prometheus.
func (k Kind) String() string { return [...]string{"counter", "gauge", "histogram"}[k] }

// Metric is the one definition from which the scrape, the push and the reference page come.
type Metric struct {
	// Name and Unit are OpenTelemetry's.
	Name   string
	Unit   string
	Kind   Kind
	Help   string
	Labels []string
	// Bounds are a histogram's classic buckets.
	Bounds []float64
	// Native gives a histogram exponential buckets too.
	Native bool
}

// PrometheusName is what Prometheus itself makes of the name and unit when they arrive by OTLP.
func (m *Metric) PrometheusName() string {
	name := strings.ReplaceAll(m.Name, ".", "_")
	switch m.Unit {
	case "s":
		name += "_seconds"
	case "By":
		name += "_bytes"
	case "1":
		name += "_ratio"
	}
	if m.Kind == Counter {
		name += "_total"
	}
	return name
}

// IsUsage tells the metrics of usage, which get the constant labels, from the exporter's own.
func (m *Metric) IsUsage() bool { return !strings.HasPrefix(m.Name, "codex.exporter.") }
