package group

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Stamp is what all publications of one commit have in common.
type Stamp struct{ Sequence, LabelSet int64 }

// Draft returns the pieces with the publications that make the counters agree with the facts of a group.
// It gives counted each entry of those facts. No label is capped yet, since that depends on the other groups.
func (r *Reader) Draft(key int64, pieces []*piece.Piece, stamp Stamp, counted func(*count.Entry)) ([]*piece.Piece, error) {
	published, err := r.PublishedTotals(pieces)
	if err != nil {
		return nil, err
	}
	header := piece.Header{Group: key}
	for _, p := range pieces {
		if p.Type == piece.Published {
			header.Index = max(header.Index, p.Index+1)
		}
	}
	r.builder.Begin(piece.Published, header)
	difference := NewDifference(published, func(p *count.Publication) {
		p.Sequence, p.LabelSet = stamp.Sequence, stamp.LabelSet
		p.TurnID = "" // No counter needs it.
		r.builder.Publication(p)
	})
	err = r.CountWithContext(pieces, (*Home).Publishes, func(e *count.Entry) {
		counted(e)
		difference.Add(e, r.view.Home(e.HomeID).Rank > 0)
	})
	difference.Finish()
	return r.builder.Take(), err
}

// Difference compares a group's facts with its published totals, and emits the publications that make them agree.
// Give each entry of the facts to Add, and then call Finish.
type Difference struct {
	published *PublishedTotals
	emit      func(*count.Publication)
	// unmatched are the entries that were never published under their keys. They are new, or a parser has changed their keys.
	unmatched []count.Entry
	next      count.Publication
}

// NewDifference uses up the totals.
func NewDifference(published *PublishedTotals, emit func(*count.Publication)) *Difference {
	return &Difference{published: published, emit: emit}
}

// Add takes an entry of the group's facts. Nothing new is published for a home that is not in view.
func (d *Difference) Add(e *count.Entry, inView bool) {
	switch {
	case e.Kind == usage.KindRateLimit:
	case e.Kind == usage.KindRequest && d.published.requests[e.Hash()] != nil:
		r := d.published.requests[e.Hash()]
		d.correct(r, e, inView)
		d.published.context.addRequest(e, &r.labels.Entry, r.cost)
	case e.Kind != usage.KindRequest && d.matchActivity(e):
	case !inView:
	case len(d.published.requests)+len(d.published.activity) == 0:
		// Nothing that was published can be this entry under another key, so it need not wait in memory.
		d.emitNew(d.publicationOf(e))
	default:
		d.unmatched = append(d.unmatched, *e)
	}
}

// emitNew publishes an entry of which the counters have nothing.
func (d *Difference) emitNew(p *count.Publication) {
	if p.Kind == usage.KindRequest {
		d.published.context.addRequest(&p.Entry, &p.Entry, p.Price.Cost)
	}
	d.emit(p)
}

func (d *Difference) publicationOf(e *count.Entry) *count.Publication {
	d.next = count.Publication{Entry: *e}
	return &d.next
}

// matchActivity reports whether a turn, tool call or compaction was published, and strikes it off.
func (d *Difference) matchActivity(e *count.Entry) (wasPublished bool) {
	hash := e.Hash()
	_, wasPublished = d.published.activity[hash]
	delete(d.published.activity, hash)
	return wasPublished
}

// kept is the part of a published request that is still right.
type kept struct {
	tokens             usage.Tokens
	requests, searches int64
}

// correct makes a published request agree with its fact. The request stays with the home that published it.
func (d *Difference) correct(r *publishedRequest, e *count.Entry, inView bool) {
	r.matched = true
	if r.isEmpty() && !inView {
		return
	}
	was := &r.labels.Entry
	k := kept{tokens: count.Common(r.tokens, e.Request.Tokens), requests: min(int64(r.requests), e.Requests()), searches: min(r.searches, e.Request.WebSearches)}
	// If the rates changed, and the tokens shrank or the region changed, retract the whole request and publish it again.
	repriced := was.Rates.Rates != e.Rates.Rates && (k.tokens != r.tokens || was.Request.Region != e.Request.Region)
	if relabelled(was, e) || repriced || k.searches < r.searches {
		k = kept{}
	}
	if k != (kept{r.tokens, int64(r.requests), r.searches}) {
		d.retract(r, k)
	}

	observes := e.Final && !r.observed
	counts := e.Requests() > k.requests
	// Tags can come a moment after their request. They change no counter, but a repair restores them from the publication.
	tagged := was.Request.Tags != e.Request.Tags
	if k.tokens == e.Request.Tokens && k.searches == e.Request.WebSearches && !counts && !observes && !tagged {
		return
	}
	more := d.publicationOf(e)
	more.Home, more.HomeID = was.Home, was.HomeID
	if !relabelled(was, e) {
		more.Request.Model, more.Request.Tier = was.Request.Model, was.Request.Tier
	}
	more.Request.Tokens = e.Request.Tokens.Beyond(k.tokens)
	more.Request.WebSearches -= k.searches
	more.Request.Aggregate = !counts
	more.Final = observes
	more.Miss = count.Miss{Cause: count.NoMiss}
	more.SetPrice()
	r.cost = r.cost.Add(more.Price.Cost)
	d.emit(more)
}

// retract takes back all of a published request but the part that is kept. Its searches are kept or retracted together.
func (d *Difference) retract(r *publishedRequest, k kept) {
	p := r.blank()
	p.Retracts = true
	p.Request.Tokens = r.tokens.Beyond(k.tokens)
	p.Request.Aggregate = int64(r.requests) == k.requests
	p.Request.WebSearches = r.searches - k.searches
	keptCost := p.Rates.Charge(k.tokens, usage.Tokens{}).Cost
	if k.searches > 0 {
		keptCost.WebSearch = r.cost.WebSearch
	}
	p.Price = count.Charge{Priced: p.Rates.Priced, Cost: r.cost.Beyond(keptCost)}
	r.cost = r.cost.Beyond(p.Price.Cost)
	d.emit(p)
}

// Finish retracts the requests that no fact has matched, and publishes the new entries. Histograms, turns and
// tool calls cannot be retracted. So each published one that matched no fact stands in for a new one of its class.
func (d *Difference) Finish() {
	standIns := map[count.Class]int{}
	for _, class := range d.published.activity {
		standIns[class]++
	}
	for _, r := range d.published.order {
		if r.matched || r.isEmpty() {
			continue
		}
		if r.observed {
			standIns[count.Class{Kind: usage.KindRequest}]++
		}
		d.retract(r, kept{})
	}
	for i := range d.unmatched {
		p := d.publicationOf(&d.unmatched[i])
		class := count.ClassOf(p.Kind, &p.ToolCall)
		switch {
		case standIns[class] == 0:
		case p.Kind != usage.KindRequest:
			standIns[class]--
			continue
		case p.Final:
			standIns[class]--
			p.Final = false
			p.Observed = true
			p.Miss = count.Miss{Cause: count.NoMiss}
		}
		d.emitNew(p)
	}
	d.published.context.publish(d.emit)
}
