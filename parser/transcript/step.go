package transcript

import (
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/saturate"
	"github.com/codex-exporter/codex-exporter/usage"
)

const (
	// A step is believed if it lies within a factor of its estimate, give or take the wrapping of its items.
	believedFactor = 3
	believedSlack  = 400
	// mostHidden is more than a system prompt and its tools. A larger first request goes on from a history that the log lacks.
	mostHidden = 120_000
	// usualHidden is assumed then, and where a fork's parent is gone.
	usualHidden = 8000
)

// step gives the items that a request reads for the first time their sizes, so that the context adds up to its input.
type step struct {
	*Tracker
	size  usage.Tokens
	items items
}

// room is the input that neither old nor measured items explain.
func (s *step) room() int64 { return s.size.Input - s.Read.sum(anyItem) - s.items.sum(isMeasured) }

// excess is the input that no item explains at its present size.
func (s *step) excess() int64 { return s.room() - s.items.sum(isEstimated) }

// open divides a first request, which has nothing to subtract from.
func (s *step) open(searched bool) {
	rest := s.excess()
	s.Hidden = rest
	if s.Orphan || searched || rest > mostHidden {
		s.Hidden = min(rest, usualHidden)
	}
	if len(s.items) == 0 {
		s.Hidden = 0 // Not even a prompt is logged, so nothing says that this is a beginning.
	}
	if s.Hidden > 0 {
		s.items = slices.Insert(s.items, 0, Item{Origin: Base, Tokens: s.Hidden})
	}
	switch rest -= s.Hidden; {
	case rest > 0 && searched && !s.Orphan:
		s.items = append(s.items, Item{Origin: Of(usage.SourceWebSearch), Tokens: rest})
	case rest > 0:
		s.items = slices.Insert(s.items, min(len(s.items), 1), Item{Tokens: rest})
	}
	s.fit()
}

// reopen divides the first request after a compaction. The instructions are as large as
// they were, so the summary takes what is left, as far as that agrees with its text.
func (s *step) reopen() {
	s.items.take(-s.Hidden, isBase)
	i := slices.IndexFunc(s.items, func(i Item) bool { return i.Source == usage.SourceSummary && !i.Measured })
	if i >= 0 {
		summary := &s.items[i]
		left := summary.Tokens + s.excess()
		if summary.Tokens == Opaque {
			summary.Tokens = max(left, Opaque)
		} else {
			summary.Tokens = min(max(left, summary.Tokens*2/3), summary.Tokens*2)
		}
	}
	if rest := s.excess(); rest > 0 {
		s.items = slices.Insert(s.items, 0, Item{Origin: Base, Tokens: rest})
	}
	s.fit()
}

// Opaque is the Tokens of a summary whose text cannot be read.
const Opaque = 1

// fit takes from the instructions what the estimates have too much, and from all items if that is not enough.
func (s *step) fit() {
	s.items.take(-s.excess(), isBase)
	s.Read.take(-s.excess(), isBase)
	s.items.take(-s.excess(), anyItem)
	s.Read.take(-s.excess(), anyItem)
}

// advance divides a request that goes on from the one before.
func (s *step) advance(searched bool) {
	estimate := s.items.sum(isEstimated)
	expected := s.Steps.Apply(estimate)
	if slices.ContainsFunc(s.items, func(i Item) bool { return i.OpensTurn || i.Source == usage.SourceSubagent }) {
		s.dropReasoningIfGone(expected)
	}
	room := s.room()
	switch {
	case searched && room > expected:
		s.explain(expected, Of(usage.SourceWebSearch))
	case room > max(estimate, expected)*believedFactor+believedSlack:
		s.explain(expected, s.causeOfGrowth(room-expected))
	case room < min(estimate, expected)/believedFactor-believedSlack:
		s.items.resize(expected, isEstimated)
		s.shrink()
	case room <= 0:
		s.items.resize(min(expected, estimate), isEstimated)
		s.items.take(-s.excess(), anyItem)
		s.fit()
	case estimate == 0:
		s.explain(0, Of(usage.SourceUnknown))
	default:
		s.Steps.Learn(room, estimate)
		s.items.resize(room, isEstimated)
	}
}

// dropReasoningIfGone removes the reasoning if the step fits better without it. Whether
// it outlives a user's message depends on the model, and a subagent's report can be one.
func (s *step) dropReasoningIfGone(expected int64) {
	is := func(i *Item) bool { return i.Source == usage.SourceReasoning }
	size := s.Read.sum(is) + s.items.sum(is)
	if missing := expected - s.room(); missing > size/2 && missing > expected/4 {
		s.Read.take(size, is)
		s.items.take(size, is)
	}
}

// explain gives the new items a size, and the rest of the step to an origin.
func (s *step) explain(expected int64, rest usage.Origin) {
	s.items.resize(expected, isEstimated)
	s.items = append(s.items, Item{Origin: rest, Tokens: s.excess()})
}

// startChanged reports whether the cache ended within the system prompt and the tools, as it does when they change.
func (s *step) startChanged() bool { return s.size.CachedInput < s.Read.sum(isBase) }

func (s *step) causeOfGrowth(tokens int64) usage.Origin {
	if s.startChanged() && tokens <= s.Read.sum(isBase) {
		return Base
	}
	return Of(usage.SourceUnknown)
}

// shrink removes what has left the context with no record to say so. The likeliest sources go first.
func (s *step) shrink() {
	for _, source := range [...]usage.Source{usage.SourceUnknown, usage.SourceWebSearch} {
		is := func(i *Item) bool { return i.Source == source }
		s.items.take(-s.excess(), is)
		s.Read.take(-s.excess(), is)
	}
	if missing := -s.excess(); s.startChanged() && missing <= s.Read.sum(isBase)*2/3 {
		s.Read.take(missing, isBase)
	}
	// What came from the cache is still there.
	uncached := s.Read
	for at := int64(0); len(uncached) > 0 && at+uncached[0].Tokens <= s.size.CachedInput; uncached = uncached[1:] {
		at += uncached[0].Tokens
	}
	isWork := func(i *Item) bool { return i.Source != usage.SourceInstructions }
	uncached.take(-s.excess(), isWork)
	s.items.take(-s.excess(), isMeasured)
	s.Read.take(-s.excess(), isWork)
	s.fit()
}

func anyItem(*Item) bool       { return true }
func isMeasured(i *Item) bool  { return i.Measured }
func isEstimated(i *Item) bool { return !i.Measured }
func isBase(i *Item) bool      { return i.Origin == Base }

func (list items) sum(chosen func(*Item) bool) (tokens int64) {
	for i := range list {
		if chosen(&list[i]) {
			tokens = saturate.Add(tokens, list[i].Tokens)
		}
	}
	return tokens
}

// resize scales the chosen items so that they add up to a size exactly.
func (list items) resize(size int64, chosen func(*Item) bool) {
	shares := saturate.Shares{Amount: size, Weight: list.sum(chosen)}
	for i := range list {
		if chosen(&list[i]) {
			list[i].Tokens = shares.Next(list[i].Tokens)
		}
	}
}

// take removes some tokens from the chosen items, in proportion, and as far as they have them.
func (list items) take(tokens int64, chosen func(*Item) bool) {
	if tokens > 0 {
		list.resize(max(list.sum(chosen)-tokens, 0), chosen)
	}
}
