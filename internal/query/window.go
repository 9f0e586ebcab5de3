package query

import (
	"cmp"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/pricing"
)

// resetDrift is how far apart two stated resets of one window can lie.
const resetDrift = 2 * time.Minute

// Window is one filling of a quota, from its start to its reset.
type Window struct {
	// Home is the first of Homes. There are several if they are signed in to one account.
	Agent, Home string
	Homes       []string
	// Account is that of most readings. A resumed session still names the account that began it.
	Account string
	// Plan is the last one, if it changed within the window.
	Plan string
	// LimitName is the Limit's name for display. It is empty if the log has none.
	Limit, LimitName string
	// Window is the Length as a label: "5h", "7d".
	Window             string
	Length             time.Duration
	StartsAt, ResetsAt time.Time
	// EndedAt is set if another window took this one's place before its reset: after an early reset, or a change of account.
	EndedAt time.Time
	// Used is the highest reading, as a ratio.
	Used float64
	// Readings are in order of time, and there is at least one.
	Readings []Reading

	// Sum is the requests that counted against the window.
	Sum
	// PastLimit is the part of Sum that came after the window was full. It took none of the quota.
	PastLimit Sum
	Models    []Share
	// Sessions holds each session together with its subagents, the largest share first.
	Sessions []*WindowSession

	// Shared says that there were enough readings to divide Used into Unexplained and the sessions' shares. These are estimates.
	Shared      bool
	Unexplained float64
	// Worth estimates the cost of using 100%. It draws on the plan's neighbouring windows,
	// and is 0 if the readings or the prices do not allow an estimate.
	Worth pricing.NanoUSD
}

// Reading is how much of a window was used at a time. It never falls: a stale reading takes the highest before it.
type Reading struct {
	// Millis is the time in Unix milliseconds.
	Millis int64
	Used   float64
}

// Time is when the reading was logged.
func (r Reading) Time() time.Time { return time.UnixMilli(r.Millis) }

// WindowSession is what one session and its subagents used of a window.
type WindowSession struct {
	ID, Project string
	// Used is a ratio of the whole quota. It is 0 unless the window is Shared.
	Used float64
	Sum
}

// Title names the window: "5h window", with the limit unless it is the agent's main one.
func (w *Window) Title() string {
	return Home{Agent: w.Agent}.Title(Quota{Limit: w.Limit, Name: w.LimitName, Window: w.Window})
}

// EndsAt is when the window resets, or when it ended early.
func (w *Window) EndsAt() time.Time { return cmp.Or(w.EndedAt, w.ResetsAt) }

// quotaOfAccount is what the successive windows of one quota have in common.
type quotaOfAccount struct{ home, account, plan, limit, window string }

func (w *Window) quota() quotaOfAccount {
	return quotaOfAccount{w.Home, w.Account, w.Plan, w.Limit, w.Window}
}

// SameQuota reports whether two windows are of one series. A change of account or plan starts another.
func (w *Window) SameQuota(other *Window) bool { return w.quota() == other.quota() }

// ObservedAt is the time of the newest reading.
func (w *Window) ObservedAt() time.Time { return w.Readings[len(w.Readings)-1].Time() }

// shows reports whether a home's quota is a reading of this window.
func (w *Window) shows(o Origin, q *Quota) bool {
	return w.Agent == o.Agent && slices.Contains(w.Homes, o.Home) && w.Limit == q.Limit && w.Window == q.Window &&
		w.ResetsAt.Sub(q.ResetsAt).Abs() <= 2*resetDrift
}

const (
	// freshFor is how long a reading and a request say something about the present pace.
	freshFor = 15 * time.Minute
	// longestPace bounds the time over which a pace is measured, which is otherwise a tenth of the window.
	longestPace = 3 * time.Hour
)

// RunsOutAt predicts when the quota is used up, at the recent pace. It is zero if the
// quota lasts until its reset or is used up already, and if there is no recent use to judge by.
func (w *Window) RunsOutAt(now time.Time) time.Time {
	if w.Used >= 1 || !w.EndedAt.IsZero() || now.Sub(w.ObservedAt()) > freshFor || now.Sub(w.LastActive()) > freshFor {
		return time.Time{}
	}
	base := w.paceBase(now)
	rise := w.Used - base.Used
	elapsed := now.Sub(base.Time())
	// One step of a rounded reading can come from a single small request.
	if rise < 1.5*grainOf(w.Readings, func(r Reading) float64 { return r.Used }) || elapsed < time.Minute {
		return time.Time{}
	}
	left := float64(elapsed) * (1 - w.Used) / rise
	if left >= float64(w.ResetsAt.Sub(now)) {
		return time.Time{}
	}
	return now.Add(time.Duration(left)).Round(time.Second)
}

// paceBase is the reading from which the recent pace is measured: the last one
// before the recent time, unless that is so old that a pause lies between.
func (w *Window) paceBase(now time.Time) Reading {
	recent := min(w.Length/10, longestPace)
	first := slices.IndexFunc(w.Readings, func(r Reading) bool { return now.Sub(r.Time()) <= recent })
	if first < 0 {
		return w.Readings[len(w.Readings)-1]
	}
	if first > 0 && now.Sub(w.Readings[first-1].Time()) <= 2*recent {
		return w.Readings[first-1]
	}
	return w.Readings[first]
}
