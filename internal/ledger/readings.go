package ledger

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// readingsKept bounds the newest readings of one home.
const readingsKept = 32

// readings holds the newest reading of each rate limit, whatever its age, for those who ask only for the present.
type readings struct {
	now    time.Time
	byHome map[int64][]count.Entry
}

func newReadings(now time.Time) *readings {
	return &readings{now: now, byHome: map[int64][]count.Entry{}}
}

// take offers all that another holds.
func (r *readings) take(other *readings) {
	for home, held := range other.byHome {
		for i := range held {
			r.offer(&held[i].Event, home)
		}
	}
}

func (l *Ledger) loadReadings() (*readings, error) {
	r := newReadings(l.view.Now())
	return r, l.decoder.Entries(l.state.readings, func(e *count.Entry) { r.byHome[e.HomeID] = append(r.byHome[e.HomeID], *e) })
}

// offer keeps apart the readings that report different parts.
func (r *readings) offer(fact *usage.Event, home int64) {
	held := r.byHome[home]
	offered := &fact.RateLimit
	for i := range held {
		e := &held[i]
		l := &e.RateLimit
		if l.Limit == offered.Limit && l.HasCredits == offered.HasCredits && l.Unlimited == offered.Unlimited && (l.Plan == "") == (offered.Plan == "") &&
			count.HasWindows(l) == count.HasWindows(offered) && e.Session.Agent == fact.Session.Agent {
			if count.IsNewer(fact.Time, e.Time, r.now) {
				e.Time, e.Session = fact.Time, fact.Session
				e.RateLimit = *offered
			}
			return
		}
	}
	if len(held) == readingsKept {
		slices.SortFunc(held, byTime)
		held = held[1:]
	}
	r.byHome[home] = append(held, count.Entry{Event: *fact, HomeID: home})
}

func byTime(a, b count.Entry) int { return a.Time.Compare(b.Time) }

func (r *readings) encode() []byte {
	if len(r.byHome) == 0 {
		return nil
	}
	encoder := piece.NewEncoder()
	for _, held := range r.byHome {
		slices.SortStableFunc(held, byTime)
		for i := range held {
			encoder.Entry(&held[i])
		}
	}
	return encoder.Bytes()
}

// Readings emits the newest readings of the rate limits in the homes in view.
func (l *Ledger) Readings(emit func(*count.Entry)) error {
	if err := l.Index(); err != nil {
		return err
	}
	return l.describe(l.decoder.Entries(l.state.readings, func(e *count.Entry) {
		if l.place(e) {
			l.display.Apply(e)
			emit(e)
		}
	}))
}
