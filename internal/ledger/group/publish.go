package group

import (
	"errors"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// PublishedTotals is what the counters hold of one group: its publications, less their retractions.
type PublishedTotals struct {
	// requests are by Entry.Hash, and order has them as they were first published.
	requests map[uint64]*publishedRequest
	order    []*publishedRequest
	// activity has the turns, tool calls and compactions.
	activity map[uint64]count.Class
	context  contextBalance
}

// publishedRequest is what the counters hold of one request.
type publishedRequest struct {
	// labels is the latest publication of this request, or of another with the same labels and rates.
	labels   *count.Publication
	key      uint64
	millis   int64
	tokens   usage.Tokens
	searches int64
	cost     pricing.Cost
	requests int8
	// observed says that the histograms have the request.
	observed bool
	// whole is false if a stream was counted for a part of the request.
	whole bool
	// matched says that a fact of the request was found.
	matched bool
}

// PublishedTotals adds up a group's publications.
func (r *Reader) PublishedTotals(pieces []*piece.Piece) (totals *PublishedTotals, err error) {
	totals = &PublishedTotals{requests: map[uint64]*publishedRequest{}, activity: map[uint64]count.Class{}}
	var labels *count.Publication
	err = r.EachPublication(pieces, func(p *count.Publication) {
		if p.Kind == usage.KindContext {
			totals.context.subtract(p)
			return
		}
		if p.Kind != usage.KindRequest {
			totals.activity[p.Hash()] = count.ClassOf(p.Kind, &p.ToolCall)
			return
		}
		if labels == nil || !sameSeries(labels, p) {
			labels = new(*p)
		}
		totals.add(p, labels)
	})
	return totals, err
}

// EachPublication visits a group's publications, the oldest first.
func (r *Reader) EachPublication(pieces []*piece.Piece, visit func(*count.Publication)) (err error) {
	for _, p := range pieces {
		if p.Type == piece.Published {
			err = errors.Join(err, r.decoder.Publications(p.Records, visit))
		}
	}
	return err
}

func sameSeries(a, b *count.Publication) bool {
	return a.Session == b.Session && a.HomeID == b.HomeID && a.Rates == b.Rates && a.Capped == b.Capped &&
		a.Scope == b.Scope && a.OwnKey == b.OwnKey && a.TierAssumed == b.TierAssumed && a.Request.Fallback == b.Request.Fallback &&
		a.Request.Model == b.Request.Model && a.Request.Tier == b.Request.Tier && a.Request.Effort == b.Request.Effort &&
		a.Request.Provider == b.Request.Provider && a.Request.Region == b.Request.Region && a.Request.Tags == b.Request.Tags
}

func (t *PublishedTotals) add(p, labels *count.Publication) {
	r := t.requests[p.Hash()]
	for r != nil && r.isDuplicatedBy(p) {
		// Under a key of its own the duplicate matches no fact, and so is retracted.
		p.Key = count.Derive(p.Key)
		labels = new(*labels)
		labels.OwnKey = true
		r = t.requests[p.Hash()]
	}
	if r == nil {
		r = &publishedRequest{labels: labels, key: p.Key, millis: p.Time.UnixMilli()}
		t.requests[p.Hash()] = r
		t.order = append(t.order, r)
	}
	if p.Retracts {
		r.tokens = r.tokens.Beyond(p.Request.Tokens)
		r.searches = max(r.searches-p.Request.WebSearches, 0)
		r.cost = r.cost.Beyond(p.Price.Cost)
		r.requests = max(r.requests-int8(p.Requests()), 0)
		return
	}
	r.labels = labels
	r.tokens = r.tokens.Add(p.Request.Tokens)
	r.searches += p.Request.WebSearches
	r.cost = r.cost.Add(p.Price.Cost)
	r.requests += int8(p.Requests())
	r.observed = r.observed || p.Final || p.Observed
	r.whole = r.tokens == p.Whole
}

// isDuplicatedBy reports whether a publication has this request's key, and is not a further part of it.
// Format 1 published a copied log twice, and so can a restored ledger before it takes in its newer copy.
func (r *publishedRequest) isDuplicatedBy(p *count.Publication) bool {
	if p.Retracts || r.isEmpty() {
		return false
	}
	return p.Requests() > 0 && r.requests > 0 || relabelled(&r.labels.Entry, &p.Entry)
}

func (r *publishedRequest) isEmpty() bool {
	return r.requests == 0 && r.searches == 0 && r.tokens == usage.Tokens{}
}

// blank returns a publication with the request's labels, key and time.
func (r *publishedRequest) blank() *count.Publication {
	p := new(*r.labels)
	p.Key = r.key
	p.Time = time.UnixMilli(r.millis).UTC()
	p.Growth = count.Growth{}
	p.Observed = false
	p.Miss = count.Miss{Cause: count.NoMiss}
	return p
}

// relabelled reports whether the logs now give a request other labels. A change of the settings alone is no relabelling.
func relabelled(was, is *count.Entry) bool {
	a, b := &was.Request, &is.Request
	return a.Fallback != b.Fallback || !a.Fallback && a.Model != b.Model ||
		(!was.TierAssumed || !is.TierAssumed) && a.Tier != b.Tier ||
		a.Effort != b.Effort || was.Session.Role != is.Session.Role
}
