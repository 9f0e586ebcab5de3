package count

import (
	"cmp"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

// Once turns the events of one log into facts. It passes on only the events that
// are new, so reading a log again does no harm.
type Once struct {
	Keys *KeySet
	// Undated gives the time of an event that has none.
	Undated func() time.Time
	// Insert receives each new fact, and the fact's key.
	Insert func(e *usage.Event, key uint64)

	// growing is the last request under a global key, held back in case the next line has larger counts.
	growing usage.Event
}

// Add takes the next event.
func (o *Once) Add(e *usage.Event) {
	if e.Time.IsZero() {
		dated := *e
		dated.Time = o.Undated()
		e = &dated
	}
	switch {
	case e.Kind == usage.KindSession, e.Kind == usage.KindRateLimit, e.Kind == usage.KindContent, e.Kind == usage.KindContext:
		o.Insert(e, 0)
	case e.Kind == usage.KindRequest && e.Scope == usage.Global:
		o.hold(e)
	default:
		o.insertOnce(e)
	}
}

// Flush passes on the request that was held back.
func (o *Once) Flush() {
	if o.growing.Session != nil {
		o.insertOnce(&o.growing)
		o.growing.Session = nil
	}
}

func (o *Once) insertOnce(e *usage.Event) {
	key, isNew := o.Keys.meet(e)
	if isNew {
		o.Insert(e, key)
	}
}

func (o *Once) hold(e *usage.Event) {
	held := &o.growing
	// An aggregate grows because of later requests, so its growth keeps its own time.
	if held.Session != nil && held.Key == e.Key && held.Request.Partial && !e.Request.Aggregate {
		Grow(&held.Request, &e.Request)
		held.Context = cmp.Or(e.Context, held.Context)
	} else {
		o.Flush()
		o.growing = *e
	}
	if !e.Request.Partial {
		o.Flush()
	}
}

// HasWindows reports whether a quota reading has any window.
func HasWindows(l *usage.RateLimit) bool { return l.Windows[0].Length > 0 || l.Windows[1].Length > 0 }

// clockSkew is how far ahead of this machine's clock a quota reading can be and still be believed.
const clockSkew = time.Hour

// IsNewer reports whether an offered quota reading replaces the one that is held.
// A reading dated far in the future does not block later ones.
func IsNewer(offered, held, now time.Time) bool {
	horizon := now.Add(clockSkew)
	if offered.After(horizon) != held.After(horizon) {
		return held.IsZero() || held.After(horizon)
	}
	return !offered.Before(held)
}
