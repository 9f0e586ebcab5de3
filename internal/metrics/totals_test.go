package metrics

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// bench is totals with a clock that the test sets.
type bench struct {
	*Totals
	t      *testing.T
	config config.Config
	now    time.Time
	caps   count.Caps
}

func newBench(t *testing.T, zone, now string) *bench {
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{t: t, config: config.Default(), now: instant(now)}
	b.config.Timezone.Location = location
	b.Totals = New(&b.config, func() time.Time { return b.now })
	return b
}

func instant(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t
}

func (b *bench) entry(kind usage.Kind, at, session string) *count.Entry {
	return &count.Entry{
		Event: usage.Event{Kind: kind, Time: instant(at), Session: &usage.Session{Agent: "a", ID: session, Root: session, Project: "p", Role: usage.RoleMain}},
		Home:  "h",
	}
}

// add does as serve does with a new entry.
func (b *bench) add(e *count.Entry) {
	b.caps.Mask(e, b.caps.Decide(e, b.config.Metrics.MaxLabelValues))
	switch e.Kind {
	case usage.KindRateLimit:
		b.Spending.AddLimit(e)
		return
	case usage.KindRequest:
		b.Spending.Add(new(count.SumOf(e)))
	default:
	}
	b.Add(&count.Publication{Entry: *e})
}

// spend adds a request of as many output tokens as dollars. The model "new" has no price.
func (b *bench) spend(at, session, model string, dollars int64) {
	e := b.entry(usage.KindRequest, at, session)
	e.Request = usage.Request{Model: model, Tier: "standard", Effort: "low", Tokens: usage.Tokens{Output: dollars}}
	e.Final, e.Whole = true, e.Request.Tokens
	if cost := pricing.NanoUSD(dollars * 1e9); model != "new" {
		e.Price = count.Charge{Priced: true, Cost: pricing.Cost{Output: cost}, Whole: cost}
	}
	b.add(e)
}

