package status

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// widestPane keeps the bars readable in a wide terminal.
const widestPane = 80

// Pane is what status --watch shows.
type Pane struct {
	*query.Summary
	Sessions []*query.ActiveSession
}

// Lines draws the pane within a terminal's size. What does not fit is cut from the end.
func (p Pane) Lines(width, height int) []string {
	width = min(width, widestPane)
	var lines []string
	if mark := spentMark(p.Summary); mark != nil {
		lines = append(mark, "")
	}
	for _, home := range p.Homes {
		if quotas := recentQuotas(home, p.Now); len(quotas) > 0 {
			lines = append(lines, heading(home, p.Now))
			lines = append(lines, p.quotaLines(home, quotas, width)...)
			lines = append(lines, "")
		}
	}
	lines = append(lines, "Today "+p.Today.MarkedPrice()+ofBudget(p.Today.Budget), "")
	lines = append(lines, p.sessionLines(width)...)
	if len(lines) > height {
		lines = append(lines[:max(height-1, 0)], "…")
	}
	for i, line := range lines {
		lines[i] = human.Clip(line, width)
	}
	return lines
}

func ofBudget(usd float64) string {
	if usd <= 0 {
		return ""
	}
	return " of " + human.USD(human.NanoOf(usd), human.Cents)
}

func (p Pane) quotaLines(home query.Home, quotas []query.Quota, width int) (lines []string) {
	titleWidth := 0
	for _, q := range quotas {
		if !q.IsStop() {
			titleWidth = max(titleWidth, len(shortTitle(home, q)))
		}
	}
	for _, q := range quotas {
		if q.IsStop() {
			lines = append(lines, "Stopped: "+q.Name)
			continue
		}
		resets := ""
		if q.ResetsAt.After(p.Now) {
			resets = tight(q.ResetsAt.Sub(p.Now))
		}
		figures := fmt.Sprintf("%4s left %6s", human.Percent(q.Left()), resets)
		cells := max(width-titleWidth-len(figures)-2, 0)
		lines = append(lines, fmt.Sprintf("%-*s %s %s", titleWidth, shortTitle(home, q), bar(q, p.Now, cells), figures))
		if !q.RunsOutAt.IsZero() {
			lines = append(lines, fmt.Sprintf("%*s runs out in ~%s at this pace", titleWidth, "", tight(q.RunsOutAt.Sub(p.Now))))
		}
	}
	return lines
}

// bar shows what is left, with a mark where an even pace would have it now.
func bar(q query.Quota, now time.Time, cells int) string {
	filled := int(math.Round(q.Left() * float64(cells)))
	drawn := []rune(strings.Repeat("█", filled) + strings.Repeat("░", cells-filled))
	if timeLeft := q.TimeLeft(now); timeLeft > 0 && cells > 0 {
		drawn[min(int(timeLeft*float64(cells)), cells-1)] = '|'
	}
	return string(drawn)
}

func (p Pane) sessionLines(width int) []string {
	var active []*query.ActiveSession
	for _, s := range p.Sessions {
		if p.Now.Sub(s.LastActive()) <= query.ActiveFor {
			active = append(active, s)
		}
	}
	if len(active) == 0 {
		return []string{"No session is active."}
	}
	// The id, the cost, the context and the gaps take about this much.
	const otherColumns = 30
	rows := human.Table{Right: func(column int) bool { return column > 0 }}
	rows.Add("ACTIVE", "COST", "CONTEXT")
	for _, s := range active {
		name := human.ShortID(s.ID)
		if width > otherColumns+2 {
			name += " " + human.Clip(s.Project, width-otherColumns)
		}
		rows.Add(name, s.MarkedPrice(), contextOf(s))
	}
	var b strings.Builder
	_ = rows.Write(&b) // A Builder cannot fail.
	return strings.Split(strings.TrimSuffix(b.String(), "\n"), "\n")
}

// contextOf gives the tokens where the log does not say how many fit.
func contextOf(s *query.ActiveSession) string {
	switch {
	case s.Context == 0:
		return ""
	case s.ContextWindow == 0:
		return human.Brief(s.Context)
	}
	return human.Percent(float64(s.Context) / float64(s.ContextWindow))
}
