// Package summary writes what one run used, as text, Markdown or JSON.
package summary

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/run"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Format writes a summary so that another can be appended to it.
type Format func(*run.Summary) string

// Formats has the values of --summary-format.
var Formats = map[string]Format{"text": Text, "markdown": markdown, "json": jsonLine}

// Text has a line for each model, and their total.
func Text(s *run.Summary) string {
	var lines []string
	for _, model := range s.Models {
		lines = append(lines, model.Name+": "+describe(&model.Sum))
	}
	switch {
	case len(s.Models) > 1:
		lines = append(lines, "total: "+describe(&s.Total))
	case len(s.Models) == 0 && len(s.Missing) == 0:
		lines = append(lines, "the command reported no usage")
	case len(s.Models) == 0:
		lines = append(lines, "the usage is unknown")
	}
	if s.Total.Unpriced > 0 {
		lines = append(lines, s.Total.PriceAdvice())
	}
	for _, cause := range s.Missing {
		lines = append(lines, "incomplete: "+cause)
	}
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&text, "codex-exporter: %s\n", human.Printable(line))
	}
	return text.String()
}

func describe(sum *query.Sum) string {
	t := sum.Tokens
	return fmt.Sprintf("%d tokens (input %d, cached %d; output %d, reasoning %d), %s", t.Total(), t.Input, t.CachedInput, t.Output, t.Reasoning, cost(sum))
}

func cost(sum *query.Sum) string {
	if !sum.Priced() {
		return "unpriced"
	}
	text := human.PlainUSD(sum.Cost) + " at list price"
	if sum.Custom > 0 {
		text = human.PlainUSD(sum.Cost) + " at your prices"
	}
	if sum.Unpriced > 0 {
		text += fmt.Sprintf(" and %d unpriced tokens", sum.Unpriced)
	}
	switch {
	case sum.Fallback > sum.Unpriced:
		text += " (an estimate: the model is a guess)"
	case sum.Estimated > 0:
		text += " (an estimate)"
	}
	return text
}

// OverLimit is the sentence for a run that has reached its --max-cost.
func OverLimit(s *run.Summary) string {
	outcome := "the command had already ended"
	if s.Stopped {
		outcome = "the command was stopped"
	}
	cost := human.PlainUSD(s.Total.Spending())
	if note := s.Total.BudgetNote(); note != "" {
		cost += ", " + note
	}
	return fmt.Sprintf("the run cost %s, which reaches --max-cost %g; %s", cost, s.Limit.Budget, outcome)
}

func markdown(s *run.Summary) string {
	var text strings.Builder
	text.WriteString("\n### Model usage\n\n")
	for name, value := range s.Tags.All() {
		fmt.Fprintf(&text, "- %s: %s\n", human.Markdown(name), human.Markdown(value))
	}
	if s.Tags != "" {
		text.WriteString("\n")
	}
	switch {
	case len(s.Models) > 0:
		writeTable(&text, s)
	case len(s.Missing) > 0:
		text.WriteString("The usage is unknown.\n")
	default:
		text.WriteString("The command reported no usage.\n")
	}
	if s.Total.Unpriced > 0 {
		fmt.Fprintf(&text, "\n%s\n", s.Total.PriceAdvice())
	}
	if s.Limit.Spent() {
		fmt.Fprintf(&text, "\n**Over the limit:** %s.\n", OverLimit(s))
	}
	for _, cause := range s.Missing {
		fmt.Fprintf(&text, "\n**Incomplete:** %s.\n", human.Markdown(cause))
	}
	return text.String()
}

func writeTable(text *strings.Builder, s *run.Summary) {
	row := func(name string, sum *query.Sum) {
		t := sum.Tokens
		text.WriteString("| " + name)
		for _, n := range []int64{t.Input, t.CachedInput, t.Output, t.Reasoning, t.Total()} {
			text.WriteString(" | " + human.Thousands(n))
		}
		text.WriteString(" | " + cost(sum) + " |\n")
	}
	text.WriteString("| Model | Input | Cached | Output | Reasoning | Tokens | Cost |\n|---|--:|--:|--:|--:|--:|---|\n")
	for _, model := range s.Models {
		row(human.Markdown(model.Name), &model.Sum)
	}
	if len(s.Models) > 1 {
		row("**Total**", &s.Total)
	}
}

// sumJSON has the names that a report's JSON has.
type sumJSON struct {
	Model    string `json:"model,omitempty"`
	Requests int64  `json:"requests"`
	query.TokenFields
	Cost      *json.Number `json:"cost_usd"`
	Unpriced  int64        `json:"unpriced_tokens"`
	Estimated int64        `json:"estimated_tokens"`
	Fallback  int64        `json:"fallback_tokens"`
}

func newSumJSON(model string, sum *query.Sum) sumJSON {
	out := sumJSON{
		Model: model, Requests: sum.Requests, TokenFields: query.NewTokenFields(sum.Tokens),
		Unpriced: sum.Unpriced, Estimated: sum.Estimated, Fallback: sum.Fallback,
	}
	if sum.Priced() {
		out.Cost = new(json.Number(human.Decimal(sum.Cost)))
	}
	return out
}

type summaryJSON struct {
	Totals     sumJSON   `json:"totals"`
	Models     []sumJSON `json:"models"`
	Incomplete bool      `json:"incomplete"`
	Reasons    []string  `json:"incomplete_reasons"`
	MaxCost    float64   `json:"max_cost_usd,omitempty"`
	OverLimit  bool      `json:"over_limit"`
	Stopped    bool      `json:"stopped"`
}

func jsonLine(s *run.Summary) string {
	out := summaryJSON{
		Totals: newSumJSON("", &s.Total), Models: []sumJSON{}, Incomplete: len(s.Missing) > 0, Reasons: append([]string{}, s.Missing...),
		MaxCost: s.Limit.Budget, OverLimit: s.Limit.Spent(), Stopped: s.Stopped,
	}
	for _, model := range s.Models {
		out.Models = append(out.Models, newSumJSON(model.Name, &model.Sum))
	}
	if out.Incomplete && len(s.Models) == 0 {
		out.Totals.Cost = nil // Unknown is not free.
	}
	line, _ := json.Marshal(out) // The limit is a finite number, and nothing else can fail.
	return string(query.WithTags(line, s.Tags)) + "\n"
}