// want compares a family, by its series' labels without agent and home.
func (b *bench) want(name string, want map[string]float64) {
	b.t.Helper()
	var got map[string]float64
	for _, family := range b.Snapshot().Families {
		if family.Metric.PrometheusName() == "codex_usage_"+name {
			got = map[string]float64{}
			for _, s := range family.Series {
				got[strings.TrimSpace(strings.TrimPrefix(strings.Join(s.Labels, " "), "a h"))] = s.Value
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		b.t.Errorf("%s at %v (-want +got):\n%s", name, b.now, diff)
	}
}

type values = map[string]float64

func TestDaysRollOverAtLocalMidnightAcrossDaylightSaving(t *testing.T) {
	// In New York, Sunday 1 November 2026 has 25 hours: from 04:00 to 05:00 UTC.
	b := newBench(t, "America/New_York", "2026-11-02T04:59:59Z")
	b.config.Budgets = config.Budgets{Day: 12, Month: 60}
	b.spend("2026-11-01T03:59:59Z", "s", "m", 1)
	b.spend("2026-11-01T04:00:00Z", "s", "m", 2)
	b.spend("2026-11-02T04:59:59Z", "s", "m", 4)
	b.spend("2026-08-31T12:00:00Z", "s", "m", 8)
	b.want("today_cost_usd", values{"m": 6})
	b.want("this_week_cost_usd", values{"m": 7})
	b.want("this_month_cost_usd", values{"m": 6})
	b.want("monthly_cost_usd", values{"2026-10 m": 1, "2026-11 m": 6})
	b.want("project_monthly_cost_usd", values{"2026-10 p": 1, "2026-11 p": 6})
	b.want("budget_used_ratio", values{"day": 0.5, "month": 0.1})

	b.now = b.now.Add(time.Second)
	b.want("today_cost_usd", values{"m": 0})
	b.want("this_week_cost_usd", values{"m": 0})
	b.config.WeekStart.Weekday = time.Sunday
	b.want("this_week_cost_usd", values{"m": 6})
}

func TestAJumpingClockMovesNoCounterAndLeavesNoTrace(t *testing.T) {
	b := newBench(t, "UTC", "2026-10-05T12:00:00Z")
	b.spend("2026-10-05T11:58:00Z", "s", "m", 3)
	for _, step := range []struct {
		now   string
		today values
	}{{"2031-01-01T00:00:00Z", nil}, {"2026-10-04T12:00:00Z", values{"m": 0}}, {"1999-01-01T00:00:00Z", nil}, {"2026-10-05T12:00:00Z", values{"m": 3}}} {
		b.now = instant(step.now)
		b.want("today_cost_usd", step.today)
		b.want("project_cost_usd_total", values{"p m main": 3})
	}
	b.want("active_sessions", values{"": 1})
}

func TestUnpricedUsageHasNoCostSeries(t *testing.T) {
	b := newBench(t, "UTC", "2026-10-05T12:00:00Z")
	b.spend("2026-10-05T11:00:00Z", "s", "new", 5)
	b.want("unpriced_tokens_total", values{"new standard": 5})
	b.want("today_tokens", values{"new": 5})
	for _, family := range b.Snapshot().Families {
		if family.Metric.Unit == "{USD}" {
			t.Errorf("%s shows unpriced usage as a sum of money", family.Metric.Name)
		}
	}
}

func TestASessionThatComesBackResumesAtItsFullTotal(t *testing.T) {
	b := newBench(t, "UTC", "2026-10-05T12:00:00Z")
	b.config.Metrics.Sessions = 2
	for i := range 9 {
		b.spend(fmt.Sprintf("2026-10-05T11:0%d:00Z", i), fmt.Sprint(i), "m", int64(i+1))
	}
	b.want("session_cost_usd_total", values{"7 m false": 8, "8 m false": 9})
	b.spend("2026-10-05T11:59:00Z", "0", "m", 10)
	b.want("session_cost_usd_total", values{"0 m false": 11, "8 m false": 9})
	b.config.Metrics.Sessions = 0
	b.want("session_cost_usd_total", nil)
	b.want("active_sessions", values{"": 1})
}

func TestValuesBeyondTheCapAreOtherForGood(t *testing.T) {
	b := newBench(t, "UTC", "2026-10-05T12:00:00Z")
	b.config.Metrics.MaxLabelValues = 2
	for _, model := range []string{"one", "two", "three", "one"} {
		b.spend("2026-10-05T11:00:00Z", "s", model, 1)
	}
	b.config.Metrics.MaxLabelValues = 3
	b.spend("2026-10-05T11:00:00Z", "s", "three", 1)
	b.spend("2026-10-05T11:00:00Z", "s", "four", 1)
	b.want("today_tokens", values{"one": 2, "two": 1, "four": 1, count.Other: 2})
}

func TestRateLimits(t *testing.T) {
	b := newBench(t, "UTC", "2026-10-05T12:00:00Z")
	fiveHours := func(percent float64) usage.Window {
		return usage.Window{Length: 299 * time.Minute, UsedPercent: percent, ResetsAt: instant("2026-10-05T13:00:00Z")}
	}
	week := usage.Window{Length: 7 * 24 * time.Hour, UsedPercent: 25}
	reading := func(at string, limit usage.RateLimit) {
		e := b.entry(usage.KindRateLimit, at, "s")
		e.RateLimit = limit
		e.RateLimit.Limit = "codex"
		b.add(e)
	}
	reading("2030-01-01T00:00:00Z", usage.RateLimit{Windows: [2]usage.Window{fiveHours(1)}}) // Under a wrong clock.
	reading("2026-10-05T11:00:00Z", usage.RateLimit{Windows: [2]usage.Window{week, fiveHours(50)}, Plan: "pro"})
	reading("2026-10-05T10:00:00Z", usage.RateLimit{Windows: [2]usage.Window{fiveHours(10)}, Plan: "plus"})
	reading("2026-10-05T11:30:00Z", usage.RateLimit{Credits: 7.5, HasCredits: true})
	b.want("rate_limit_used_ratio", values{"codex 5h": 0.5, "codex 7d": 0.25})
	b.want("plan_info", values{"pro": 1})
	b.want("credits_balance", values{"": 7.5})

	b.now = instant("2026-10-05T13:00:00Z")
	b.want("rate_limit_used_ratio", values{"codex 5h": 0, "codex 7d": 0.25})
	reading("2026-10-05T12:59:00Z", usage.RateLimit{Windows: [2]usage.Window{{}, week}})
	b.want("rate_limit_used_ratio", values{"codex 7d": 0.25})
}

func TestASeriesIsCreatedAtItsFirstEventAndCanBeDisabled(t *testing.T) {
	b := newBench(t, "UTC", "2026-10-05T12:00:00Z")
	b.config.Metrics.Disable = []string{"codex_usage_session_*"}
	b.spend("2026-10-05T11:00:00Z", "s", "m", 1)
	b.spend("2026-03-01T00:00:00Z", "s", "m", 1)
	for _, family := range b.Snapshot().Families {
		name, created := family.Metric.PrometheusName(), family.Series[0].Created
		if strings.HasPrefix(name, "codex_usage_session_") || family.Metric.Kind.String() != "gauge" && !created.Equal(instant("2026-03-01T00:00:00Z")) {
			t.Errorf("%s, created %v", name, created)
		}
	}
}

func TestAbsurdCountsCannotWrapACounter(t *testing.T) {
	b := newBench(t, "UTC", "2026-10-05T12:00:00Z")
	for range 3 {
		b.spend("2026-10-05T11:00:00Z", "s", "m", 4e9)
	}
	b.want("project_cost_usd_total", values{"p m main": pricing.NanoUSD(math.MaxInt64).USD()})
}
