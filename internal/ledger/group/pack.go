package group

import (
	"cmp"
	"errors"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Pack joins the short pieces that live use leaves, and drops the readings that
// newer ones have replaced. With thorough it goes through all pieces, and takes
// out what is there twice, as after a repair. New pieces have no ID.
func (r *Reader) Pack(pieces []*piece.Piece, thorough bool) (packed []*piece.Piece, err error) {
	if len(pieces) < 2 {
		return pieces, nil
	}
	if pieces, err = r.dropReplaced(pieces); err != nil {
		return nil, err
	}
	for _, group := range groupsOf(pieces) {
		whole := 0
		if !thorough {
			whole = len(group)
			for whole > 0 && len(group[whole-1].Records) < piece.FullAt {
				whole--
			}
		}
		if len(group)-whole < 2 || group[0].Type == piece.Withdrawn || group[0].Type == piece.Versions {
			whole = len(group)
		}
		joined, err := r.join(group[whole:])
		if err != nil {
			return nil, err
		}
		packed = append(append(packed, group[:whole]...), joined...)
	}
	return packed, nil
}

// groupsOf returns the pieces that may be joined, each group in its order.
func groupsOf(pieces []*piece.Piece) (groups [][]*piece.Piece) {
	type groupKey struct {
		reading
		kind     piece.Type
		group    int64
		stage    int
		mirrored bool
	}
	logged := loggedSince(pieces)
	places := map[groupKey]int{}
	for _, p := range pieces {
		key := groupKey{readingOf(p), p.Type, p.Group, stageOf(p, logged), p.Mirrored}
		i, known := places[key]
		if !known {
			i = len(groups)
			places[key] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], p)
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *piece.Piece) int {
			return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.First, b.First))
		})
	}
	return groups
}

// record is what tells a stored record from the others of its group.
type record struct {
	key            uint64
	sequence, size int64
	kind           usage.Kind
	retracted      bool
}

func (r *Reader) join(pieces []*piece.Piece) (joined []*piece.Piece, err error) {
	if len(pieces) == 0 {
		return nil, nil
	}
	first := pieces[0]
	b := r.builder
	b.Begin(first.Type, first.Header)
	seen := map[record]bool{}
	isNew := func(rec record) bool {
		known := seen[rec]
		seen[rec] = true
		return !known
	}
	limits := Limits{Keep: func(e *usage.Event) { b.Fact(e, 0) }}
	addFact := func(e *usage.Event) {
		switch {
		case e.Kind == usage.KindSession:
			b.Fact(e, 0)
		case e.Kind == usage.KindRateLimit:
			if isNew(record{key: usage.NewKey("", e.RateLimit.Limit, e.Time.UnixMilli(), int64(e.RateLimit.Windows[0].UsedPercent*1000)), kind: e.Kind}) {
				limits.Add(e)
			}
		case isNew(record{key: count.KeyInLog(e), kind: e.Kind}):
			b.Fact(e, e.Key)
		}
	}
	addEntry := func(e *count.Entry) {
		rec := record{key: e.Hash(), sequence: e.Sequence, kind: e.Kind}
		if e.Kind == usage.KindRequest {
			rec.size = e.Whole.Total()
			rec.retracted = e.Retracted
		}
		if isNew(rec) {
			b.Entry(e)
		}
	}
	for _, p := range pieces {
		if p.Type == piece.Published {
			err = errors.Join(err, r.decoder.Entries(p.Records, addEntry))
		} else {
			err = errors.Join(err, r.decoder.Facts(p.Records, addFact))
		}
	}
	limits.Flush()
	return b.Take(), err
}

// dropReplaced leaves out each reading of a log of which a newer reading of it has left nothing.
func (r *Reader) dropReplaced(all []*piece.Piece) ([]*piece.Piece, error) {
	byLog := map[int64][]*piece.Piece{}
	for _, p := range all {
		if p.Type == piece.Facts {
			byLog[p.Log] = append(byLog[p.Log], p)
		}
	}
	replaced := map[reading]bool{}
	for _, pieces := range byLog {
		if !slices.ContainsFunc(pieces, func(p *piece.Piece) bool { return p.Revision != pieces[0].Revision }) {
			continue
		}
		ofLog := slices.DeleteFunc(slices.Clone(all), func(p *piece.Piece) bool { return p.Log != pieces[0].Log })
		corrected, err := findCorrections(r.decoder, pieces, ofLog)
		needed := map[reading]bool{}
		for _, p := range pieces {
			needed[readingOf(p)] = needed[readingOf(p)] || p.Revision == corrected.newest[classOf(p)].revision
			err = errors.Join(err, r.decoder.Facts(p.Records, func(fact *usage.Event) {
				if fact.Kind != usage.KindSession && !corrected.drops(p, fact) {
					needed[readingOf(p)] = true
				}
			}))
		}
		if err != nil {
			return nil, err
		}
		for reading, isNeeded := range needed {
			replaced[reading] = !isNeeded
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(p *piece.Piece) bool { return p.Type == piece.Facts && replaced[readingOf(p)] }), nil
}
