package group

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/saturate"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// contextPeriod is how finely the cost by origin is published. A publication for each request would double their number.
const contextPeriod = 5 * time.Minute

// usualOrigins is how many origins most requests have.
const usualOrigins = 16

// contextBalance is what the counter of cost by origin lacks of a group: the published cost of each
// request divided by its context, less what that counter has been given. So the counter follows the
// cost counter whatever changes, and a history that was published without a context gains it.
type contextBalance struct {
	periods map[periodID]*period
	// last is the period of the last request, which the next one most often shares.
	last *period
}

type periodID struct {
	session count.SessionID
	home    int64
	start   int64
}

type period struct {
	periodID
	homeLabel string
	// latest is the time of the period's last request, and labels is that request's session.
	latest time.Time
	labels *usage.Session
	owed   []usage.Part
}

func (b *contextBalance) periodOf(e, home *count.Entry) *period {
	id := periodID{count.IDOf(e.Session), home.HomeID, e.Time.Truncate(contextPeriod).Unix()}
	if b.last == nil || b.last.periodID != id {
		if b.periods == nil {
			b.periods = map[periodID]*period{}
		}
		if b.periods[id] == nil {
			b.periods[id] = &period{periodID: id, homeLabel: home.Home, owed: make([]usage.Part, 0, usualOrigins)}
		}
		b.last = b.periods[id]
	}
	if p := b.last; !e.Time.Before(p.latest) {
		p.latest, p.labels = e.Time, e.Session
	}
	return b.last
}

func (p *period) add(origin usage.Origin, amount int64) {
	for i := range p.owed {
		if p.owed[i].Origin == origin {
			p.owed[i].Amount = saturate.Add(p.owed[i].Amount, amount)
			return
		}
	}
	p.owed = append(p.owed, usage.Part{Origin: origin, Amount: amount})
}

// addRequest takes a request with the cost that the counters have of it, and the entry that has its home.
func (b *contextBalance) addRequest(e, home *count.Entry, cost pricing.Cost) {
	if cost.Total() > 0 {
		p := b.periodOf(e, home)
		e.Divide(cost, func(s count.Share) { p.add(s.Origin, int64(s.Cost)) })
	}
}

// subtract takes a publication of usage.KindContext.
func (b *contextBalance) subtract(published *count.Publication) {
	p := b.periodOf(&published.Entry, &published.Entry)
	for part := range published.Context.All {
		part.Name = cmp.Or(part.Name, published.ToolCall.Server)
		if published.Retracts {
			p.add(part.Origin, part.Amount)
		} else {
			p.add(part.Origin, -part.Amount)
		}
	}
}

// publish emits the publications that bring the balance to zero.
func (b *contextBalance) publish(emit func(*count.Publication)) {
	periods := slices.SortedFunc(maps.Values(b.periods), func(p, q *period) int {
		return cmp.Or(cmp.Compare(p.session.ID, q.session.ID), cmp.Compare(p.home, q.home), cmp.Compare(p.start, q.start))
	})
	var next count.Publication
	for _, p := range periods {
		next.Event = usage.Event{Kind: usage.KindContext, Time: p.latest, Session: p.labels}
		next.Home, next.HomeID = p.homeLabel, p.home
		p.publish(&next, emit, 1)
		p.publish(&next, emit, -1)
	}
}

// publish emits the amounts of one sign. Each MCP server has a publication of its own, so that its name can be capped.
func (p *period) publish(next *count.Publication, emit func(*count.Publication), sign int64) {
	send := func(context usage.Context, server string) {
		next.Retracts = sign < 0
		next.Context = context
		next.ToolCall.Server = server
		emit(next)
	}
	packed := make([]byte, 0, 256)
	for _, part := range p.owed {
		part.Amount *= sign
		switch {
		case part.Amount <= 0:
		case part.Source == usage.SourceMCP:
			send(usage.NewContext(usage.Part{Origin: usage.Origin{Source: usage.SourceMCP}, Amount: part.Amount}), part.Name)
		default:
			packed = usage.AppendPart(packed, part)
		}
	}
	if len(packed) > 0 {
		send(usage.Context(packed), "")
	}
}

// keyOf returns a publication's Hash. One of usage.KindContext has no key, and is known by all that it says.
// With a key, a release that does not know the kind would miss it in the ledger's count of publications.
func keyOf(p *count.Publication) uint64 {
	if p.Kind != usage.KindContext {
		return p.Hash()
	}
	sign := int64(1)
	if p.Retracts {
		sign = -1
	}
	return usage.NewKey(p.ToolCall.Server, string(p.Context), int64(p.Hash()), p.HomeID, p.Time.UnixMilli(), sign)
}
