package reconcile

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// allModels is the model of a day on which the export is not grouped by model.
const allModels = "(all)"

var (
	snapshotDate = regexp.MustCompile(`-20\d\d-\d\d-\d\d$`)
	openAIModel  = regexp.MustCompile(`^(gpt-|chatgpt-|codex-|o\d)`)
	// otherHost matches the providers that bill for OpenAI's models themselves, or not at all.
	otherHost = regexp.MustCompile(`(?i)azure|bedrock|copilot|openrouter|ollama|lmstudio|^oss$|^opencode$`)
)

// Comparison gathers both sides.
type Comparison struct {
	files   *Files
	prices  *pricing.Table
	spans   []query.Span
	buckets map[bucket]counts
	// ungrouped has the days on which the export names no model, and exported the models that it names.
	ungrouped map[query.Day]bool
	exported  map[string]bool
	names     map[place]string

	pairs  map[place]*pair
	models map[string]bool
	// leftOut is our usage that others have served, by provider.
	leftOut query.Sums[string]
}

type place struct {
	day   query.Day
	model string
}

// pair is the two sides of one day and model.
type pair struct {
	place
	theirs counts
	ours   query.Sum
	// The tiers have each side's tokens.
	theirTiers, ourTiers map[string]int64
	// hasAggregates says that some of our tokens come with no number of requests, and
	// hasProxy that some went to a provider under a name of the user's own.
	hasAggregates, hasProxy bool
}

// Compare starts on the exports among the files.
func (f *Files) Compare(prices *pricing.Table) (*Comparison, error) {
	c := &Comparison{
		files: f, prices: prices, spans: covered(f.exports),
		ungrouped: map[query.Day]bool{}, exported: map[string]bool{}, names: map[place]string{},
	}
	if len(c.spans) == 0 {
		return nil, errors.New("no file has a row of OpenAI's usage export, such as completions_usage_FROM_TO.csv")
	}
	buckets, err := join(f.exports)
	c.buckets = buckets
	for b := range buckets {
		day := utc.DayOf(b.Start)
		c.ungrouped[day] = c.ungrouped[day] || b.model == ""
		c.exported[c.nameOf(day, b.model)] = true
	}
	return c, err
}

// WithRecords sets the records among the files beside the exports.
func (c *Comparison) WithRecords() {
	c.reset()
	c.files.records.each(c.add)
}

// WithLedger sets the requests that pass a filter beside the exports.
func (c *Comparison) WithLedger(l *ledger.Ledger, filter query.Filter) error {
	c.reset()
	sel, err := query.Scope{Filter: filter}.Selection(l)
	if err != nil {
		return err
	}
	sel.Together = utc.SameDay
	for _, span := range c.spans {
		sel.Start, sel.End = span.Start, span.End
		err := l.Facts.Sums(sel, func(sum *count.Sum) {
			if filter.Passes(&sum.Entry) {
				c.add(sum)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// reset leaves OpenAI's side alone in the pairs.
func (c *Comparison) reset() {
	c.pairs = map[place]*pair{}
	c.models = map[string]bool{}
	c.leftOut = query.Sums[string]{}
	for b, counts := range c.buckets {
		day := utc.DayOf(b.Start)
		p := c.pairAt(day, c.nameOf(day, b.model))
		p.theirs = p.theirs.plus(counts)
		if b.tier != "" {
			p.theirTiers[tierOf(b.tier)] += counts.tokens.Total()
		}
	}
}

func (c *Comparison) add(sum *count.Sum) {
	e := &sum.Entry
	if !slices.ContainsFunc(c.spans, func(s query.Span) bool { return s.Has(e.Time) }) {
		return
	}
	r := &e.Request
	day := utc.DayOf(e.Time)
	model := c.nameOf(day, r.Model)
	direct := strings.EqualFold(r.Provider, "openai") || r.Provider == count.Unknown && e.Session.Agent == "codex"
	if !direct && (otherHost.MatchString(r.Provider) || !c.exported[model] && !openAIModel.MatchString(model)) {
		c.leftOut.At(hostOf(e)).AddSum(sum)
		return
	}
	p := c.pairAt(day, model)
	p.ours.AddSum(sum)
	p.ourTiers[cmp.Or(r.Tier, pricing.Standard)] += r.Tokens.Total()
	p.hasAggregates = p.hasAggregates || r.Aggregate
	p.hasProxy = p.hasProxy || !direct
}

// tierOf gives a tier of the export the name that logs have for it.
func tierOf(exported string) string {
	tier := strings.TrimSuffix(strings.ToLower(exported), "-tier")
	if tier == "incentivized" { // Standard requests that were free, in return for sharing their data.
		return pricing.Standard
	}
	return decode.Tier(tier)
}

func hostOf(e *count.Entry) string {
	if e.Request.Provider == count.Unknown {
		return e.Session.Agent
	}
	return e.Request.Provider
}

func (c *Comparison) pairAt(day query.Day, model string) *pair {
	if c.ungrouped[day] {
		model = allModels
	}
	at := place{day, model}
	if c.pairs[at] == nil {
		c.models[model] = true
		c.pairs[at] = &pair{place: at, theirTiers: map[string]int64{}, ourTiers: map[string]int64{}}
	}
	return c.pairs[at]
}

// nameOf gives all names of one model the same one: a snapshot's, an alias and a host's spelling.
func (c *Comparison) nameOf(day query.Day, logged string) string {
	name, known := c.names[place{day, logged}]
	if !known {
		name = ownName(c.prices, logged, day.Date())
		c.names[place{day, logged}] = name
	}
	return name
}

func ownName(prices *pricing.Table, logged string, at time.Time) string {
	name := snapshotDate.ReplaceAllString(strings.ToLower(logged), "")
	name = name[strings.LastIndexByte(name, '/')+1:]
	m, known := prices.Model(name)
	if !known {
		return name
	}
	// A model that only stands in for the price is another model.
	for p := m.At(at); p != nil && p.PricedAs != "" && !p.Estimate; p = m.At(at) {
		m, _ = prices.Model(p.PricedAs)
	}
	return strings.ToLower(m.Name)
}
