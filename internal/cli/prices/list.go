// Package prices shows a price table to people and to scripts.
package prices

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// Line is the rates that a request gets, in dollars per million tokens.
type Line struct {
	Model string `json:"model"`
	// From is the first day of these rates, where that is known.
	From           string  `json:"from,omitempty"`
	Tier           string  `json:"tier"`
	Above          int64   `json:"above_input_tokens,omitempty"`
	Input          float64 `json:"input_cost_per_mtoken"`
	CachedInput    float64 `json:"cached_input_cost_per_mtoken"`
	CacheWrite     float64 `json:"cache_write_cost_per_mtoken"`
	CacheWriteLong float64 `json:"cache_write_long_cost_per_mtoken"`
	Output         float64 `json:"output_cost_per_mtoken"`
	Estimate       bool    `json:"estimate"`
	PricedAs       string  `json:"priced_as,omitempty"`
	Source         string  `json:"source,omitempty"`
	Note           string  `json:"note,omitempty"`
	// Overlay is the file and line of an entry that is not built in.
	Overlay string `json:"overlay,omitempty"`
	// Credits is set in the list of current prices, where a rate is known.
	Credits *Credits `json:"credits_per_mtoken,omitempty"`
}

// Credits is a line's rates on a ChatGPT plan.
type Credits struct {
	Input       float64 `json:"input"`
	CachedInput float64 `json:"cached_input"`
	Output      float64 `json:"output"`
}

// List is some lines of a table.
type List struct {
	Date  string `json:"date"`
	Lines []Line `json:"prices"`
	// Adjustments are not in the rates of the lines.
	Adjustments []Adjustment `json:"adjustments,omitempty"`
	// history marks the list of one model.
	history bool
}

func newList(table *pricing.Table) List {
	return List{Date: table.Date().Format(time.DateOnly), Adjustments: adjustmentsOf(table)}
}

func creditsOf(table *pricing.Table, model string, now time.Time) *Credits {
	quote, _ := table.Quote(pricing.Query{Model: model, Time: now})
	r := quote.Credits
	if !r.Known {
		return nil
	}
	credits := func(rate int64) float64 { return pricing.NanoCredits(rate).Credits() }
	return &Credits{Input: credits(r.Input), CachedInput: credits(r.CachedInput), Output: credits(r.Output)}
}

// Current lists each model's standard rates at a time.
func Current(table *pricing.Table, now time.Time) List {
	list := newList(table)
	table = table.Unadjusted()
	for _, m := range table.Models() {
		if line, ok := lineFor(table, &m, pricing.Query{Tier: pricing.Standard, Time: now}); ok {
			line.Credits = creditsOf(table, m.Name, now)
			list.Lines = append(list.Lines, line)
		}
	}
	return list
}

// History lists all rates of a model: each period, tier and size of request.
func History(table *pricing.Table, m pricing.Model) List {
	list := newList(table)
	list.history = true
	table = table.Unadjusted()
	starts := changes(table, m, map[string]bool{})
	slices.SortFunc(starts, time.Time.Compare)
	var before []Line
	for _, from := range starts {
		lines := linesAt(table, &m, from)
		// A new period of a former stand-in model leaves the rates as they were.
		if !slices.EqualFunc(lines, before, sameButForDate) {
			list.Lines = append(list.Lines, lines...)
			before = lines
		}
	}
	return list
}

func sameButForDate(a, b Line) bool {
	a.From = b.From
	return a == b
}

// changes returns the times at which a model, or one that it is priced as, begins a period.
func changes(table *pricing.Table, m pricing.Model, seen map[string]bool) (starts []time.Time) {
	seen[m.Name] = true
	for _, p := range m.Periods {
		starts = append(starts, p.From)
		if target, ok := table.Model(p.PricedAs); ok && !seen[target.Name] {
			starts = append(starts, changes(table, target, seen)...)
		}
	}
	return starts
}

// periodWithRates follows aliases to the period that has rates; nil if there is none.
func periodWithRates(table *pricing.Table, m *pricing.Model, at time.Time) *pricing.Period {
	p := m.At(at)
	for p != nil && p.PricedAs != "" {
		target, _ := table.Model(p.PricedAs)
		p = target.At(at)
	}
	return p
}

