// Package metrics sums the ledger's entries into the series of the usage metrics.
package metrics

import (
	"time"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Totals sums what serve has published. It is not safe for concurrent use.
type Totals struct {
	// Spending has what the gauges and the page show.
	Spending *query.Spending

	config  *config.Config
	now     func() time.Time
	metrics histogramMetrics
	homes   series[query.Origin, home]
	last    lastSession
}

// lastSession is that of the last entry, which the next one most often shares.
type lastSession struct {
	of      *usage.Session
	label   string
	home    *home
	session *session
}

// home holds the series of one origin.
type home struct {
	Lifetime lifetime
	Activity activity
	Sessions series[string, session]
	LastHour lastHour
	// Corrected has the days from which usage was retracted, with sums of nothing.
	Corrected series[query.DayKey, query.Sum]
}

type histogramMetrics struct {
	Input, Output, Cost, sessionTokens, turn, FirstToken, Tool *exporter.Metric
	// GenAI is nil unless the settings ask for it.
	GenAI *exporter.Metric
}

func newHistogramMetrics(c *config.Config) histogramMetrics {
	all := NewBuilder(&config.Config{}, time.Time{})
	metric := func(name string) *exporter.Metric { return all.Family(name).Metric }
	m := histogramMetrics{
		Input:         metric("codex.usage.request.input_tokens"),
		Output:        metric("codex.usage.request.output_tokens"),
		Cost:          metric("codex.usage.request.cost.usd"),
		sessionTokens: metric("codex.usage.session.request_tokens"),
		turn:          metric("codex.usage.turn.duration"),
		FirstToken:    metric("codex.usage.turn.first_token"),
		Tool:          metric("codex.usage.tool.duration"),
	}
	if c.Metrics.GenAI {
		m.GenAI = metric(genAIMetric)
	}
	return m
}

// New returns empty totals.
func New(c *config.Config, now func() time.Time) *Totals {
	return &Totals{Spending: query.NewSpending(c, now), config: c, now: now, metrics: newHistogramMetrics(c)}
}

// Add takes a publication.
func (t *Totals) Add(e *count.Publication) {
	last := &t.last
	if e.Session != last.of || e.Home != last.label {
		*last = lastSession{of: e.Session, label: e.Home, home: t.homes.at(query.Origin{Agent: e.Session.Agent, Home: e.Home})}
	}
	if e.Kind == usage.KindContext {
		last.home.add(e, &t.metrics)
		return
	}
	last.home.LastHour.add(e, t.now)
	if e.Retracts {
		origin := query.Origin{Agent: e.Session.Agent, Home: e.Home}
		day := last.home.Corrected.at(query.DayKey{Origin: origin, Day: t.Spending.DayOf(e.Time), Model: e.Request.Model, Project: e.Session.Project})
		day.SomePriced = day.SomePriced || e.Price.Priced
		last.home.add(e, &t.metrics)
		return
	}
	if last.session == nil {
		last.session = last.home.Sessions.at(e.Session.ID)
	}
	last.session.add(e, t.metrics.sessionTokens)
	last.home.add(e, &t.metrics)
}

func (h *home) add(e *count.Publication, m *histogramMetrics) {
	switch e.Kind {
	case usage.KindRequest:
		h.Lifetime.add(e, m)
	case usage.KindContext:
		h.Lifetime.Context.add(e)
	default:
		h.Activity.add(e, m)
	}
}

// Collect adds every usage metric to a snapshot.
func (t *Totals) Collect(b *Builder) {
	now := b.snapshot.Time
	t.CollectLifetime(b)
	t.collectSessions(b, now)
	t.collectDearestSessions(b, now)
	collectSpend(b, t.config, t.gaugeDays, now)
	collectQuotas(b, t.Spending, now)
}

// gaugeDays also yields the days that corrections may have emptied, so that their gauges fall to 0.
// If they ended instead, a query that looks back for sleeping machines would keep their last values.
func (t *Totals) gaugeDays(yield func(query.DayKey, *query.Sum) bool) {
	all := []map[query.DayKey]*query.Sum{t.Spending.Days}
	for _, h := range t.homes {
		all = append(all, h.Corrected)
	}
	for _, days := range all {
		for key, sum := range days {
			if !yield(key, sum) {
				return
			}
		}
	}
}

// CollectLifetime adds the lifetime counters and histograms, which do not depend on the snapshot's time.
func (t *Totals) CollectLifetime(b *Builder) {
	for o, h := range t.homes {
		h.Lifetime.collect(b, o)
		h.Activity.collect(b, o)
	}
}

// Snapshot returns the usage metrics alone.
func (t *Totals) Snapshot() *exporter.Snapshot {
	b := NewBuilder(t.config, t.now())
	t.Collect(b)
	return b.Snapshot()
}
