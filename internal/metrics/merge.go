package metrics

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/saturate"
)

// AddInParts lets fill add entries on several goroutines, each through an add of its own.
// They would otherwise spend a quarter of their time waiting for each other.
func (t *Totals) AddInParts(fill func(newAdd func() func(*count.Entry)) error) error {
	var parts []*Totals
	err := fill(func() func(*count.Entry) {
		part := &Totals{Spending: query.NewSpending(t.config, t.now), metrics: t.metrics}
		parts = append(parts, part)
		return part.Add
	})
	for _, part := range parts {
		t.homes.merge(part.homes, (*home).merge)
	}
	return err
}

// merge takes over the values of other series, which must not be used again.
func (c *series[K, V]) merge(other series[K, V], add func(to, more *V)) {
	if *c == nil {
		*c = other
		return
	}
	for key, more := range other {
		if value := (*c)[key]; value != nil {
			add(value, more)
		} else {
			(*c)[key] = more
		}
	}
}

func (h *home) merge(other *home) {
	h.Lifetime.merge(&other.Lifetime)
	h.Activity.merge(&other.Activity)
	h.Sessions.merge(other.Sessions, (*session).merge)
	h.Corrected.merge(other.Corrected, func(day, more *query.Sum) { day.SomePriced = day.SomePriced || more.SomePriced })
}

func (l *lifetime) merge(other *lifetime) {
	l.Requests.All.merge(other.Requests.All, (*requestSums).merge)
	l.Retracted.merge(other.Retracted, (*requestSums).merge)
	l.Projects.All.merge(other.Projects.All, (*projectSums).merge)
	l.RetractedProjects.merge(other.RetractedProjects, (*projectSums).merge)
	l.Unpriced.merge(other.Unpriced, (*counter).merge)
	l.Savings.All.merge(other.Savings.All, (*counter).merge)
	l.Models.All.merge(other.Models.All, func(s, more *requestSizes) {
		s.Input.merge(&more.Input, perToken)
		s.Output.merge(&more.Output, perToken)
		s.Cost.merge(&more.Cost, perNano)
	})
	l.Misses.merge(other.Misses, func(s, more *missSums) {
		s.Tokens.merge(&more.Tokens)
		s.Cost.merge(&more.Cost)
	})
	l.Polling.merge(other.Polling, func(s, more *pollingSums) {
		s.Requests.merge(&more.Requests)
		s.Cost.merge(&more.Cost)
	})
	l.GenAI.Models.merge(other.GenAI.Models, func(s, more *genAITokens) {
		s.Input.merge(&more.Input, perToken)
		s.Output.merge(&more.Output, perToken)
	})
}

func (s *requestSums) merge(other *requestSums) {
	s.Tokens.merge(&other.Tokens)
	s.Cost.merge(&other.Cost)
	s.Requests.merge(&other.Requests)
	s.Reasoning.merge(&other.Reasoning)
	s.WebSearch.merge(&other.WebSearch)
	s.Credits.merge(&other.Credits)
}

func (s *projectSums) merge(other *projectSums) {
	s.Tokens.merge(&other.Tokens)
	s.Cost.merge(&other.Cost)
}

func (a *activity) merge(other *activity) {
	a.Turns.merge(other.Turns, (*counter).merge)
	a.TurnErrors.merge(other.TurnErrors, (*counter).merge)
	a.ToolCalls.All.merge(other.ToolCalls.All, (*counter).merge)
	a.Compactions.merge(other.Compactions, (*counter).merge)
	a.ToolTimes.All.merge(other.ToolTimes.All, func(times, more *histogram) { times.merge(more, perNano) })
	a.TurnTimes.merge(other.TurnTimes, func(times, more *turnTimes) {
		times.Duration.merge(&more.Duration, perNano)
		times.FirstToken.merge(&more.FirstToken, perNano)
	})
}

// merge takes the other's entries for the later ones.
func (s *session) merge(other *session) {
	s.describe(other.Info)
	s.Active = max(s.Active, other.Active)
	if other.ContextUsed > 0 && other.Asked >= s.Asked {
		s.Asked, s.ContextUsed = other.Asked, other.ContextUsed
	}
	for i := range other.Models {
		more := &other.Models[i]
		sums := s.sumsOf(more.Key)
		sums.Tokens.merge(&more.Tokens)
		sums.Cost.merge(&more.Cost)
		sums.Requests.merge(&more.Requests)
		sums.Polling.merge(&more.Polling)
		sums.Sizes.merge(&more.Sizes, perToken)
	}
}

func (c *counter) merge(other *counter) {
	c.N = saturate.Add(c.N, other.N)
	c.Since.merge(other.Since)
}

func (k *byKind) merge(other *byKind) {
	for i, n := range other.N {
		k.N[i] = saturate.Add(k.N[i], n)
	}
	k.Since.merge(other.Since)
}

func (h *histogram) merge(other *histogram, unit float64) {
	if h.Count == 0 {
		*h = *other
		return
	}
	h.Count += other.Count
	h.Zeros += other.Zeros
	h.ExactSum = saturate.Add(h.ExactSum, other.ExactSum)
	h.Sum = float64(h.ExactSum) / unit
	h.Since.merge(other.Since)
	for i, n := range other.Buckets {
		h.Buckets[i] += n
	}
	for i, n := range other.Native {
		h.observeNative(other.NativeOffset+i, n)
	}
}
