// Package backfill turns the ledger into samples of the lifetime series at
// their true times, for a store that has not seen them.
package backfill

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
)

// Options choose the samples.
type Options struct {
	// Since may be zero, for all history. Earlier usage is in the totals in any case.
	Since, Until time.Time
	// Step is a whole number of seconds. Samples fall on its multiples, and count what came before them.
	Step       time.Duration
	Histograms bool
}

// Dawn is before any agent kept logs. An older time comes from a wrong clock,
// and must not stretch the history over decades.
func Dawn() time.Time { return time.Date(2023, time.January, 1, 0, 0, 0, 0, time.UTC) }

// History takes published entries. It keeps only the steps at which a series
// grew, so neither the entries nor the samples are ever all in memory.
type History struct {
	config  *config.Config
	options Options
	// Steps are numbered from origin, in Unix seconds. None after last is written.
	origin, seconds int64
	last            step

	growth *metrics.Growth
	// current is the step of the entries that growth holds.
	current step
	byKey   map[string]*series
	key     []byte
}

type step int32

// New returns an empty history.
func New(c *config.Config, o Options) *History {
	h := &History{config: c, options: o, seconds: int64(o.Step / time.Second)}
	h.origin = max(o.Since.Unix(), Dawn().Unix()) / h.seconds * h.seconds
	h.last = step(max(o.Until.Unix()-h.origin, 0) / h.seconds)
	h.growth = metrics.NewGrowth(c, o.Histograms)
	h.byKey = map[string]*series{}
	return h
}

// Add takes an entry.
func (h *History) Add(e *count.Publication) {
	if s := h.stepAfter(e.Time); s != h.current {
		h.growth.Take(h.record)
		h.current = s
	}
	h.growth.Add(e)
}

// stepAfter is the first step that counts an event, or last+1 if none does.
func (h *History) stepAfter(t time.Time) step {
	if t.Unix() < h.origin {
		return 0
	}
	return step(min((t.Unix()-h.origin)/h.seconds, int64(h.last)) + 1)
}

func (h *History) timeOf(s step) time.Time { return time.Unix(h.origin+int64(s)*h.seconds, 0) }

func (h *History) record(m *exporter.Metric, grown *exporter.Series) {
	h.key = append(h.key[:0], m.Name...)
	for _, value := range grown.Labels {
		h.key = append(append(h.key, 0xff), value...) // That byte is in no UTF-8 text.
	}
	s := h.byKey[string(h.key)]
	if s == nil {
		s = &series{metric: m, labels: grown.Labels, created: grown.Created}
		h.byKey[string(h.key)] = s
	}
	if grown.Created.Before(s.created) {
		s.created = grown.Created
	}
	if h.current <= h.last {
		s.grow(h.current, grown)
	}
}

// Samples ends the collecting, and returns what is to be written.
func (h *History) Samples() *Samples {
	h.growth.Take(h.record)
	out := &Samples{history: h, first: h.last}
	for _, s := range h.byKey {
		s.compact()
		// increase() needs a zero before the first growth. A series that first
		// grows after the end gets only that, for its live samples to rise from.
		s.first = h.last
		if i := slices.IndexFunc(s.changes, func(c change) bool { return c.step > 0 }); i >= 0 {
			s.first = s.changes[i].step - 1
		}
		out.series, out.first = append(out.series, s), min(out.first, s.first)
	}
	// Usage from before Since is there from the first step. Usage with an impossibly early date starts at the same step as other series.
	if h.options.Since.After(Dawn()) && slices.ContainsFunc(out.series, (*series).opensAboveZero) {
		out.first = 0
	}
	for _, s := range out.series {
		if s.opensAboveZero() {
			s.first = out.first
		}
	}
	slices.SortFunc(out.series, func(a, b *series) int {
		return cmp.Or(strings.Compare(a.metric.Name, b.metric.Name), slices.Compare(a.labels, b.labels))
	})
	return out
}

// Samples is every series at every step from its beginning to the end. A
// store forgets a series after five minutes, so idle steps cannot be left out.
type Samples struct {
	history *History
	series  []*series
	first   step
}

// From is the time of the first sample.
func (s *Samples) From() time.Time { return s.history.timeOf(s.first) }

// To is the time of the last samples.
func (s *Samples) To() time.Time { return s.history.timeOf(s.history.last) }

// Series is the number of series. Here and in Points, a histogram counts as one.
func (s *Samples) Series() int { return len(s.series) }

// Points is the number of samples.
func (s *Samples) Points() (n int64) {
	for _, one := range s.series {
		n += int64(s.history.last-one.first) + 1
	}
	return n
}

// Batches yields a snapshot for each step, oldest first, in groups of at most
// limit points. A step with more than that is a group of its own.
func (s *Samples) Batches(limit int) iter.Seq2[[]*exporter.Snapshot, int] {
	return func(yield func([]*exporter.Snapshot, int) bool) {
		cursors := make([]*cursor, len(s.series))
		for i, one := range s.series {
			cursors[i] = one.start()
		}
		var (
			batch  []*exporter.Snapshot
			points int
		)
		for at := s.first; at <= s.history.last; at++ {
			snapshot, n := s.snapshot(cursors, at)
			if points > 0 && points+n > limit {
				if !yield(batch, points) {
					return
				}
				batch, points = nil, 0
			}
			batch, points = append(batch, snapshot), points+n
		}
		if points > 0 {
			yield(batch, points)
		}
	}
}

func (s *Samples) snapshot(cursors []*cursor, at step) (snapshot *exporter.Snapshot, points int) {
	snapshot = &exporter.Snapshot{Time: s.history.timeOf(at), ConstantLabels: s.history.config.Labels.Constant}
	var family *exporter.Family
	for _, c := range cursors {
		if at < c.first {
			continue
		}
		if family == nil || family.Metric != c.metric {
			snapshot.Families = append(snapshot.Families, exporter.Family{Metric: c.metric})
			family = &snapshot.Families[len(snapshot.Families)-1]
		}
		c.advance(at)
		family.Series, points = append(family.Series, c.now), points+1
	}
	return snapshot, points
}
