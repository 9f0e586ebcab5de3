// Package status prints each home's quota and spend: for a person, a prompt or a program.
package status

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Print prints in the format line or json, and else as text.
func Print(w io.Writer, s *query.Summary, format string) error {
	switch format {
	case "line":
		return printLine(w, s)
	case "json":
		return printJSON(w, s)
	}
	return printText(w, s)
}

func printText(w io.Writer, s *query.Summary) error {
	var blocks []string
	for _, home := range s.Homes {
		var rows human.Table
		for _, q := range home.QuotasInUse() {
			if q.IsStop() {
				rows.Add("", "Stopped", "", "the vendor refuses requests: "+q.Name)
				continue
			}
			rows.Add("", home.Title(q), human.Percent(q.Left())+" left", reset(q, s.Now))
			if q.Spent != nil {
				rows.Add("", "", q.Spent.MarkedPrice(), outlook(q, s.Now))
			}
		}
		if home.HasCredits {
			rows.Add("", "Credits", fmt.Sprintf("%.2f", home.Credits))
		}
		if home.UnlimitedCredits {
			rows.Add("", "Credits", "unlimited")
		}
		if len(s.Homes) == 1 {
			home.Spend = s.Spend // It has the budgets.
		}
		addSpend(&rows, home.Spend)
		blocks = append(blocks, block(heading(home, s.Now), &rows))
	}
	if len(s.Homes) != 1 {
		var rows human.Table
		addSpend(&rows, s.Spend)
		blocks = append(blocks, block("All homes", &rows))
	}
	if advice := s.Month.PriceAdvice(); advice != "" {
		blocks = append(blocks, advice+"\n")
	}
	if s.Session != nil {
		blocks = append(blocks, sessionLine(s.Session))
	}
	if spent := spentLines(s); spent != "" {
		blocks = append(blocks, spent)
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func sessionLine(l *query.Limit) string {
	line := fmt.Sprintf("This session (%s) has cost %s", human.ShortID(l.Session.ID), l.Usage.MarkedPrice())
	if l.Budget > 0 {
		line += ", " + human.Percent(l.Usage.Cost.USD()/l.Budget) + " of its budget" + ofBudget(l.Budget)
	}
	return line + ".\n"
}

func block(heading string, rows *human.Table) string {
	var b strings.Builder
	b.WriteString(human.Printable(heading) + "\n")
	_ = rows.Write(&b) // A Builder cannot fail.
	return b.String()
}

func heading(home query.Home, now time.Time) string {
	var notes []string
	if home.Name != home.Agent {
		notes = append(notes, home.Agent)
	}
	if home.Plan != "" {
		notes = append(notes, home.Plan+" plan")
	}
	if len(home.Quotas) > 0 {
		notes = append(notes, "quota read "+human.Ago(home.ObservedAt(), now))
	}
	if len(notes) == 0 {
		return home.Name
	}
	return home.Name + " (" + strings.Join(notes, ", ") + ")"
}

func reset(q query.Quota, now time.Time) string {
	switch {
	case q.ResetsAt.IsZero():
		return ""
	case q.ResetsAt.After(now):
		return fmt.Sprintf("resets in %s (%s)", human.Span(q.ResetsAt.Sub(now)), human.Clock(q.ResetsAt, now))
	}
	return "reset " + human.Ago(q.ResetsAt, now)
}

func outlook(q query.Quota, now time.Time) string {
	text := "in this window"
	if q.Left() == 0 {
		text += "; 'codex-exporter report window --last 2' shows what used it up"
	}
	if !q.RunsOutAt.IsZero() {
		text += "; at this pace it runs out in about " + human.Span(q.RunsOutAt.Sub(now))
	}
	return text
}

func addSpend(rows *human.Table, spend query.Spend) {
	add := func(title string, p query.Period) {
		var notes []string
		if p.Budget > 0 {
			notes = append(notes, fmt.Sprintf("%s of %s", human.Percent(p.BudgetUsed()), human.USD(human.NanoOf(p.Budget), human.Cents)))
		}
		if p.Budget > 0 && p.StandIn.Tokens > 0 {
			notes[0] += ", " + p.BudgetNote()
		} else if p.Unpriced > 0 {
			notes = append(notes, human.Brief(p.Unpriced)+" tokens have no price")
		}
		if p.Unfinished > 0 {
			notes = append(notes, "may be too low: the logs lack output of "+human.Plural(p.Unfinished, "request"))
		}
		rows.Add("", title, p.MarkedPrice(), strings.Join(notes, "; "))
	}
	add("Today", spend.Today)
	add("This week", spend.Week)
	add("This month", spend.Month)
}
