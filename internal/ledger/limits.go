package ledger

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

const (
	// limitsKept bounds the kinds of reading of one home.
	limitsKept = 32
	// readingsKept is how many readings of a limit's windows are kept. They must outnumber any run of late or stray ones.
	readingsKept = 12
)

// latestLimits holds the newest readings of each rate limit, whatever their age. It is stored
// in the state, so that a question about the present need not search the groups.
type latestLimits struct {
	now    time.Time
	byHome map[int64][]*limitHistory
}

// limitHistory is the newest readings of one kind, in order of time.
type limitHistory struct {
	kind     limitKind
	readings []limitReading
}

// limitKind is the same for readings that can replace each other. One without the credits cannot replace one with them.
type limitKind struct {
	agent, limit                      string
	credits, unlimited, plan, windows bool
	// weekEnds keeps apart the accounts whose readings share the spool. It is in Unix seconds, and 0 for a log's readings.
	weekEnds int64
}

type limitReading struct {
	at               time.Time
	session, account string
	streamed         bool
	limit            usage.RateLimit
}

func loadLimits(t *tables) (*latestLimits, error) {
	l := &latestLimits{now: t.view.Now(), byHome: map[int64][]*limitHistory{}}
	err := t.decoder.Publications(t.state.limits, func(p *count.Publication) { l.offer(&p.Event, p.HomeID) })
	return l, err
}

// offer keeps a reading if it is among the newest of its kind. Readings come in any order.
func (l *latestLimits) offer(fact *usage.Event, home int64) {
	h := l.historyOf(fact, home)
	r := limitReading{fact.Time, fact.Session.ID, fact.Session.Account, fact.Session.Streamed, fact.RateLimit}
	i := len(h.readings)
	for i > 0 && !count.IsNewer(r.at, h.readings[i-1].at, l.now) {
		i--
	}
	for j := i - 1; j >= 0 && h.readings[j].at.Equal(r.at); j-- {
		if held := &h.readings[j]; held.session == r.session && held.limit.Windows == r.limit.Windows {
			*held = r // The log was read again.
			return
		}
	}
	h.readings = slices.Insert(h.readings, i, r)
	if len(h.readings) > readingsKept || !h.kind.windows && len(h.readings) > 1 {
		h.readings = slices.Delete(h.readings, 0, 1)
	}
}

func (l *latestLimits) historyOf(fact *usage.Event, home int64) *limitHistory {
	r := &fact.RateLimit
	kind := limitKind{fact.Session.Agent, r.Limit, r.HasCredits, r.Unlimited, r.Plan != "", count.HasWindows(r), 0}
	if week := r.Windows[1]; r.Sparse && fact.Session.Streamed && week.Length > 0 {
		kind.weekEnds = week.ResetsAt.Round(time.Hour).Unix()
	}
	held := l.byHome[home]
	if i := slices.IndexFunc(held, func(h *limitHistory) bool { return h.kind == kind }); i >= 0 {
		return held[i]
	}
	if kind.weekEnds != 0 {
		held = slices.DeleteFunc(held, func(h *limitHistory) bool { return h.kind.weekEnds != 0 && h.kind.weekEnds < fact.Time.Unix() })
	}
	if len(held) == limitsKept {
		slices.SortFunc(held, func(a, b *limitHistory) int { return a.newest().Compare(b.newest()) })
		held = held[1:]
	}
	h := &limitHistory{kind: kind}
	l.byHome[home] = append(held, h)
	return h
}

func (h *limitHistory) newest() time.Time { return h.readings[len(h.readings)-1].at }

// encode writes the readings as publications, since those have a home and facts do not.
func (l *latestLimits) encode() []byte {
	encoder := piece.NewEncoder()
	for home, held := range l.byHome {
		for _, h := range held {
			for _, r := range h.readings {
				session := &usage.Session{Agent: h.kind.agent, ID: r.session, Account: r.account, Streamed: r.streamed}
				event := usage.Event{Kind: usage.KindRateLimit, Time: r.at, Session: session, RateLimit: r.limit}
				encoder.Publication(&count.Publication{Entry: count.Entry{Event: event, HomeID: home}})
			}
		}
	}
	return encoder.Bytes()
}

// LatestLimits emits the newest readings of the rate limits in the homes in view.
func (f *Facts) LatestLimits(emit func(*count.Entry)) error {
	c := f.contents
	if err := c.index(indexing{}); err != nil {
		return err
	}
	var entries []count.Entry
	err := c.decoder.Publications(c.state.limits, func(p *count.Publication) { entries = append(entries, p.Entry) })
	if err != nil {
		return c.describe(err)
	}
	groups := map[int64]*storedGroup{}
	for i := range entries {
		e := &entries[i]
		if !c.homes.relabel(e) {
			continue
		}
		if isOnlyStreamed(e) {
			key := piece.GroupKey(e.Session.Agent, e.Session.ID)
			if groups[key] == nil {
				if groups[key], err = c.group(key); err != nil {
					return c.describe(err)
				}
			}
			c.homes.placeReading(e, groups[key].Group)
		}
		c.display.Apply(e)
		emit(e)
	}
	return nil
}

// isOnlyStreamed reports whether an entry is a quota reading that the log of its session lacks.
func isOnlyStreamed(e *count.Entry) bool {
	return e.Kind == usage.KindRateLimit && e.RateLimit.Sparse && e.Session.Streamed
}

// placeReading moves a reading from the spool to the home whose quota it is: the one
// with its session's log, or else the agent's only home on that machine.
func (hs *Homes) placeReading(e *count.Entry, g *group.Group) {
	if !isOnlyStreamed(e) {
		return
	}
	machine := hs.resolve(e.HomeID).Machine
	var candidates []*Home
	for _, h := range hs.known {
		if h.Agent == e.Session.Agent && h.Machine == machine && h.counting.InView() {
			candidates = append(candidates, h)
		}
	}
	for _, h := range candidates {
		if len(candidates) == 1 || slices.ContainsFunc(g.Homes, func(id int64) bool { return hs.get(id) == h }) {
			e.HomeID = h.stored.ID
			hs.relabel(e)
			return
		}
	}
}
