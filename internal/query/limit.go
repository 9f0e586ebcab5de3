package query

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Limit is something that can run out: a budget in dollars, or a quota's window.
// Its Spent is the one decision for guard, notify, status --check and run --max-cost.
type Limit struct {
	// Setting is the key or flag that sets the limit.
	Setting string
	// Name is for a sentence: "today's budget", "the 5h window of codex".
	Name string
	// Ends is when the limit starts afresh. It is zero if it never does.
	Ends time.Time

	// Usage counts against Budget, which is in USD.
	Usage  Sum
	Budget float64
	// Session is set for the budget of one.
	Session count.SessionID

	// Quota is set for a window of Home. Reserve is the ratio of it that is to stay unused.
	Quota   *Quota
	Home    Origin
	Reserve float64
}

// NewBudget returns a limit in dollars. One of 0 is never spent.
func NewBudget(setting, name string, usd float64, used Sum) Limit {
	return Limit{Setting: setting, Name: name, Budget: usd, Usage: used}
}

// Spent reports whether a budget is used up, or a window is down to its reserve.
// Usage with no price and no stand-in cannot spend a budget, so Describe names it.
func (l Limit) Spent() bool { return l.Reached(100) }

// Reached reports whether a percent of what may be used is gone. A window with no reserve sets no limit.
func (l Limit) Reached(percent float64) bool {
	if l.Quota != nil {
		return l.Reserve > 0 && l.Passed(percent*(1-l.Reserve))
	}
	return l.Passed(percent)
}

// Passed reports whether a percent of the budget, or of the whole window, is gone.
func (l Limit) Passed(percent float64) bool {
	if l.Quota != nil {
		const rounding = 1e-9
		return 100*l.Quota.Used >= percent-rounding
	}
	return l.Budget > 0 && int64(l.Usage.Spending()) >= max(human.NanoOf(l.Budget*percent/100), 1)
}

// Describe gives the limit and its figure in a sentence, with times in now's zone.
func (l Limit) Describe(now time.Time) string {
	text := l.describeBudget()
	if l.Quota != nil {
		text = l.describeWindow()
	}
	if l.Ends.After(now) {
		text += fmt.Sprintf("; it resets in %s (%s)", human.Span(l.Ends.Sub(now)), human.Clock(l.Ends, now))
	}
	text += "."
	if l.Usage.Unpriced > 0 {
		text += " " + l.Usage.PriceAdvice()
	}
	return human.Printable(strings.ToUpper(text[:1]) + text[1:])
}

func (l Limit) describeBudget() string {
	state := "is at " + human.Percent(l.Usage.Spending().USD()/l.Budget)
	if l.Spent() {
		state = "is spent"
	}
	text := fmt.Sprintf("%s %s: %s of %s", l.Name, state, l.Usage.spendingInWords(), human.USD(human.NanoOf(l.Budget), human.Cents))
	if l.Usage.Estimated > 0 || l.Usage.Fallback > 0 {
		text += ", in part an estimate"
	}
	if note := l.Usage.BudgetNote(); note != "" {
		text += ", " + note
	}
	return text
}

func (l Limit) describeWindow() string {
	text := l.Name + " is " + human.Percent(l.Quota.Used) + " used"
	if l.Spent() {
		return text + fmt.Sprintf(", which reaches the reserve of %.4g%%", 100*l.Reserve)
	}
	if l.Reserve > 0 {
		return text + fmt.Sprintf(", with a reserve of %.4g%%", 100*l.Reserve)
	}
	return text
}

func (p Period) limit(setting, name string) Limit {
	l := NewBudget("budgets."+setting, name, p.Budget, p.Sum)
	l.Ends = p.End
	return l
}

// Spent reports whether the period has a budget, and has used it up.
func (p Period) Spent() bool { return Limit{Budget: p.Budget, Usage: p.Sum}.Spent() }

// Limits lists the budgets that are set, the shortest period first.
func (s *Spend) Limits() []Limit {
	limits := []Limit{s.Today.limit("day", "today's budget"), s.Week.limit("week", "this week's budget"), s.Month.limit("month", "this month's budget")}
	return slices.DeleteFunc(limits, func(l Limit) bool { return l.Budget == 0 })
}

// Window returns one of a home's quotas as a limit.
func (s *Summary) Window(h Home, q Quota) Limit {
	l := Limit{
		Setting: "budgets.quota_reserve", Name: "the " + h.Title(q) + " in " + h.Name, Ends: q.ResetsAt,
		Quota: &q, Home: Origin{h.Agent, h.Name}, Reserve: s.Budgets.QuotaReserve / 100,
	}
	if q.ResetsAt.IsZero() {
		// A blocked agent gets no newer reading, so this one must not hold for ever.
		l.Ends = q.ObservedAt.Add(q.Length)
	}
	if !s.Now.Before(l.Ends) {
		l.Quota.Used = 0
	}
	return l
}

// Limits lists the budgets of the periods, and then every window of every home.
func (s *Summary) Limits() []Limit {
	limits := s.Spend.Limits()
	for _, h := range s.Homes {
		for _, q := range h.Quotas {
			limits = append(limits, s.Window(h, q))
		}
	}
	return limits
}

// Spent lists the limits that are reached.
func (s *Summary) Spent() []Limit {
	return slices.DeleteFunc(s.Limits(), func(l Limit) bool { return !l.Spent() })
}

// FirstBudgetDay is the first day of the longest period that has a budget, else today.
func (c Calendar) FirstBudgetDay(b config.Budgets, now time.Time) Day {
	spend := c.SpendAt(now)
	spend.SetBudgets(b)
	first := spend.Today.Days.First
	for _, p := range []Period{spend.Week, spend.Month} {
		if p.Budget > 0 {
			first = min(first, p.Days.First)
		}
	}
	return first
}

// ReadLimits returns a Summary's Limits, and reads no more of the ledger than they need.
func ReadLimits(l *ledger.Ledger, c *config.Config, now time.Time) ([]Limit, error) {
	s := NewSpending(c, func() time.Time { return now })
	if err := s.readQuotas(l, nil); err != nil {
		return nil, err
	}
	summary := s.Summary()
	if len(summary.Spend.Limits()) == 0 {
		return summary.Limits(), nil
	}
	selection := ledger.Selection{Start: s.Start(s.FirstBudgetDay(c.Budgets, now)), Together: s.SameDay}
	days := Sums[Day]{}
	err := l.Facts.Sums(selection, func(sum *count.Sum) { days.At(s.DayOf(sum.Time)).AddSum(sum) })
	for day, sum := range days {
		summary.Add(day, sum)
	}
	return summary.Limits(), err
}

// ReadSessionBudget counts all the usage of a session and its subagents, of any age.
func ReadSessionBudget(l *ledger.Ledger, b config.Budgets, top count.SessionID) (Limit, error) {
	used, err := SumTree(l, top)
	return Limit{Setting: "budgets.session", Name: "the budget of session " + top.ID, Budget: b.Session, Session: top, Usage: used}, err
}
