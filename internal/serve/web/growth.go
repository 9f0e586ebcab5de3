package web

import (
	"fmt"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

// growth is the chart of a session's context.
type growth struct {
	curve
	// Layers are in the order of painting. Each reaches down to the axis, and the later ones cover its lower part.
	Layers []layer
	// Misses count the cache misses of each cause, in words.
	Misses []string
}

type layer struct{ Source, Area string }

// newGrowth draws the input of each request. They are evenly spaced, since pauses would take most of an axis of time.
func newGrowth(v *visit, x *query.Explanation) (g growth) {
	if len(x.Context) < 2 {
		return g
	}
	rules, ceiling := axis(float64(x.Peak().Input), measure{Tokens: true}.label)
	g.Rules = rules
	g.Layers = stack(x.Context, ceiling)
	g.Ticks = requestTicks(x.Context, v.calendar)
	last := float64(len(x.Context) - 1)
	misses := map[string]int64{}
	for i, p := range x.Context {
		at := mark{X: float64(i) / last, Y: float64(p.Input) / ceiling}
		g.add(at.X, at.Y)
		if p.Miss != count.NoMiss {
			misses[p.Miss]++
			at.Text = fmt.Sprintf("Cache miss %s at %s: %s of %s tokens from the cache", query.MissCauseInWords(p.Miss), v.Clock(p.Time), human.Brief(p.Cached), human.Brief(p.Input))
			g.Dots = withMark(g.Dots, at)
		}
	}
	for _, cause := range count.MissCauses() {
		if n := misses[cause]; n > 0 {
			g.Misses = append(g.Misses, human.Thousands(n)+" "+query.MissCauseInWords(cause))
		}
	}
	for _, t := range x.Compactions {
		after, _ := slices.BinarySearchFunc(x.Context, t, func(p query.ContextPoint, t time.Time) int { return p.Time.Compare(t.Add(time.Millisecond)) })
		g.Cuts = withMark(g.Cuts, mark{X: (float64(after) - 0.5) / last, Text: "Compaction at " + v.Clock(t)})
	}
	return g
}

// stack makes a layer of each source. The largest request of a column stands for it, which bounds the drawing's size.
func stack(requests []query.ContextPoint, ceiling float64) (layers []layer) {
	x := func(i int) float64 { return float64(i) / float64(len(requests)-1) }
	var drawn []int
	for i, p := range requests {
		if last := len(drawn) - 1; last < 0 || column(x(drawn[last])) != column(x(i)) {
			drawn = append(drawn, i)
		} else if p.Input > requests[drawn[last]].Input {
			drawn[last] = i
		}
	}
	heights := make([]int64, len(drawn))
	for step := range usage.Sources {
		source := (step + 1) % usage.Sources // The instructions lie lowest, and the unknown input on top.
		var outline curve
		var tokens int64
		for n, i := range drawn {
			tokens += requests[i].Sources[source]
			heights[n] += requests[i].Sources[source]
			outline.add(x(i), float64(heights[n])/ceiling)
		}
		if tokens > 0 {
			layers = append(layers, layer{source.String(), outline.Area()})
		}
	}
	slices.Reverse(layers)
	return layers
}

// requestTicks name the times of some requests. A label that would repeat the one before it is left empty.
func requestTicks(requests []query.ContextPoint, c query.Calendar) (ticks []mark) {
	last := len(requests) - 1
	layout := "15:04"
	if start, end := requests[0].Time, requests[last].Time; !c.SameDay(start, end) {
		layout = "2 Jan 15:04"
	} else if end.Sub(start) < 15*time.Minute {
		layout = "15:04:05"
	}
	// The ticks are evenly spaced, so that they cannot overlap. Each names the nearest request.
	n := timeTicks
	if last < 4*timeTicks && last%(timeTicks-1) != 0 {
		n = 3
	}
	var before string
	for tick := range n {
		x := float64(tick) / float64(n-1)
		at := mark{X: x}
		text := requests[int(x*float64(last)+0.5)].Time.In(c.Zone).Format(layout)
		if text != before && (last > 1 || tick != 1) {
			at.Text = text
			before = text
		}
		ticks = append(ticks, at)
	}
	return ticks
}
