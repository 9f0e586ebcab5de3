package web

import (
	"cmp"
	"hash/fnv"
	"math"
	"slices"
	"strconv"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

const (
	// colors is the number of colours in the style sheet, and the number of the grey beside them.
	colors = 10
	// legendModels is how many models the legend names for their total alone.
	legendModels = 6
	// mostTicks bounds the labels under a chart.
	mostTicks = 7
)

// measure sizes usage in tokens or in cents.
type measure struct{ Tokens bool }

// measureOf is the one that the URL asks for, else tokens if cost would leave most of the usage out.
func (v *visit) measureOf(total query.Sum) measure {
	return measure{Tokens: v.Place.In == inTokens || v.Place.In == "" && (total.Cost == 0 || mostlyUnpriced(total))}
}

func mostlyUnpriced(s query.Sum) bool { return s.Unpriced > s.Tokens.Total()/2 }

func (m measure) size(s query.Sum) float64 {
	if m.Tokens {
		return float64(s.Tokens.Total())
	}
	return 100 * s.Cost.USD()
}

// Of says a sum in the measure.
func (m measure) Of(s query.Sum) string {
	if m.Tokens {
		return human.Brief(s.Tokens.Total())
	}
	return s.MarkedPrice()
}

func (m measure) label(size float64) string {
	if m.Tokens {
		return human.Brief(int64(size))
	}
	return dollars(size / 100)
}

// rule is a line across a chart, at a ratio of its height.
type rule struct {
	Label  string
	Height float64
}

// axis covers highest with at most five round steps of 1 or more.
func axis(highest float64, label func(float64) string) (rules []rule, ceiling float64) {
	highest = max(highest, 1)
	for unit := 1.0; ; unit *= 10 {
		for _, factor := range []float64{1, 2, 5} {
			step := unit * factor
			steps := math.Ceil(highest / step)
			if steps > 5 {
				continue
			}
			for i := 0.0; i <= steps; i++ {
				rules = append(rules, rule{label(step * i), i / steps})
			}
			return rules, step * steps
		}
	}
}

// chart is a row of stacked bars. Sizes are ratios of what contains them.
type chart struct {
	measure
	Rules  []rule
	Bars   []bar
	Legend []part
	// Unpriced says that some bar has the mark of unpriced usage.
	Unpriced bool

	models  []string
	colorOf map[string]int
}

type bar struct {
	// URL is empty for a bar of no usage.
	Name, Amount, Tick, URL string
	// Brief is the name beside a bar that lies on its side.
	Brief string
	Size  float64
	Parts []part
	// Late says that the bar is in the chart's second half.
	Late bool
	// Capped marks usage that the bar leaves out for having no price.
	Capped bool
}

// part is one model's usage, or that of all the small ones.
type part struct {
	query.Share
	Color int
	Size  float64
	URL   string
}

func (v *visit) newChart(o *query.Overview, m measure) chart {
	c := chart{measure: m, Unpriced: o.Total.Unpriced > 0 && !m.Tokens}
	var highest float64
	for _, s := range o.Slices {
		highest = max(highest, m.size(s.Sum))
	}
	rules, ceiling := axis(highest, m.label)
	c.Rules = rules
	c.models = c.notable(o)
	c.colorOf = paint(v.Models, c.models)
	c.Legend = c.parts(o.Rankings[query.Model], o.Total)
	for i := range c.Legend {
		p := &c.Legend[i]
		p.URL = v.Place.At("by/model").URL()
		if p.Color != colors {
			p.URL = v.Place.Narrowed(query.Model, p.Name).URL()
		}
	}
	every := tickEvery(o.Step, len(o.Slices))
	layout := layouts[o.Step].tick
	if last := len(o.Slices) - 1; o.Step == query.Hour && !v.calendar.SameDay(o.Slices[0].Start, o.Slices[last].Start) {
		layout = layouts[o.Step].brief // An hour alone could be that of either day.
	}
	for i, s := range o.Slices {
		b := bar{Name: v.nameOf(s.Span), Amount: m.Of(s.Sum), Size: m.size(s.Sum) / ceiling, Parts: c.parts(s.Models, s.Sum)}
		if len(s.Models) > 0 {
			b.URL = v.during(s.Span).URL()
		}
		b.Capped = c.Unpriced && s.Unpriced > 0
		start := s.Start.In(v.calendar.Zone)
		b.Late = 2*i >= len(o.Slices)
		b.Brief = start.Format(layouts[o.Step].brief)
		if o.Step == query.Hour && i%every == 0 || o.Step != query.Hour && (len(o.Slices)-1-i)%every == 0 {
			b.Tick = start.Format(layout)
		}
		if o.Step == query.Date && s.Has(v.Now) && b.Tick != "" {
			b.Tick = "Today"
		}
		c.Bars = append(c.Bars, b)
	}
	return c
}

// Labelled returns the bars, without any tick that repeats the one before it.
func (c chart) Labelled() []bar {
	bars := slices.Clone(c.Bars)
	var before string
	for i, b := range bars {
		if b.Tick == before {
			bars[i].Tick = ""
		}
		before = cmp.Or(b.Tick, before)
	}
	return bars
}

var layouts = map[query.Step]struct{ tick, brief string }{
	query.Hour:  {"15:04", "Mon 15:04"},
	query.Date:  {"2 Jan", "Mon 2 Jan"},
	query.Week:  {"2 Jan", "2 Jan 2006"},
	query.Month: {"Jan 2006", "Jan 2006"},
	query.Year:  {"2006", "2006"},
}

// tickEvery returns how many bars lie between labels: of many days, whole weeks.
func tickEvery(step query.Step, bars int) int {
	every := (bars + mostTicks) / (mostTicks + 1)
	if step == query.Date && every > 2 {
		return (every + 6) / 7 * 7
	}
	return max(every, 1)
}

// notable lists the models that are told apart, the largest first: the
// largest overall, and any that leads a bar or makes a quarter of it.
func (c *chart) notable(o *query.Overview) (models []string) {
	stands := map[string]bool{}
	for _, s := range o.Slices {
		for i, share := range c.sorted(s.Models) {
			stands[share.Name] = stands[share.Name] || i == 0 || 4*c.size(share.Sum) > c.size(s.Sum)
		}
	}
	ranking := c.sorted(o.Rankings[query.Model])
	for i, share := range ranking {
		// "Others" is never a single model.
		if i < legendModels || len(ranking) == legendModels+1 || stands[share.Name] {
			models = append(models, share.Name)
		}
	}
	return models
}

// toneOf is the style of a model's colour in the chart.
func (c *chart) toneOf(model string) string {
	color, shown := c.colorOf[model]
	if !shown {
		color = colors
	}
	return "c" + strconv.Itoa(color)
}

func (m measure) sorted(shares []query.Share) []query.Share {
	return largestFirst(m, shares, func(s query.Share) query.Sum { return s.Sum })
}

// largestFirst returns a copy of some rows, sorted by their sums in a measure.
func largestFirst[Row any](m measure, rows []Row, sum func(Row) query.Sum) []Row {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b Row) int { return cmp.Compare(m.size(sum(b)), m.size(sum(a))) })
}