func linesAt(table *pricing.Table, m *pricing.Model, at time.Time) (lines []Line) {
	p := periodWithRates(table, m, at)
	if p == nil {
		return nil
	}
	tiers := slices.AppendSeq(slices.Collect(maps.Keys(p.Tiers)), maps.Keys(table.Multipliers()))
	tiers = slices.DeleteFunc(tiers, func(tier string) bool { return tier == pricing.Standard })
	slices.Sort(tiers)
	for _, tier := range append([]string{pricing.Standard}, slices.Compact(tiers)...) {
		for _, above := range slices.Compact([]int64{0, cmp.Or(p.Tiers[tier].Above, p.Tiers[pricing.Standard].Above)}) {
			if line, ok := lineFor(table, m, pricing.Query{Tier: tier, Time: at, InputTokens: above + 1}); ok {
				line.Above = above
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func lineFor(table *pricing.Table, m *pricing.Model, q pricing.Query) (Line, bool) {
	q.Model = m.Name
	r, ok := table.Rates(q)
	if !ok {
		return Line{}, false
	}
	own, target := m.At(q.Time), periodWithRates(table, m, q.Time)
	usd := func(rate int64) float64 { return pricing.NanoUSD(rate).USD() }
	line := Line{
		Model: m.Name, Tier: q.Tier, Estimate: r.Estimate, PricedAs: own.PricedAs, Overlay: m.Place,
		Source: cmp.Or(own.Source, target.Source), Note: cmp.Or(own.Note, target.Note),
		Input: usd(r.Input), CachedInput: usd(r.CachedInput), CacheWrite: usd(r.CacheWrite), CacheWriteLong: usd(r.CacheWriteLong), Output: usd(r.Output),
	}
	if from := slices.MaxFunc([]time.Time{own.From, target.From}, time.Time.Compare); !from.IsZero() {
		line.From = from.Format(time.DateOnly)
	}
	return line, true
}

// WriteTable writes the list for a person to read.
func (l List) WriteTable(w io.Writer) error {
	titles, notes := []string{"MODEL"}, []string{"`codex-exporter prices MODEL` shows a model's tiers, long-context rates and history."}
	if l.history {
		titles, notes = []string{"MODEL", "FROM", "TIER", "INPUT ABOVE"}, nil
	}
	table := human.Table{Right: func(i int) bool { return i >= len(titles) && i < len(titles)+5 }}
	table.Add(append(titles, "INPUT", "CACHED", "WRITE", "LONG WRITE", "OUTPUT", "REMARK")...)
	table.Rule()
	for _, line := range l.Lines {
		cells := []string{line.Model}
		if l.history {
			from, above := cmp.Or(line.From, "launch"), ""
			if line.Above > 0 {
				above = human.Thousands(line.Above)
			}
			cells = append(cells, from, line.Tier, above)
			if line.Source+line.Note != "" {
				notes = append(notes, human.Printable(strings.TrimSpace(fmt.Sprintf("Source from %s: %s. %s", from, cmp.Or(line.Source, "not stated"), line.Note))))
			}
		}
		for _, rate := range []float64{line.Input, line.CachedInput, line.CacheWrite, line.CacheWriteLong, line.Output} {
			cells = append(cells, strconv.FormatFloat(rate, 'f', -1, 64))
		}
		table.Add(append(cells, line.remark())...)
	}
	if err := table.Write(w); err != nil {
		return err
	}
	notes = append([]string{"API list prices in US dollars per million tokens, as of " + l.Date + "."}, slices.Compact(notes)...)
	if len(l.Adjustments) > 0 {
		notes = append(notes, "The first of these adjustments that matches a request then multiplies its price:")
	}
	for _, a := range l.Adjustments {
		notes = append(notes, "  "+a.String())
	}
	_, err := fmt.Fprintf(w, "\n%s\n", strings.Join(notes, "\n"))
	return err
}

func (l Line) remark() string {
	var remarks []string
	if l.Estimate {
		remarks = append(remarks, "estimate")
	}
	if l.PricedAs != "" {
		remarks = append(remarks, "as "+l.PricedAs)
	}
	if l.Overlay != "" {
		remarks = append(remarks, "overlay")
	}
	return strings.Join(remarks, ", ")
}

// Unpriced returns the error for a name that the table lacks, with the way to add it.
func Unpriced(table *pricing.Table, name string) error {
	var names []string
	for _, m := range table.Models() {
		names = append(names, m.Name)
	}
	return fmt.Errorf(`%q is unpriced; the nearest name in the table is %s.
`+"`"+pricing.UpdateCommand+"`"+` fetches the newest prices.
To price it yourself, put its dollars per million tokens in a file, and pass that with --prices:

models:
  %[1]q:
    input_cost_per_mtoken: 1.25
    cached_input_cost_per_mtoken: 0.125
    output_cost_per_mtoken: 10`, name, human.Nearest(name, names))
}
