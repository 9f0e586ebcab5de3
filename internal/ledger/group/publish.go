package group

import (
	"errors"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Standing is what the counters hold of one group: its publications, less their retractions.
type Standing struct {
	requests map[uint64]*published
	order    []*published
	// activity has the turns, tool calls and compactions that no fact has matched so far.
	activity map[uint64]count.Class
	// fresh are the entries that may be new, or may be old ones under new keys.
	fresh []count.Entry
	emit  func(*count.Entry)
	entry count.Entry
}

// published is what the counters hold of one request.
type published struct {
	// labels is the latest publication of this request, or of one with the same labels and rates.
	labels   *count.Entry
	key      uint64
	millis   int64
	tokens   usage.Tokens
	searches int64
	cost     pricing.Cost
	requests int8
	// observed says that the histograms have it, and whole that no stream holds a part of it.
	observed, whole bool
	matched         bool
}

// Standing reads a group's publications.
func (r *Reader) Standing(pieces []*piece.Piece) (s *Standing, err error) {
	s = &Standing{}
	var labels *count.Entry
	for _, p := range pieces {
		if p.Type != piece.Published {
			continue
		}
		if s.requests == nil {
			s.requests = map[uint64]*published{}
			s.activity = map[uint64]count.Class{}
		}
		err = errors.Join(err, r.decoder.Entries(p.Records, func(e *count.Entry) {
			if e.Kind != usage.KindRequest {
				s.activity[e.Hash()] = count.ClassOf(e.Kind, &e.ToolCall)
				return
			}
			if labels == nil || !sameSeries(labels, e) {
				labels = new(*e)
			}
			s.add(e, labels)
		}))
	}
	return s, err
}

func sameSeries(a, b *count.Entry) bool {
	return a.Session == b.Session && a.HomeID == b.HomeID && a.Rates == b.Rates && a.Capped == b.Capped &&
		a.Scope == b.Scope && a.OwnKey == b.OwnKey && a.TierAssumed == b.TierAssumed && a.Request.Fallback == b.Request.Fallback &&
		a.Request.Model == b.Request.Model && a.Request.Tier == b.Request.Tier && a.Request.Effort == b.Request.Effort &&
		a.Request.Provider == b.Request.Provider && a.Request.Region == b.Request.Region && a.Request.Tags == b.Request.Tags
}

func (s *Standing) add(e, labels *count.Entry) {
	p := s.requests[e.Hash()]
	for p != nil && p.excludes(e) {
		e.Key = count.Derive(e.Key)
		labels = new(*labels)
		labels.OwnKey = true
		p = s.requests[e.Hash()]
	}
	if p == nil {
		p = &published{labels: labels, key: e.Key, millis: e.Time.UnixMilli()}
		s.requests[e.Hash()] = p
		s.order = append(s.order, p)
	}
	if e.Retracted {
		p.tokens = p.tokens.Beyond(e.Request.Tokens)
		p.searches = max(p.searches-e.Request.WebSearches, 0)
		p.cost = p.cost.Beyond(e.Price.Cost)
		p.requests = max(p.requests-int8(e.Requests()), 0)
		return
	}
	p.labels = labels
	p.tokens = p.tokens.Add(e.Request.Tokens)
	p.searches += e.Request.WebSearches
	p.cost = p.cost.Add(e.Price.Cost)
	p.requests += int8(e.Requests())
	p.observed = p.observed || e.Final || e.Observed
	p.whole = p.tokens == e.Whole
}

// excludes reports whether a publication stands apart from the earlier ones of its key, and so matches no fact.
// Format 1 published a copy twice, and took another model's request with the same id for more of the first.
func (p *published) excludes(e *count.Entry) bool {
	if e.Retracted || p.isEmpty() {
		return false
	}
	return e.Requests() > 0 && p.requests > 0 || relabelled(p.labels, e)
}

func (p *published) isEmpty() bool {
	return p.requests == 0 && p.searches == 0 && p.tokens == usage.Tokens{}
}

// Compare starts to set the facts beside the publications. Give each entry to
// Add, and then call Finish. emit receives what must be published for the two to agree.
func (s *Standing) Compare(emit func(*count.Entry)) { s.emit = emit }

// Add takes an entry of the group's facts. inView says whether its home is.
func (s *Standing) Add(e *count.Entry, inView bool) {
	switch {
	case e.Kind == usage.KindRateLimit:
	case s.requests == nil:
		if inView {
			s.emit(e)
		}
	case e.Kind == usage.KindRequest && s.requests[e.Hash()] != nil:
		s.correct(s.requests[e.Hash()], e, inView)
	case e.Kind != usage.KindRequest && s.takeActivity(e):
	case inView:
		s.fresh = append(s.fresh, *e)
	}
}

func (s *Standing) takeActivity(e *count.Entry) (known bool) {
	hash := e.Hash()
	_, known = s.activity[hash]
	delete(s.activity, hash)
	return known
}

// correct makes a published request agree with its fact. It stays with its home.
func (s *Standing) correct(p *published, e *count.Entry, inView bool) {
	p.matched = true
	was := p.labels
	if p.isEmpty() && !inView {
		return
	}
	kept := count.Common(p.tokens, e.Request.Tokens)
	keptRequests := min(int64(p.requests), e.Requests())
	keptSearches := min(p.searches, e.Request.WebSearches)
	// A part cannot be set off at other rates. Nor is a surcharge that the log now shows a mere change of prices.
	repriced := was.Rates.Rates != e.Rates.Rates && (kept != p.tokens || was.Request.Region != e.Request.Region)
	if relabelled(was, e) || repriced || keptSearches < p.searches {
		kept = usage.Tokens{}
		keptRequests, keptSearches = 0, 0
	}
	if kept != p.tokens || keptRequests != int64(p.requests) || keptSearches != p.searches {
		s.retract(p, kept, keptRequests, keptSearches)
	}

	observes := e.Final && !p.observed
	counts := e.Requests() > keptRequests
	// Tags can come a moment after their request. They change no counter, but its record needs a new version.
	tagged := was.Request.Tags != e.Request.Tags
	if kept == e.Request.Tokens && keptSearches == e.Request.WebSearches && !counts && !observes && !tagged {
		return
	}
	more := &s.entry
	*more = *e
	more.Home, more.HomeID = was.Home, was.HomeID
	if !relabelled(was, e) {
		more.Request.Model, more.Request.Tier = was.Request.Model, was.Request.Tier
	}
	more.Request.Tokens = e.Request.Tokens.Beyond(kept)
	more.Request.WebSearches -= keptSearches
	more.Request.Aggregate = !counts
	more.Final = observes
	more.Miss = count.Miss{Cause: count.NoMiss}
	more.SetPrice()
	s.emit(more)
}

// relabelled reports whether the logs now give a request other labels. A change of settings does not.
func relabelled(was, is *count.Entry) bool {
	a, b := &was.Request, &is.Request
	return a.Fallback != b.Fallback || !a.Fallback && a.Model != b.Model ||
		(!was.TierAssumed || !is.TierAssumed) && a.Tier != b.Tier ||
		a.Effort != b.Effort || was.Session.Role != is.Session.Role
}

// retract takes back all of a request but some tokens, and maybe the request itself. Its searches stay or go together.
func (s *Standing) retract(p *published, kept usage.Tokens, keptRequests, keptSearches int64) {
	e := &s.entry
	p.describe(e)
	e.Retracted = true
	e.Request.Tokens = p.tokens.Beyond(kept)
	e.Request.Aggregate = int64(p.requests) == keptRequests
	e.Request.WebSearches = p.searches - keptSearches
	keptCost := e.Rates.Charge(kept, usage.Tokens{}).Cost
	if keptSearches > 0 {
		keptCost.WebSearch = p.cost.WebSearch
	}
	e.Price = count.Charge{Priced: e.Rates.Priced, Cost: p.cost.Beyond(keptCost)}
	s.emit(e)
}

// describe sets the labels, key and time of an entry.
func (p *published) describe(e *count.Entry) {
	*e = *p.labels
	e.Key = p.key
	e.Time = time.UnixMilli(p.millis).UTC()
	e.Whole = usage.Tokens{}
	e.Final, e.Observed = false, false
	e.Miss = count.Miss{Cause: count.NoMiss}
}

// Finish retracts the requests that no fact has matched, and publishes what is new.
// Histograms and activity cannot be retracted. So where keys have changed, an old event stands for a new one.
func (s *Standing) Finish() {
	spare := map[count.Class]int{}
	for _, class := range s.activity {
		spare[class]++
	}
	for _, p := range s.order {
		if p.matched || p.isEmpty() {
			continue
		}
		if p.observed {
			spare[count.Class{Kind: usage.KindRequest}]++
		}
		s.retract(p, usage.Tokens{}, 0, 0)
	}
	for i := range s.fresh {
		e := &s.fresh[i]
		class := count.ClassOf(e.Kind, &e.ToolCall)
		switch {
		case spare[class] == 0:
		case e.Kind != usage.KindRequest:
			spare[class]--
			continue
		case e.Final:
			spare[class]--
			e.Final = false
			e.Observed = true
			e.Miss = count.Miss{Cause: count.NoMiss}
		}
		s.emit(e)
	}
}
