package status

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

const (
	lineWidth = 80
	// forgottenAfter is the age from which a reading is left out of a line, unless its window is still in use.
	forgottenAfter = 7 * 24 * time.Hour
)

// detail is how much a line says. Each level leaves out more.
type detail int

const (
	everything detail = iota
	noMonth
	noWindowCost
	noResets
	fullestOnly
)

// printLine gives each home's quota, and then the spend of all, in as much detail as fits.
func printLine(w io.Writer, s *query.Summary) error {
	var line string
	for level := everything; level <= fullestOnly; level++ {
		if line = lineOf(s, level); runewidth.StringWidth(line) <= lineWidth {
			break
		}
	}
	_, err := fmt.Fprintln(w, human.Clip(line, lineWidth))
	return err
}

func lineOf(s *query.Summary, level detail) string {
	parts := append(spentMark(s), unreadMark(s.Unread)...)
	for _, home := range s.Homes {
		quotas := quotaParts(home, s.Now, level)
		if len(quotas) > 0 && len(s.Homes) > 1 {
			quotas[0] = inert(home.Name) + ": " + quotas[0]
		}
		parts = append(parts, quotas...)
	}
	parts = append(parts, "today "+s.Today.MarkedPrice())
	if level < noMonth {
		parts = append(parts, "month "+s.Month.MarkedPrice())
	}
	return strings.Join(parts, " | ")
}

// recentQuotas leaves out the quotas of a plan that is no longer used.
func recentQuotas(home query.Home, now time.Time) []query.Quota {
	return slices.DeleteFunc(home.QuotasInUse(), func(q query.Quota) bool { return q.Used == 0 && now.Sub(q.ObservedAt) > forgottenAfter })
}

func quotaParts(home query.Home, now time.Time, level detail) (parts []string) {
	quotas := recentQuotas(home, now)
	if level >= fullestOnly && len(quotas) > 0 {
		quotas = []query.Quota{slices.MaxFunc(quotas, func(a, b query.Quota) int { return cmp.Compare(a.Used, b.Used) })}
	}
	for _, q := range quotas {
		if q.IsStop() {
			parts = append(parts, "stopped")
			continue
		}
		part := shortTitle(home, q) + " " + human.Percent(q.Left()) + " left"
		if q.ResetsAt.After(now) && level < noResets {
			part += " (" + tight(q.ResetsAt.Sub(now)) + ")"
		}
		if q.Spent != nil && level < noWindowCost {
			part += " " + q.Spent.MarkedPrice()
		}
		if !q.RunsOutAt.IsZero() && level < noResets {
			part += ", out in ~" + tight(q.RunsOutAt.Sub(now))
		}
		parts = append(parts, part)
	}
	if level >= noResets && len(parts) > 1 {
		return []string{strings.ReplaceAll(strings.Join(parts, ", "), " left,", ",")}
	}
	return parts
}

// shortTitle names a quota in few columns. Of a model's name, as in "GPT-5.3-Codex-Spark", the last word will do.
func shortTitle(home query.Home, q query.Quota) string {
	if q.Limit == home.Agent {
		return q.Window
	}
	return inert(cmp.Or(q.Name[strings.LastIndexByte(q.Name, '-')+1:], q.Limit)) + " " + q.Window
}

// AgentLine is what the status line of an agent's session shows.
type AgentLine struct {
	Now time.Time
	// Home has the quotas of the session's account.
	Home query.Home
	// Session, Context and Today are nil if they are not known. Context is a percentage.
	Session, Today *query.Sum
	Context        *float64
	// Fault says that something is missing.
	Fault bool
	// Unread names the agents that Today leaves out.
	Unread []string
}

func (l AgentLine) String() string {
	parts := quotaParts(l.Home, l.Now, noWindowCost)
	if l.Session != nil {
		parts = append(parts, "session "+l.Session.MarkedPrice())
	}
	if l.Context != nil {
		parts = append(parts, "context "+human.Percent(min(max(*l.Context/100, 0), 1)))
	}
	if l.Today != nil {
		parts = append(parts, "today "+l.Today.MarkedPrice())
	}
	parts = append(parts, unreadMark(l.Unread)...)
	if l.Fault {
		parts = append(parts, "no costs: see 'codex-exporter doctor'")
	}
	return strings.Join(parts, " | ")
}

func tight(d time.Duration) string { return strings.ReplaceAll(human.Span(d), " ", "") }

// inert drops from a name whatever a prompt or tmux could expand.
func inert(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_.", r) {
			return r
		}
		return '_'
	}, name)
}
