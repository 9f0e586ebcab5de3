package group

import (
	"errors"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// counts are what a correction can change of a request, beside its labels.
type counts struct {
	tokens             usage.Tokens
	requests, searches int64
}

func countsOf(e *count.Entry) counts {
	return counts{tokens: e.Request.Tokens, requests: e.Requests(), searches: e.Request.WebSearches}
}

func (c counts) isEmpty() bool { return c == counts{} }

// labels are those of a record that a publication has too.
type labels struct {
	project, repo, branch, account, model, tier, effort, provider string
	tags                                                          usage.Tags
}

func labelsOf(e *count.Entry) labels {
	s, r := e.Session, &e.Request
	return labels{s.Project, s.Repo, s.Branch, s.Account, r.Model, r.Tier, r.Effort, r.Provider, r.Tags}
}

// history is what serve has published of one request, and when.
type history struct {
	counts
	cost   pricing.NanoUSD
	priced bool
	labels labels
	// labelSet is that of the first publication.
	labelSet int64
	// first and last are the sequences of its first publication, and of the last that changed it.
	first, last int64
	// recorded says that a record of the request has been emitted.
	recorded bool
}

// histories are by Entry.Hash.
type histories map[uint64]*history

func (all histories) add(e *count.Publication) {
	if e.Kind != usage.KindRequest {
		return
	}
	h := all[e.Hash()]
	change := countsOf(&e.Entry)
	sequence := max(e.Sequence, 1)
	switch {
	// Format 1 published the requests of a copied log twice. The second ones, and their retractions, are no records.
	case h == nil && e.Retracts, h != nil && !e.Retracts && h.requests > 0 && change.requests > 0:
		return
	case h == nil:
		h = &history{labelSet: e.LabelSet, first: sequence, last: sequence}
		all[e.Hash()] = h
	case change.isEmpty() && e.Request.Tags == h.labels.tags:
		return
	}
	h.last = max(h.last, sequence)
	if e.Retracts {
		h.counts = counts{h.tokens.Beyond(change.tokens), max(h.requests-change.requests, 0), max(h.searches-change.searches, 0)}
		h.cost -= e.Price.Cost.Total()
		return
	}
	h.counts = counts{h.tokens.Add(change.tokens), h.requests + change.requests, h.searches + change.searches}
	h.cost += e.Price.Cost.Total()
	h.priced = e.Price.Priced
	h.labels = labelsOf(&e.Entry)
}

// agreesWith reports whether all of a request's present state is published.
func (h *history) agreesWith(e *count.Entry) bool {
	return h.counts == countsOf(e) && h.labels == labelsOf(e) && h.cost == e.Price.Cost.Total() && h.priced == e.Price.Priced
}

// timesGrown counts, by key, how often a request was logged again at another size.
func (r *Reader) timesGrown(pieces []*piece.Piece) (times map[uint64]int64, err error) {
	type size struct {
		key    uint64
		tokens int64
	}
	seen := map[size]bool{}
	times = map[uint64]int64{}
	for _, p := range pieces {
		if p.Type != piece.Facts || !p.Global || r.view.Home(p.Home).Merged {
			continue
		}
		err = errors.Join(err, r.decoder.Facts(p.Records, func(fact *usage.Event) {
			s := size{fact.Key, fact.Request.Tokens.Total()}
			if count.Grows(fact) && !seen[s] {
				seen[s] = true
				times[fact.Key]++
			}
		}))
	}
	for key := range times {
		times[key]--
	}
	return times, err
}
