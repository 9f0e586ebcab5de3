package query

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Account holds a home's latest readings. One that leaves out the credits or the plan does not erase them.
type Account struct {
	readings []quotaReading
	Credits  newest[Credits]
	Plan     newest[string]
	// id is the label account of the session with the newest reading.
	id newest[string]
}

// Credits is a balance, unless it is Unlimited.
type Credits struct {
	Balance   float64
	Unlimited bool
}

type newest[T comparable] struct {
	Value T
	// At is zero if there has been no reading.
	At time.Time
}

func (n *newest[T]) offer(value T, at, now time.Time) {
	if count.IsNewer(at, n.At, now) {
		*n = newest[T]{value, at}
	}
}

func (a *Account) add(r quotaReading, now time.Time) {
	if slices.Contains(a.readings, r) {
		return // A copy of a reading must not confirm it.
	}
	a.readings = append(a.readings, r)
	if count.HasWindows(&r.RateLimit) {
		a.id.offer(r.account, r.at, now)
	}
	if r.HasCredits || r.Unlimited {
		a.Credits.offer(Credits{r.Credits, r.Unlimited}, r.at, now)
	}
	if r.Plan != "" {
		a.Plan.offer(r.Plan, r.at, now)
	}
}

// adopt takes those of other machines' readings that are of this account.
// Where a log names no account, the reset time of the longest window tells.
func (a *Account) adopt(others []quotaReading, now time.Time) {
	id, plan, own := a.id.Value, a.Plan.Value, a.Quotas(now)
	for _, r := range others {
		windows := distinct(r.Windows)
		longest := windows[len(windows)-1]
		same := r.account == id
		if r.account == count.Unknown || id == count.Unknown {
			same = agree(r.Plan, plan, "") && slices.ContainsFunc(own, func(q Quota) bool {
				return q.Limit == r.Limit && q.Window == WindowName(longest.Length) && !q.ResetsAt.IsZero() && sameReset(q.ResetsAt, longest.ResetsAt)
			})
		}
		if same {
			a.add(r, now)
		}
	}
}

// Quota is the present state of one window of a rate limit.
type Quota struct {
	Limit string
	// Name is the limit's name for display. It is empty if the log has none.
	Name string
	// Window is the Length as a label: "5h", "7d". It is "none" for a stop.
	Window string
	Length time.Duration
	// Used is a ratio, and 0 once the window has passed. ResetsAt is zero if the log does not say.
	Used                 float64
	ResetsAt, ObservedAt time.Time

	// Spent is the requests in the window so far. It is nil if the window is not running, or was not looked for.
	Spent *Sum
	// Worth and RunsOutAt are as for a Window: estimates, and zero if there is none.
	Worth     pricing.NanoUSD
	RunsOutAt time.Time
}

// noWindow is the Window of a stop.
const noWindow = "none"

// IsStop reports whether the quota stands for a refusal by the vendor that no window explains, such as a workspace's spend limit.
func (q Quota) IsStop() bool { return q.Window == noWindow }

// Left is the ratio that can still be used.
func (q Quota) Left() float64 { return min(max(1-q.Used, 0), 1) }

// TimeLeft is the ratio of the window that is still to come, and so what an even pace would leave of the quota. It is 0 unless the window is running.
func (q Quota) TimeLeft(now time.Time) float64 {
	if !q.ResetsAt.After(now) {
		return 0
	}
	return min(float64(q.ResetsAt.Sub(now))/float64(q.Length), 1)
}

// Quotas is the present state of an account's quotas, for every output. They are in order of limit, and then shortest first.
func (a *Account) Quotas(now time.Time) (quotas []Quota) {
	readings := slices.SortedStableFunc(slices.Values(a.readings), byTime(now))
	byLimit := map[string][]quotaReading{}
	for _, r := range readings {
		if count.HasWindows(&r.RateLimit) {
			byLimit[r.Limit] = append(byLimit[r.Limit], r)
		}
	}
	for _, limit := range slices.Sorted(maps.Keys(byLimit)) {
		state := believed(byLimit[limit], now)
		for _, w := range distinct(state.Windows) {
			q := Quota{Limit: limit, Name: nameOf(&state.RateLimit), Window: WindowName(w.Length), Length: w.Length, ResetsAt: w.ResetsAt, ObservedAt: state.at}
			if now.Before(state.endOf(w)) {
				q.Used = ratioOf(w.UsedPercent)
			}
			quotas = append(quotas, q)
		}
	}
	if len(readings) > 0 {
		quotas = append(quotas, readings[len(readings)-1].stop(now)...)
	}
	return quotas
}

// QuotasOf is the state that one event of usage.KindRateLimit shows by itself.
func QuotasOf(reading *usage.Event, now time.Time) []Quota {
	var a Account
	a.add(readingOf(&count.Entry{Event: *reading}), now)
	return a.Quotas(now)
}

// stop returns a full quota if the vendor refuses requests for a cause other than a full window.
// The log does not say for how long, so it holds until the shortest window resets, or else for a day.
func (r *quotaReading) stop(now time.Time) []Quota {
	until := r.at.Add(24 * time.Hour)
	if count.HasWindows(&r.RateLimit) {
		until = r.endOf(distinct(r.Windows)[0])
	}
	if r.Reached == "" || fillsWindow(&r.RateLimit) || !now.Before(until) {
		return nil
	}
	name := strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(r.Reached, "_reached"), "_depleted"), "_", " ")
	return []Quota{{Limit: r.Reached, Name: name, Window: noWindow, Length: until.Sub(r.at), Used: 1, ObservedAt: r.at}}
}

// ratioOf rounds, so that 41.6% is 0.416 and not 0.41600000000000004.
func ratioOf(percent float64) float64 { return math.Round(percent*1e10) / 1e12 }

// nameOf is a limit's name for display. Some releases of Codex log only the internal name of Spark's limit.
func nameOf(l *usage.RateLimit) string {
	if l.Limit == "codex_bengalfox" {
		return cmp.Or(l.Name, "GPT-5.3-Codex-Spark")
	}
	return l.Name
}

// distinct returns the reported windows, the shorter first. Of two with one name, the fuller counts.
func distinct(w [2]usage.Window) []usage.Window {
	if WindowName(w[0].Length) == WindowName(w[1].Length) {
		if w[1].UsedPercent > w[0].UsedPercent {
			return w[1:]
		}
		return w[:1]
	}
	if w[0].Length > w[1].Length {
		w[0], w[1] = w[1], w[0]
	}
	if w[0].Length == 0 {
		return w[1:]
	}
	return w[:]
}

// WindowName is a window's length as a label: 5h, 7d. Lengths of 299 and 10079 minutes mean the same.
func WindowName(length time.Duration) string {
	minutes := int(length.Round(time.Minute) / time.Minute)
	if minutes > 60 && minutes%60 == 59 {
		minutes++
	}
	switch {
	case minutes == 0:
		return "0m"
	case minutes%(24*60) == 0:
		return strconv.Itoa(minutes/(24*60)) + "d"
	case minutes%60 == 0:
		return strconv.Itoa(minutes/60) + "h"
	}
	return strconv.Itoa(minutes) + "m"
}