// paint gives each shown model the colour that its name picks, or the next one that
// an older model has not taken. So a colour depends on neither rank, span nor filter.
func paint(byAge, shown []string) map[string]int {
	all := map[string]int{}
	var taken [colors]bool
	for _, model := range slices.Concat(byAge, slices.Sorted(slices.Values(shown))) {
		if _, done := all[model]; done {
			continue
		}
		if len(all)%colors == 0 {
			taken = [colors]bool{}
		}
		hash := fnv.New32a()
		hash.Write([]byte(model))
		color := int(hash.Sum32() % colors)
		for taken[color] {
			color = (color + 1) % colors
		}
		taken[color] = true
		all[model] = color
	}
	colorOf := map[string]int{}
	for _, model := range shown {
		colorOf[model] = all[model]
	}
	return colorOf
}

// parts lists shares in the legend's order, and joins those that it does not name.
func (c *chart) parts(shares []query.Share, whole query.Sum) (parts []part) {
	others := part{Share: query.Share{Name: "others"}, Color: colors}
	for _, share := range shares {
		if color, shown := c.colorOf[share.Name]; shown {
			parts = append(parts, part{Share: share, Color: color})
		} else {
			others.Merge(&share.Sum)
		}
	}
	slices.SortFunc(parts, func(a, b part) int { return slices.Index(c.models, a.Name) - slices.Index(c.models, b.Name) })
	if len(parts) < len(shares) {
		parts = append(parts, others)
	}
	for i := range parts {
		parts[i].Size = c.size(parts[i].Sum) / max(c.size(whole), math.SmallestNonzeroFloat64)
	}
	return parts
}
