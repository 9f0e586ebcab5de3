package count

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

// runs holds the tagged runs of each session, in the order in which they began.
type runs map[SessionID][]run

type run struct {
	start, end time.Time
	tags       usage.Tags
}

// add takes a fact of usage.KindRun. A run is recorded again whenever it gets longer, so the longest record wins.
func (r runs) add(fact *usage.Event) {
	id := IDOf(fact.Session)
	next := run{fact.Time, fact.Time.Add(fact.Run.Length), fact.Run.Tags}
	i, known := slices.BinarySearchFunc(r[id], next, func(a, b run) int {
		return cmp.Or(a.start.Compare(b.start), cmp.Compare(a.tags, b.tags))
	})
	switch {
	case !known:
		r[id] = slices.Insert(r[id], i, next)
	case next.end.After(r[id][i].end):
		r[id][i] = next
	}
}

// tagsOf returns a request's tags. If runs are nested, it has the tags of all, and the inner run wins a conflict.
func (r runs) tagsOf(fact *usage.Event) usage.Tags {
	tags := fact.Request.Tags
	for _, run := range r[IDOf(fact.Session)] {
		if fact.Time.Before(run.start) || fact.Time.After(run.end) {
			continue
		}
		if tags == "" {
			tags = run.tags
			continue
		}
		both := maps.Collect(tags.All())
		maps.Insert(both, run.tags.All())
		tags = usage.NewTags(both)
	}
	return tags
}
