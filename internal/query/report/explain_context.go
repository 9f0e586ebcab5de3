package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
)

const (
	sourcesShown = 6
	itemsShown   = 8
	// namesListed is how many of a source's names stand beside it.
	namesListed = 3
)

func (x Explanation) sources() *human.Table {
	t := &human.Table{Right: rightOf(1, 2, 3, 4)}
	t.Add("SOURCE", "ADDED", "READ", "COST", "SHARE", "")
	for _, row := range query.WithRest(x.Sources, sourcesShown) {
		var names []string
		for _, named := range row.Names[:min(len(row.Names), namesListed)] {
			names = append(names, strings.TrimSpace(human.Clip(named.Key, 16)+" "+x.shareOf(&named.Sum)))
		}
		t.Add(row.Key, briefOrBlank(row.Added), briefOrBlank(row.Tokens.Input), row.MarkedPrice(), x.shareOf(&row.Sum), strings.Join(names, ", "))
	}
	return t
}

func briefOrBlank(n int64) string {
	if n == 0 {
		return ""
	}
	return human.Brief(n)
}

// advice is on the dearest parts of the context, and on the largest finding.
func (x Explanation) advice() (lines []string) {
	parts := query.Advise(x.Sources)
	for _, a := range parts[:min(len(parts), advised-min(len(x.Findings), 1))] {
		text := a.Text
		if a.Name != "" {
			text = strings.Replace(text, a.Name, x.quote(a.Name), 1)
		}
		lines = append(lines, "- "+text)
	}
	for _, f := range x.Findings[:min(len(x.Findings), advised-len(lines))] {
		lines = append(lines, "- "+f.Advice)
	}
	return lines
}

// comparison says how the cost differs from the span before, and what moved most.
func (x Explanation) comparison() []string {
	p := x.Previous
	if p == nil || p.Totals.Last == 0 {
		return nil
	}
	line := "The span before it cost " + p.Totals.MarkedPrice()
	if !p.Totals.Priced() {
		line = "The span before it has no price"
	}
	var labels, moves []string
	for _, change := range p.Changes {
		if !slices.Contains(labels, change.Label) {
			labels = append(labels, change.Label)
			moves = append(moves, x.quote(human.Clip(change.Key, 24))+" "+signed(change.Cost))
		}
	}
	if len(moves) > 0 {
		line += ". Largest changes: " + strings.Join(moves, ", ")
	}
	return []string{line + "."}
}

func signed(amount pricing.NanoUSD) string {
	if amount < 0 {
		return "-" + human.USD(-amount, human.Cents)
	}
	return "+" + human.USD(amount, human.Cents)
}

// plans says what the usage was worth against each plan's price.
func (x Explanation) plans() (lines []string) {
	for _, p := range x.Plans {
		worth := fmt.Sprintf("%.1f times", p.Ratio())
		if p.Ratio() < 1 {
			worth = human.Percent(p.Ratio()) + " of"
		}
		period := "this span"
		if x.Session != nil {
			period = "a month"
		}
		if p.Priced() {
			lines = append(lines, fmt.Sprintf("The %s usage, %s, is %s the %s that its plan costs for %s.",
				p.Agent, p.MarkedPrice(), worth, human.USD(p.Price, human.Cents), period))
		}
	}
	return lines
}

func (x Explanation) addItems(d *document) {
	if len(x.Items) == 0 {
		d.say("No single items can be shown: the session's logs are gone, or are not those of Codex or Claude Code.")
		return
	}
	const textShown = 48
	t := &human.Table{Right: rightOf(1, 2, 3, 4)}
	t.Add(ranking("ITEM", itemsShown, len(x.Items)), "TURN", "SIZE", "READS", "COST", "")
	for _, item := range x.Items[:min(len(x.Items), itemsShown)] {
		var turn string
		if item.Turn > 0 {
			turn = strconv.Itoa(item.Turn)
		}
		t.Add(strings.TrimSpace(item.Source+" "+item.Name), turn, human.Brief(item.Size), human.Thousands(item.Requests),
			item.MarkedPrice(), clipItem(item, textShown))
	}
	d.table(t)
}

// clipItem keeps the start of a command, and the end of a path.
func clipItem(item *query.Item, most int) string {
	if text := []rune(item.Text); strings.HasPrefix(item.Source, "file_") && len(text) > most {
		return "…" + string(text[len(text)-most+1:])
	}
	return human.Clip(item.Text, most)
}

// contextFields are the fields of an explanation that say what filled the context, and how the cost compares.
func (x Explanation) contextFields() []field {
	fields := []field{
		listOf("sources", x.Sources, func(row *query.SourceRow) object { return sourceObject(row, nil) }),
		listOf("advice", query.Advise(x.Sources), adviceObject),
		listOf("plans", x.Plans, planObject),
	}
	if p := x.Previous; p != nil {
		previous := append(object{x.instant("since", p.Span.Start), x.instant("until", p.Span.End)}, sumFields(&p.Totals)...)
		previous = withModels(previous, &query.Row{Sum: p.Totals, Models: p.Models})
		fields = append(fields, field{"previous", string(previous.appendTo(nil)), true}, listOf("changes", p.Changes, changeObject))
	}
	if x.Content {
		fields = append(fields, listOf("items", x.Items, itemObject))
	}
	return fields
}

func adviceObject(a query.Advice) object {
	return object{{name: "source", text: a.Source}, {name: "name", text: a.Name}, dollars("cost_usd", a.Cost, a.Priced()), {name: "advice", text: a.Text}}
}

func planObject(p query.PlanWorth) object {
	return object{
		{name: "agent", text: p.Agent}, dollars("monthly_usd", p.Monthly, true), dollars("price_usd", p.Price, true),
		dollars("cost_usd", p.Cost, p.Priced()), number("unpriced_tokens", p.Unpriced), ratio("ratio", p.Ratio(), p.Priced()),
	}
}

func changeObject(c query.Change) object {
	amount := human.Decimal(max(c.Cost, -c.Cost))
	if c.Cost < 0 {
		amount = "-" + amount
	}
	return object{{name: "label", text: c.Label}, {name: "key", text: c.Key}, {"change_usd", amount, true}}
}

func itemObject(item *query.Item) object {
	return object{
		{name: "source", text: item.Source}, {name: "name", text: item.Name}, {name: "text", text: item.Text},
		{name: "session", text: item.Session}, ratio("turn", float64(item.Turn), item.Turn > 0), number("tokens", item.Size),
		number("requests", item.Requests), number("input_tokens", item.Tokens.Input), dollars("cost_usd", item.Cost, item.Priced()),
	}
}

// foldMisses returns the findings with the cache misses as one, which names its largest causes.
func (x Explanation) foldMisses() (findings []query.Finding, causes string) {
	misses := query.Finding{Kind: query.CacheMiss, Title: "Cache misses"}
	var named []string
	for _, f := range x.Findings {
		if f.Kind != query.CacheMiss {
			findings = append(findings, f)
			continue
		}
		misses.Merge(&f.Sum)
		named = append(named, strings.TrimSpace(f.Cause+" "+x.shareOf(&f.Sum)))
	}
	if len(named) < 2 {
		return x.Findings, ""
	}
	findings = append(findings, misses)
	slices.SortStableFunc(findings, func(a, b query.Finding) int { return cmp.Compare(b.Cost, a.Cost) })
	return findings, strings.Join(named[:min(len(named), namesListed)], ", ")
}
