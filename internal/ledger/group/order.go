package group

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// sort orders pieces for counting. If several hold the same fact, the first one keeps it.
// The order depends on the pieces' contents. When they were read matters only between
// a stream and a log, and between copies of a log. logged is from loggedSince.
func (r *Reader) sort(pieces []*piece.Piece, logged int64) error {
	if len(pieces) == 1 {
		return nil
	}
	origins, err := r.findOrigins(pieces)
	subagents, subagentsErr := r.findSubagents(pieces)
	began := map[int64]int64{}
	for _, p := range pieces {
		if first, known := began[p.Log]; !known || p.First < first {
			began[p.Log] = p.First
		}
	}
	slices.SortStableFunc(pieces, func(a, b *piece.Piece) int {
		homeA, homeB := r.view.Home(a.Home), r.view.Home(b.Home)
		return cmp.Or(
			falseFirst(!precedesLogs(a, logged), !precedesLogs(b, logged)),
			falseFirst(!homeA.InView(), !homeB.InView()),
			origins[a.Group].compare(origins[b.Group]),
			falseFirst(subagents[a.Log].hasParent, subagents[b.Log].hasParent),
			subagents[a.Log].compare(subagents[b.Log]),
			cmp.Compare(b.Revision, a.Revision),
			falseFirst(homeA.Merged, homeB.Merged),
			cmp.Compare(a.Since, b.Since),
			cmp.Compare(homeA.Rank, homeB.Rank),
			cmp.Compare(began[a.Log], began[b.Log]),
			cmp.Compare(a.Log, b.Log),
			cmp.Compare(a.Index, b.Index))
	})
	return errors.Join(err, subagentsErr)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// loggedSince returns the sequence at which a group first had facts from a log.
func loggedSince(pieces []*piece.Piece) int64 {
	since := int64(math.MaxInt64)
	for _, p := range pieces {
		if p.Type == piece.Facts && !p.Streamed {
			since = min(since, p.Since)
		}
	}
	return since
}

// precedesLogs reports whether a piece is of a stream that was stored before its group had a log.
// Such a stream may have been published, so it is still counted first.
func precedesLogs(p *piece.Piece, logged int64) bool { return p.Streamed && p.Since < logged }

// countingTurnOf is the same for the pieces that are counted in the same turn: early streams, logs, or late streams.
func countingTurnOf(p *piece.Piece, logged int64) int {
	switch {
	case precedesLogs(p, logged):
		return 0
	case !p.Streamed:
		return 1
	}
	return 2
}

// origin sorts an original session before the forks that copied its requests.
type origin struct {
	started   int64
	hasParent bool
	id        string
}

func (a origin) compare(b origin) int {
	return cmp.Or(
		falseFirst(a.started == 0, b.started == 0), cmp.Compare(a.started, b.started),
		falseFirst(a.hasParent, b.hasParent), cmp.Compare(a.id, b.id))
}

// findOrigins describes the sessions of a shared group, by the keys of their own groups.
func (r *Reader) findOrigins(pieces []*piece.Piece) (origins map[int64]origin, err error) {
	if !slices.ContainsFunc(pieces, func(p *piece.Piece) bool { return p.Group != pieces[0].Group }) {
		return nil, nil
	}
	origins = map[int64]origin{}
	for _, p := range pieces {
		err = errors.Join(err, r.decoder.Facts(p.Records, func(fact *usage.Event) {
			if s := fact.Session; fact.Kind == usage.KindSession {
				o := origins[p.Group]
				o.id = s.ID
				if cmp.Or(s.Role, usage.RoleMain) == usage.RoleMain {
					o.started = max(o.started, s.Started)
					o.hasParent = o.hasParent || s.Parent != ""
				}
				origins[p.Group] = o
			}
		}))
	}
	return origins, err
}

// findSubagents describes the logs of the subagents that are kept in their root's group.
// A subagent's log can repeat its parent's requests, so it sorts after the parent's.
func (r *Reader) findSubagents(pieces []*piece.Piece) (subagents map[int64]origin, err error) {
	if !slices.ContainsFunc(pieces, func(p *piece.Piece) bool { return p.Global }) {
		return nil, nil
	}
	openings := map[int64]*piece.Piece{}
	for _, p := range pieces {
		if first := openings[p.Log]; !p.Streamed && (first == nil || cmp.Or(cmp.Compare(first.Revision, p.Revision), cmp.Compare(p.Index, first.Index)) < 0) {
			openings[p.Log] = p
		}
	}
	if len(openings) < 2 {
		return nil, nil
	}
	subagents = map[int64]origin{}
	for log, p := range openings {
		var first *usage.Session
		err = errors.Join(err, r.decoder.Facts(p.Records, func(fact *usage.Event) { first = cmp.Or(first, fact.Session) }))
		if first != nil && first.StreamedAs != "" {
			subagents[log] = origin{started: first.Started, hasParent: true, id: first.ID}
		}
	}
	return subagents, err
}
