package ledger

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// limitsKept bounds the latest readings of one home.
const limitsKept = 32

// latestLimits holds the newest reading of each rate limit, whatever its age. It is stored
// in the state, so that a question about the present need not search the groups.
type latestLimits struct {
	now    time.Time
	byHome map[int64][]count.Entry
}

func loadLimits(t *tables) (*latestLimits, error) {
	l := &latestLimits{now: t.view.Now(), byHome: map[int64][]count.Entry{}}
	err := t.decoder.Publications(t.state.limits, func(p *count.Publication) { l.byHome[p.HomeID] = append(l.byHome[p.HomeID], p.Entry) })
	return l, err
}

// offer keeps a reading if it is the newest of its kind.
func (l *latestLimits) offer(fact *usage.Event, home int64) {
	held := l.byHome[home]
	for i := range held {
		if e := &held[i]; reportsTheSameParts(&e.Event, fact) {
			if count.IsNewer(fact.Time, e.Time, l.now) {
				e.Time, e.Session = fact.Time, fact.Session
				e.RateLimit = fact.RateLimit
			}
			return
		}
	}
	if len(held) == limitsKept {
		slices.SortFunc(held, byTime)
		held = held[1:]
	}
	l.byHome[home] = append(held, count.Entry{Event: *fact, HomeID: home})
}

// reportsTheSameParts is false if one reading cannot replace the other, as when only one of them has the credits.
func reportsTheSameParts(x, y *usage.Event) bool {
	a, b := &x.RateLimit, &y.RateLimit
	return a.Limit == b.Limit && a.HasCredits == b.HasCredits && a.Unlimited == b.Unlimited && (a.Plan == "") == (b.Plan == "") &&
		count.HasWindows(a) == count.HasWindows(b) && x.Session.Agent == y.Session.Agent
}

func byTime(a, b count.Entry) int { return a.Time.Compare(b.Time) }

// encode writes the readings as publications, since those have a home and facts do not.
func (l *latestLimits) encode() []byte {
	encoder := piece.NewEncoder()
	for _, held := range l.byHome {
		slices.SortStableFunc(held, byTime)
		for _, e := range held {
			encoder.Publication(&count.Publication{Entry: e})
		}
	}
	return encoder.Bytes()
}
