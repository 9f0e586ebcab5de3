package report

import (
	"bufio"
	"io"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/codex-exporter/codex-exporter/exporter"
)

// WritePrometheus writes a snapshot for node_exporter's textfile collector,
// which refuses timestamps, and has Go and process metrics of its own.
func WritePrometheus(w io.Writer, snapshot *exporter.Snapshot) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(exporter.NewCollector(func() *exporter.Snapshot { return snapshot }))
	families, err := registry.Gather()
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(out, family); err != nil {
			return err
		}
	}
	return out.Flush()
}
