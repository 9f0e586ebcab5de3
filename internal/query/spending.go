package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
)

// Origin is a home, as output names it.
type Origin struct{ Agent, Home string }

// DayKey is what Spending keeps apart.
type DayKey struct {
	Origin
	Day            Day
	Model, Project string
}

// Spending holds usage by local day, and each home's quota. Periods are sums of
// days, so they are right whenever they are read, also after a sleep.
type Spending struct {
	Calendar
	Days     Sums[DayKey]
	Accounts map[Origin]*Account
	// Windows are the quota windows that were running at the last ReadWindows.
	Windows []*Window
	// WindowRequests is how many requests that had to read.
	WindowRequests int

	config *config.Config
	now    func() time.Time
	// from is the first day that was read.
	from    Day
	lastKey DayKey
	last    *Sum
}

// NewSpending returns a Spending of nothing.
func NewSpending(c *config.Config, now func() time.Time) *Spending {
	return &Spending{Calendar: NewCalendar(c), Days: Sums[DayKey]{}, Accounts: map[Origin]*Account{}, config: c, now: now}
}

// Read takes the days from one on, and the newest readings, from a ledger. adjust is set for the
// metrics: it may change each entry first, and the usage and homes of other machines are left out.
func (s *Spending) Read(l *ledger.Ledger, from Day, adjust func(*count.Entry)) error {
	s.from = from
	own := adjust != nil
	addRequests := func(sum *count.Sum) {
		if own {
			adjust(&sum.Entry)
		}
		s.Add(sum)
	}
	if err := l.Facts.Sums(ledger.Selection{Start: s.Start(from), Together: s.SameDay, Own: own}, addRequests); err != nil {
		return err
	}
	for _, h := range l.Homes.Histories() {
		// The spool has the usage of any agent, and shows only where that is recent.
		if h.InView && h.Path != "" {
			s.include(Origin{h.Agent, h.Label})
		}
	}
	return s.readQuotas(l, adjust)
}

// readQuotas takes the latest quota readings. adjust is as for Read.
func (s *Spending) readQuotas(l *ledger.Ledger, adjust func(*count.Entry)) error {
	merged := map[Origin][]quotaReading{}
	err := l.Facts.LatestLimits(func(e *count.Entry) {
		if adjust != nil {
			adjust(e)
		}
		if origin := (Origin{e.Session.Agent, e.Home}); l.Homes.IsMerged(e) {
			merged[origin] = append(merged[origin], readingOf(e))
		} else {
			s.AddLimit(e)
		}
	})
	now := s.now()
	for origin, readings := range merged {
		isOwn := slices.ContainsFunc(l.Homes.InView(), func(h *ledger.Home) bool { return h.Label == origin.Home && h.Path != "" })
		if account := s.Accounts[origin]; !isOwn && adjust == nil && (account == nil || len(account.readings) == 0) {
			// A home that only other machines have shows the account that was read last.
			s.include(origin).add(slices.MaxFunc(readings, byTime(now)), now)
		}
	}
	for origin, account := range s.Accounts {
		var others []quotaReading
		for from, readings := range merged {
			if from.Agent == origin.Agent {
				others = append(others, readings...)
			}
		}
		account.adopt(others, now)
	}
	return err
}

// Update takes over the days and the quotas that another has read since.
func (s *Spending) Update(newer *Spending) {
	maps.DeleteFunc(s.Days, func(key DayKey, _ *Sum) bool { return key.Day >= newer.from })
	maps.Copy(s.Days, newer.Days)
	maps.Copy(s.Accounts, newer.Accounts)
	s.last = nil
}

// Add takes some requests of one day.
func (s *Spending) Add(sum *count.Sum) {
	origin := Origin{sum.Session.Agent, sum.Home}
	key := DayKey{Origin: origin, Day: s.DayOf(sum.Time), Model: sum.Request.Model, Project: sum.Session.Project}
	if s.last == nil || key != s.lastKey {
		s.include(origin)
		s.lastKey = key
		s.last = s.Days.At(key)
	}
	s.last.AddSum(sum)
}

// AddLimit takes an entry of usage.KindRateLimit.
func (s *Spending) AddLimit(e *count.Entry) {
	s.include(Origin{e.Session.Agent, e.Home}).add(readingOf(e), s.now())
}

// Models lists the models of the days, in the order of their first use.
func (s *Spending) Models() []string {
	first := map[string]int64{}
	for key, sum := range s.Days {
		first[key.Model] = min(cmp.Or(first[key.Model], sum.First), sum.First)
	}
	return slices.SortedFunc(maps.Keys(first), func(a, b string) int { return cmp.Or(cmp.Compare(first[a], first[b]), cmp.Compare(a, b)) })
}

// include has a home appear in summaries even if it has no usage.
func (s *Spending) include(o Origin) *Account {
	if s.Accounts[o] == nil {
		s.Accounts[o] = &Account{}
	}
	return s.Accounts[o]
}

// Spend is the usage of the periods that are running.
type Spend struct{ Today, Week, Month Period }

// Period is a day, week or month so far.
type Period struct {
	Sum
	Span
	Days Days
	// Budget is in USD. It is 0 if none is set, and for a part of the usage: budgets are for all of it.
	Budget float64
}

// BudgetUsed is 1 when the budget is just spent, and 0 without one.
func (p Period) BudgetUsed() float64 {
	if p.Budget <= 0 {
		return 0
	}
	return p.Spending().USD() / p.Budget
}

// SpendAt returns the periods that run at a time, with nothing spent.
func (c Calendar) SpendAt(now time.Time) Spend {
	period := func(days Days) Period { return Period{Days: days, Span: c.Span(days)} }
	today := c.DayOf(now)
	return Spend{Today: period(Days{today, today + 1}), Week: period(c.Week(today)), Month: period(MonthOf(today))}
}

// Add adds a day's usage to the periods that have that day.
func (s *Spend) Add(d Day, sum *Sum) {
	for _, p := range [...]*Period{&s.Today, &s.Week, &s.Month} {
		if p.Days.Has(d) {
			p.Merge(sum)
		}
	}
}

// SetBudgets gives each period its budget.
func (s *Spend) SetBudgets(b config.Budgets) {
	s.Today.Budget = b.Day
	s.Week.Budget = b.Week
	s.Month.Budget = b.Month
}
