package push

import (
	"iter"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/exporter"
)

// MaxPoints is the most points in a request. It keeps one below the 4 MiB that gRPC servers take by default.
const MaxPoints = 3000

// batches cuts and gathers snapshots into groups of at most limit series.
func batches(snapshots []*exporter.Snapshot, limit int) iter.Seq[[]*exporter.Snapshot] {
	return func(yield func([]*exporter.Snapshot) bool) {
		var batch []*exporter.Snapshot
		room := limit
		for _, s := range snapshots {
			for _, f := range s.Families {
				for rest := f.Series; len(rest) > 0; {
					n := min(room, len(rest))
					part := *s
					part.Families = []exporter.Family{{Metric: f.Metric, Series: rest[:n]}}
					batch = append(batch, &part)
					rest = rest[n:]
					room -= n
					if room > 0 {
						continue
					}
					if !yield(batch) {
						return
					}
					batch, room = nil, limit
				}
			}
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}

// zeroLead is how long before the totals their zeros are dated. Some stores keep only whole seconds.
const zeroLead = time.Second

// fromZero returns the counters and histograms of usage at zero, and the snapshot to follow them.
// A series has one start time in both, or a Collector would take it for two.
func fromZero(s *exporter.Snapshot) (zeros, totals *exporter.Snapshot) {
	zeros = &exporter.Snapshot{Time: s.Time.Add(-zeroLead), ConstantLabels: s.ConstantLabels}
	totals = &exporter.Snapshot{Time: s.Time, ConstantLabels: s.ConstantLabels, Families: slices.Clone(s.Families)}
	for i, f := range s.Families {
		if f.Metric.Kind == exporter.Gauge || !f.Metric.IsUsage() {
			continue
		}
		empty := &exporter.Distribution{Buckets: make([]uint64, len(f.Metric.Bounds)+1)}
		before, after := make([]exporter.Series, len(f.Series)), slices.Clone(f.Series)
		for j := range after {
			if after[j].Created.After(zeros.Time) {
				after[j].Created = zeros.Time
			}
			before[j] = exporter.Series{Labels: after[j].Labels, Created: after[j].Created, Distribution: empty}
		}
		zeros.Families = append(zeros.Families, exporter.Family{Metric: f.Metric, Series: before})
		totals.Families[i].Series = after
	}
	return zeros, totals
}
