package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
)

// Summary says what has been spent lately, and how much quota is left.
type Summary struct {
	// Now is in the configured time zone.
	Now time.Time
	// Budgets are the limits in force.
	Budgets config.Budgets
	Spend
	Homes []Home
	// Unread names the agents whose logs are there, but are in no figure. The caller sets it.
	Unread []string
	// Session is the budget and the usage of the session that asks, if an agent does. Its Budget is 0 if none is set.
	Session *Limit
}

// Home is one home's spend and quota.
type Home struct {
	Agent, Name string
	Spend
	Plan string
	// Account is the label of the account that is signed in, if a reading shows it.
	Account string
	// Credits is the balance, if CreditsRead. HasCredits says that it is not 0.
	Credits                 float64
	CreditsRead, HasCredits bool
	UnlimitedCredits        bool
	Quotas                  []Quota
}

// QuotasInUse leaves out the unused limits beside the agent's main one, which would only be noise.
func (h Home) QuotasInUse() []Quota {
	return slices.DeleteFunc(slices.Clone(h.Quotas), func(q Quota) bool { return q.Limit != h.Agent && q.Used == 0 })
}

// Title names one of the home's quotas: "5h window", with the limit unless it is the agent's main one.
func (h Home) Title(q Quota) string {
	if q.IsStop() {
		return q.Name
	}
	if q.Limit == h.Agent {
		return q.Window + " window"
	}
	return q.Window + " window of " + cmp.Or(q.Name, q.Limit)
}

// ObservedAt is the time of the newest reading of a quota.
func (h Home) ObservedAt() (newest time.Time) {
	for _, q := range h.Quotas {
		if q.ObservedAt.After(newest) {
			newest = q.ObservedAt
		}
	}
	return newest
}

// ReadPresent reads what a Summary needs.
func ReadPresent(l *ledger.Ledger, c *config.Config, now func() time.Time) (*Spending, error) {
	s := NewSpending(c, now)
	for _, home := range l.Homes.InView() {
		if home.Path != "" { // The spool is shown only if it has usage.
			s.include(Origin{home.Agent, home.Label})
		}
	}
	periods := s.SpendAt(now())
	if err := s.Read(l, min(periods.Week.Days.First, periods.Month.Days.First), nil); err != nil {
		return nil, err
	}
	return s, s.readRecentWindows(l)
}

// Summary describes the running periods and quotas.
func (s *Spending) Summary() *Summary {
	now := s.now().In(s.Zone)
	out := &Summary{Now: now, Budgets: s.config.Budgets, Spend: s.SpendAt(now)}
	places := map[Origin]int{}
	for _, o := range slices.SortedFunc(maps.Keys(s.Accounts), byAgentAndHome) {
		a := s.Accounts[o]
		places[o] = len(out.Homes)
		out.Homes = append(out.Homes, Home{
			Agent: o.Agent, Name: o.Home, Spend: out.Spend, Quotas: s.Quotas(o, now),
			Plan: a.Plan.Value, Account: a.id.Value, Credits: a.Credits.Value.Balance, HasCredits: a.Credits.Value.Balance != 0,
			CreditsRead: !a.Credits.At.IsZero() && !a.Credits.Value.Unlimited, UnlimitedCredits: a.Credits.Value.Unlimited,
		})
	}
	out.SetBudgets(s.config.Budgets)
	for key, sum := range s.Days {
		out.Add(key.Day, sum)
		out.Homes[places[key.Origin]].Add(key.Day, sum)
	}
	return out
}

func byAgentAndHome(a, b Origin) int {
	return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Home, b.Home))
}
