package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

var (
	utc      = query.Calendar{Zone: time.UTC}
	errCosts = errors.New("this is OpenAI's export of costs, which has no tokens; export the activity data instead")
)

// counts is the usage that an export states.
type counts struct {
	requests int64
	tokens   usage.Tokens
	// An export may lack any of these columns.
	hasRequests, hasCached, hasCacheWrite bool
}

// plus states a count only if both do.
func (c counts) plus(d counts) counts {
	if c == (counts{}) || d == (counts{}) {
		return cmp.Or(c, d)
	}
	return counts{
		requests: c.requests + d.requests, tokens: c.tokens.Add(d.tokens),
		hasRequests: c.hasRequests && d.hasRequests, hasCached: c.hasCached && d.hasCached, hasCacheWrite: c.hasCacheWrite && d.hasCacheWrite,
	}
}

// group is what an export's rows are grouped by. A value is empty where they are not.
type group struct{ model, tier, project, user, key, batch string }

// mayShare reports whether a request can be in both groups.
func (g group) mayShare(h group) bool {
	fit := func(a, b string) bool { return a == b || a == "" || b == "" }
	return fit(g.model, h.model) && fit(g.tier, h.tier) && fit(g.project, h.project) &&
		fit(g.user, h.user) && fit(g.key, h.key) && fit(g.batch, h.batch)
}

// bucket is a group's usage in a span within one UTC day.
type bucket struct {
	query.Span
	group
}

// export is one file or page of OpenAI's.
type export struct {
	name    string
	buckets map[bucket]counts
	// span covers the buckets with no usage too.
	span    query.Span
	hasMore bool
}

func (r *row) hasUsage() bool { return r.InputTokens+r.OutputTokens+r.Requests != "" }

func (e *export) add(r *row) error {
	span, err := spanOf(r)
	if err != nil {
		return err
	}
	e.span = hull(e.span, span)
	if !r.hasUsage() {
		return nil
	}
	var v values
	c := counts{
		requests: v.optionalCount("num_model_requests", r.Requests),
		tokens: usage.Tokens{
			Input: v.count("input_tokens", r.InputTokens), Output: v.count("output_tokens", r.OutputTokens),
			CachedInput: v.optionalCount("input_cached_tokens", r.Cached), CacheWrite: v.optionalCount("input_cache_write_tokens", r.CacheWrite),
		},
		hasRequests: r.Requests != "", hasCached: r.Cached != "", hasCacheWrite: r.CacheWrite != "",
	}
	lower := func(c cell) string { return strings.ToLower(string(c)) }
	b := bucket{span, group{
		model: lower(r.Model), tier: lower(r.ServiceTier), batch: lower(r.Batch),
		project: string(r.Project), user: string(r.User), key: string(r.Key),
	}}
	if c.requests > 0 || c.tokens.Total() > 0 {
		e.buckets[b] = e.buckets[b].plus(c)
	}
	return v.err
}

func spanOf(r *row) (query.Span, error) {
	var v values
	span := query.Span{Start: v.time("start_time", r.Start, r.StartISO)}
	midnight := utc.Start(utc.DayOf(span.Start) + 1)
	span.End = midnight
	if r.End+r.EndISO != "" {
		span.End = v.time("end_time", r.End, r.EndISO)
	}
	if v.err == nil && (!span.End.After(span.Start) || span.End.After(midnight)) {
		return span, fmt.Errorf("the bucket from %s to %s is not within one UTC day; export by day, hour or minute",
			span.Start.Format(time.RFC3339), span.End.Format(time.RFC3339))
	}
	return span, v.err
}

// hull returns the shortest span that holds both. a may be zero.
func hull(a, b query.Span) query.Span {
	if a.Start.IsZero() || b.Start.Before(a.Start) {
		a.Start = b.Start
	}
	if b.End.After(a.End) {
		a.End = b.End
	}
	return a
}

// covered returns the times that the exports cover, in order and apart from each other.
func covered(exports []*export) (spans []query.Span) {
	for _, e := range slices.SortedFunc(slices.Values(exports), func(a, b *export) int { return a.span.Start.Compare(b.span.Start) }) {
		last := len(spans) - 1
		switch {
		case e.span.Start.IsZero():
		case last >= 0 && !e.span.Start.After(spans[last].End):
			spans[last] = hull(spans[last], e.span)
		default:
			spans = append(spans, e.span)
		}
	}
	return spans
}

// join takes each bucket once. Of two that differ, the larger was exported later.
func join(exports []*export) (map[bucket]counts, error) {
	all := map[bucket]counts{}
	for _, e := range exports {
		for b, c := range e.buckets {
			if c.tokens.Total() >= all[b].tokens.Total() {
				all[b] = c
			}
		}
	}
	return all, checkOverlaps(exports)
}

// series is the buckets of one group and width that an export has in a day.
type series struct {
	group
	width  time.Duration
	export *export
}

// checkOverlaps refuses exports that may hold the same requests in buckets that cannot be matched.
func checkOverlaps(exports []*export) error {
	days := map[query.Day]map[series]query.Span{}
	for _, e := range exports {
		for b := range e.buckets {
			day := utc.DayOf(b.Start)
			if days[day] == nil {
				days[day] = map[series]query.Span{}
			}
			s := series{b.group, b.End.Sub(b.Start), e}
			days[day][s] = hull(days[day][s], b.Span)
		}
	}
	for i, later := range exports {
		for _, earlier := range exports[:i] {
			shared := query.Span{Start: latest(earlier.span.Start, later.span.Start), End: earliest(earlier.span.End, later.span.End)}
			for day := utc.DayOf(shared.Start); shared.Start.Before(shared.End) && utc.Start(day).Before(shared.End); day++ {
				if clash(days[day], earlier, later) {
					return errors.New(human.Printable(fmt.Sprintf("%s and %s both cover %s, but are grouped differently, so usage would count twice; pass one of them",
						earlier.name, later.name, day)))
				}
			}
		}
	}
	return nil
}

func clash(day map[series]query.Span, one, other *export) bool {
	for a, aSpan := range day {
		if a.export != one {
			continue
		}
		for b, bSpan := range day {
			alike := a.group == b.group && a.width == b.width
			if b.export == other && !alike && a.mayShare(b.group) && aSpan.Start.Before(bSpan.End) && bSpan.Start.Before(aSpan.End) {
				return true
			}
		}
	}
	return false
}

func latest(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
