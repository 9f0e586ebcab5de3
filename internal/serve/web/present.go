package web

import (
	"fmt"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// staleAfter is the age from which a rate limit's reading is pointed out.
const staleAfter = time.Hour

// meter is a bar, with a mark where an even pace would have it now.
type meter struct {
	Filled, Pace float64
	Tone         string
	// Open says that the empty part may be filled too, by usage with no price.
	Open bool
}

// tone has the thresholds of the dashboards.
func tone(used, warn, bad float64) string {
	switch {
	case used >= bad:
		return "bad"
	case used >= warn:
		return "warn"
	}
	return "good"
}

type period struct {
	query.Period
	ID, Title, URL string
	// Used, Whole and Rest describe the budget.
	Used, Whole, Rest string
	Meter             meter
}

func (v *visit) newPeriod(id, title string, of query.Period) period {
	p := period{Period: of, ID: id, Title: title, URL: v.during(of.Span).URL(), Used: human.Percent(of.BudgetUsed()), Whole: dollars(of.Budget)}
	p.Meter = meter{Filled: of.BudgetUsed(), Pace: float64(v.Now.Sub(of.Start)) / float64(of.End.Sub(of.Start)), Tone: tone(of.BudgetUsed(), 0.8, 1)}

	// The rest is taken from the cost as it is shown, so that the two add up to the budget.
	const cent = 10_000_000
	left := human.NanoOf(of.Budget) - int64(of.Cost)/cent*cent - int64(of.Cost)%cent*2/cent*cent
	bound := "at most "
	p.Rest = human.USD(max(left, 0), human.Cents) + " left"
	if left < 0 {
		bound = "at least "
		p.Rest = human.USD(-left, human.Cents) + " over"
	}
	switch {
	case of.StandIn.Tokens > 0:
		p.Used = "About " + p.Used
		p.Rest = of.BudgetNote()
	case !of.Priced():
		p.Used = "An unknown part"
		p.Rest = ""
		p.Meter = meter{Filled: 1, Tone: "hatched"}
	case of.TooLow():
		p.Used = "At least " + p.Used
		p.Rest = bound + p.Rest
		p.Meter.Open = mostlyUnpriced(of.Sum)
	case of.Estimated > 0:
		p.Rest = "about " + p.Rest
	}
	return p
}

type account struct {
	query.Home
	Limits []limit
	// read is the time of the newest reading.
	read time.Time
}

type limit struct {
	query.Quota
	Title, URL, Reset, Outlook string
	Stale                      bool
	Meter                      meter
}

func (v *visit) newAccount(home query.Home) account {
	a := account{Home: home}
	for _, q := range home.QuotasInUse() {
		l := limit{Quota: q, Title: home.Title(q), Stale: v.Now.Sub(q.ObservedAt) > staleAfter, Meter: meter{Filled: q.Left(), Tone: tone(q.Used, 0.75, 0.9)}}
		l.URL = v.windowURL(home.Name, q.Limit, q.Window, q.ObservedAt)
		l.Reset = v.reset(q.ResetsAt)
		l.Outlook = v.outlook(q.RunsOutAt)
		if v.reserveOf(home, q).Spent() {
			l.Meter.Tone = "bad"
			l.Outlook = fmt.Sprintf("The reserve of %.4g%% is reached", v.Config.Budgets.QuotaReserve)
		}
		if q.IsStop() {
			l.Reset = "The vendor refuses requests"
		}
		l.Meter.Pace = q.TimeLeft(v.Now)
		if q.ResetsAt.IsZero() {
			l.URL = v.Place.Bare("windows").URL() // Without a reset, no window can be told from the next.
		}
		a.Limits = append(a.Limits, l)
		if q.ObservedAt.After(a.read) {
			a.read = q.ObservedAt
		}
	}
	return a
}

// AllWindows leads to the recent windows, or to those of all time if a home's last reading is older.
func (p *overview) AllWindows() string {
	windows := p.Place.Bare("windows")
	recent := p.Now.AddDate(0, 0, 1-defaultDays)
	if slices.ContainsFunc(p.Accounts, func(a account) bool { return len(a.Limits) > 0 && a.read.Before(recent) }) {
		windows = windows.Between("", "")
	}
	return windows.URL()
}

func (v *visit) reset(at time.Time) string {
	switch {
	case at.IsZero():
		return "The log gives no reset time"
	case at.After(v.Now):
		return fmt.Sprintf("Resets in %s · %s", human.Span(at.Sub(v.Now)), v.Clock(at))
	}
	return "Reset " + human.Ago(at, v.Now)
}

func (v *visit) outlook(runsOutAt time.Time) string {
	if runsOutAt.IsZero() {
		return ""
	}
	return "At the recent pace it runs out in " + human.Span(runsOutAt.Sub(v.Now))
}
