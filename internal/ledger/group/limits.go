package group

import (
	"github.com/codex-exporter/codex-exporter/usage"
)

// resetDrift is how far the stated reset of one window can move between readings, in seconds.
const resetDrift = 60

// limitsHeld bounds the limits that a Limits follows.
const limitsHeld = 16

// Limits thins out readings of rate limits. Of a run of equal readings it keeps the first two and the last.
// That shows between which requests a quota rose, and that a low reading was no stray one.
type Limits struct {
	// Keep receives the readings that are kept.
	Keep func(*usage.Event)
	runs []run
}

// run has the latest of some like readings.
type run struct {
	latest usage.Event
	length int
}

// keptAtOnce is how many readings at the start of a run are kept.
const keptAtOnce = 2

// endRun keeps the last reading of a run, unless that was kept at once.
func (l *Limits) endRun(r *run) {
	if r.length > keptAtOnce {
		l.Keep(&r.latest)
	}
	r.length = 0
}

// Add takes the next reading.
func (l *Limits) Add(e *usage.Event) {
	r := l.runOf(e.RateLimit.Limit)
	if r.length > 0 && !isAlike(&r.latest, e) {
		l.endRun(r)
	}
	r.length++
	if r.length <= keptAtOnce {
		l.Keep(e)
	}
	r.latest.Time = e.Time
	r.latest.Session = e.Session
	r.latest.RateLimit = e.RateLimit
}

func (l *Limits) runOf(limit string) *run {
	for i := range l.runs {
		if l.runs[i].latest.RateLimit.Limit == limit {
			return &l.runs[i]
		}
	}
	if len(l.runs) == limitsHeld {
		l.Flush()
	}
	l.runs = append(l.runs, run{latest: usage.Event{Kind: usage.KindRateLimit}})
	return &l.runs[len(l.runs)-1]
}

// Flush ends all runs.
func (l *Limits) Flush() {
	for i := range l.runs {
		l.endRun(&l.runs[i])
	}
	l.runs = l.runs[:0]
}

func isAlike(earlier, later *usage.Event) bool {
	a, b := &earlier.RateLimit, &later.RateLimit
	for i := range a.Windows {
		was, is := &a.Windows[i], &b.Windows[i]
		if was.UsedPercent != is.UsedPercent || was.Length != is.Length || max(was.ResetsAt.Unix()-is.ResetsAt.Unix(), is.ResetsAt.Unix()-was.ResetsAt.Unix()) >= resetDrift {
			return false
		}
	}
	return a.Plan == b.Plan && a.Name == b.Name && a.Reached == b.Reached && a.Credits == b.Credits && a.HasCredits == b.HasCredits && a.Unlimited == b.Unlimited &&
		earlier.Session.Account == later.Session.Account && !later.Time.Before(earlier.Time)
}
