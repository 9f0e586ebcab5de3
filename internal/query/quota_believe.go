package query

import (
	"cmp"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// quotaReading is what one session was told of one limit.
type quotaReading struct {
	usage.RateLimit
	at               time.Time
	session, account string
}

func readingOf(e *count.Entry) quotaReading {
	r := quotaReading{RateLimit: e.RateLimit, at: e.Time, session: e.Session.ID, account: e.Session.Account}
	if fillsWindow(&r.RateLimit) {
		fullest := &r.Windows[0]
		if fullest.Length == 0 || r.Windows[1].UsedPercent > fullest.UsedPercent {
			fullest = &r.Windows[1]
		}
		fullest.UsedPercent = max(fullest.UsedPercent, 100)
	}
	return r
}

// fillsWindow reports whether the vendor says that one of the windows is used up, whatever its percentage.
func fillsWindow(l *usage.RateLimit) bool {
	return l.Reached == "rate_limit_reached" && count.HasWindows(l)
}

// byTime orders readings. One that is dated far in the future comes first, so that it does not outlast the others.
func byTime(now time.Time) func(a, b quotaReading) int {
	return func(a, b quotaReading) int {
		switch {
		case a.at.Equal(b.at):
			return 0
		case count.IsNewer(a.at, b.at, now):
			return 1
		}
		return -1
	}
}

// endOf is when one of the reading's windows is over, at the latest.
func (r *quotaReading) endOf(w usage.Window) time.Time { return cmp.Or(w.ResetsAt, r.at.Add(w.Length)) }

func sameReset(a, b time.Time) bool { return a.Sub(b).Abs() <= resetDrift }

// isDeepFall reports whether use fell so far within a window that the window may have been reset. It takes ratios.
func isDeepFall(from, to float64) bool { return to <= from/2 && from-to >= 0.1-tiny }

// confirmsFall takes the sessions of the readings in a row that lie below a window's peak, and reports whether
// the fall is real. A late reading is only ever a session's first after a wait, and a stray one does not last.
func confirmsFall[S comparable](sessions []S) bool {
	distinct := map[S]bool{}
	for _, s := range sessions {
		distinct[s] = true
	}
	return len(sessions) >= 3 && len(distinct) < len(sessions) || len(sessions) >= 6
}

// change says how a reading relates to the state before it. The later ones weigh more.
type change int

const (
	// continues is a reading of the same windows, or of their successors.
	continues change = iota
	// switches is a lower reading under another plan, or one of another window while the known one still runs.
	switches
	// falls is a reading far below the known use of the same window.
	falls
	// outdated is a reading of a window that was over before the known one was read.
	outdated
)

// believed is the state of a limit after its readings, which are in order of time. Use within a window only rises.
// A reading that says otherwise may be late or stray, so it counts only once the following ones agree with it.
func believed(readings []quotaReading, now time.Time) quotaReading {
	state := readings[0]
	var doubted quotaReading
	var doubters []string
	for _, r := range readings[1:] {
		kind := state.changeTo(&r)
		switch {
		case r.at.Before(state.at) && count.IsNewer(r.at, state.at, now):
			state = r // The state was from a wrong clock.
			continue
		case kind == outdated:
			continue
		case kind == continues:
			state, doubters = state.followedBy(r), nil
			continue
		case len(doubters) > 0 && doubted.changeTo(&r) == continues:
			doubted, doubters = doubted.followedBy(r), append(doubters, r.session)
		default:
			doubted, doubters = r, []string{r.session}
		}
		// No further reading may come to confirm that a window is full.
		isFull := max(r.Windows[0].UsedPercent, r.Windows[1].UsedPercent) >= 100
		if kind == switches && (len(doubters) > 1 || isFull) || confirmsFall(doubters) {
			state, doubters = doubted, nil
		}
	}
	return state
}

// windowLike returns the reading's window of about some length, or nil.
func (r *quotaReading) windowLike(length time.Duration) *usage.Window {
	for i := range r.Windows {
		if w := &r.Windows[i]; w.Length > 0 && WindowName(w.Length) == WindowName(length) {
			return w
		}
	}
	return nil
}

func (r *quotaReading) changeTo(next *quotaReading) (kind change) {
	samePlan := agree(r.Plan, next.Plan, "")
	for _, is := range distinct(next.Windows) {
		switch was := r.windowLike(is.Length); {
		case was == nil || was.ResetsAt.IsZero() || is.ResetsAt.IsZero():
		case sameReset(was.ResetsAt, is.ResetsAt) && (samePlan || is.UsedPercent >= was.UsedPercent):
			if isDeepFall(was.UsedPercent/100, is.UsedPercent/100) {
				kind = max(kind, falls)
			}
		case is.ResetsAt.Before(r.at) && was.ResetsAt.After(next.at):
			kind = outdated
		case was.UsedPercent > 0 && was.ResetsAt.After(next.at.Add(resetDrift)):
			kind = max(kind, switches)
		}
	}
	return kind
}

// followedBy is the state after a reading that continues it. Without a reset time, nothing shows that a window is the same.
func (r *quotaReading) followedBy(next quotaReading) quotaReading {
	for i := range next.Windows {
		is := &next.Windows[i]
		if is.Length == 0 && next.Sparse {
			*is = r.Windows[i]
		} else if was := r.windowLike(is.Length); was != nil && !is.ResetsAt.IsZero() && sameReset(was.ResetsAt, is.ResetsAt) {
			is.UsedPercent = max(is.UsedPercent, was.UsedPercent)
		}
	}
	next.Plan = cmp.Or(next.Plan, r.Plan)
	return next
}
