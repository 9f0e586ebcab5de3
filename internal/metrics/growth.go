package metrics

import (
	"time"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

// Growth says by how much a few entries at a time raise the lifetime series.
type Growth struct {
	metrics histogramMetrics
	homes   series[query.Origin, home]
	builder *Builder
}

// NewGrowth returns a Growth of the counters that the settings leave on, and maybe of the histograms.
func NewGrowth(c *config.Config, histograms bool) *Growth {
	g := &Growth{metrics: newHistogramMetrics(c), builder: NewBuilder(c, time.Time{})}
	for name, f := range g.builder.families {
		if f != nil && f.Metric.Kind == exporter.Histogram && !histograms {
			g.builder.families[name] = nil
		}
	}
	return g
}

// Add counts an entry.
func (g *Growth) Add(e *count.Publication) {
	g.homes.at(query.Origin{Agent: e.Session.Agent, Home: e.Home}).add(e, &g.metrics)
}

// Take gives visit what was added since the last Take, as series that began from zero.
func (g *Growth) Take(visit func(*exporter.Metric, *exporter.Series)) {
	for o, h := range g.homes {
		h.Lifetime.collect(g.builder, o)
		h.Activity.collect(g.builder, o)
	}
	clear(g.homes)
	for i := range g.builder.snapshot.Families {
		f := &g.builder.snapshot.Families[i]
		for j := range f.Series {
			visit(f.Metric, &f.Series[j])
		}
		f.Series = f.Series[:0]
	}
}
