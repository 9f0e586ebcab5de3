package group

import (
	"cmp"
	"errors"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Pack joins the short pieces that live use leaves, and drops the facts that a newer parser has wholly replaced.
// If thorough, it joins all pieces and removes duplicate records, as after a repair. New pieces have no ID.
func (r *Reader) Pack(pieces []*piece.Piece, thorough bool) (packed []*piece.Piece, err error) {
	if len(pieces) < 2 {
		return pieces, nil
	}
	if pieces, err = r.dropReplaced(pieces); err != nil {
		return nil, err
	}
	for _, run := range runsOf(pieces) {
		whole := 0
		if !thorough {
			whole = len(run)
			for whole > 0 && len(run[whole-1].Records) < piece.FullAt {
				whole--
			}
		}
		if len(run)-whole < 2 || run[0].Type == piece.Withdrawn || run[0].Type == piece.Versions {
			whole = len(run)
		}
		joined, err := r.join(run[whole:])
		if err != nil {
			return nil, err
		}
		packed = append(append(packed, run[:whole]...), joined...)
	}
	return packed, nil
}

// runsOf sorts pieces into runs that may be joined: those of one type, log and parser revision.
func runsOf(pieces []*piece.Piece) (runs [][]*piece.Piece) {
	type runKey struct {
		logRevision
		kind     piece.Type
		run      int64
		stage    int
		mirrored bool
	}
	logged := loggedSince(pieces)
	indexOf := map[runKey]int{}
	for _, p := range pieces {
		key := runKey{logRevisionOf(p), p.Type, p.Group, countingTurnOf(p, logged), p.Mirrored}
		i, known := indexOf[key]
		if !known {
			i = len(runs)
			indexOf[key] = i
			runs = append(runs, nil)
		}
		runs[i] = append(runs[i], p)
	}
	for _, run := range runs {
		slices.SortStableFunc(run, func(a, b *piece.Piece) int {
			return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.First, b.First))
		})
	}
	return runs
}

// recordID identifies a stored record within its run.
type recordID struct {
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
	seen := map[recordID]bool{}
	isNew := func(rec recordID) bool {
		known := seen[rec]
		seen[rec] = true
		return !known
	}
	limits := Limits{Keep: func(e *usage.Event) { b.Fact(e, 0) }}
	addFact := func(e *usage.Event) {
		switch {
		case e.Kind == usage.KindSession, e.Kind == usage.KindContext:
			b.Fact(e, 0)
		case e.Kind == usage.KindRateLimit:
			if isNew(recordID{key: usage.NewKey("", e.RateLimit.Limit, e.Time.UnixMilli(), int64(e.RateLimit.Windows[0].UsedPercent*1000)), kind: e.Kind}) {
				limits.Add(e)
			}
		case isNew(recordID{key: count.KeyInLog(e), kind: e.Kind}):
			b.Fact(e, e.Key)
		}
	}
	addPublication := func(e *count.Publication) {
		rec := recordID{key: keyOf(e), sequence: e.Sequence, kind: e.Kind}
		if e.Kind == usage.KindRequest {
			rec.size = e.Whole.Total()
			rec.retracted = e.Retracts
		}
		if isNew(rec) {
			b.Publication(e)
		}
	}
	for _, p := range pieces {
		if p.Type == piece.Published {
			err = errors.Join(err, r.decoder.Publications(p.Records, addPublication))
		} else {
			err = errors.Join(err, r.decoder.FactsWithContext(p.Records, addFact))
		}
	}
	limits.Flush()
	return b.Take(), err
}

// dropReplaced drops what an older parser made of a log, if a newer parser has replaced every fact of that.
func (r *Reader) dropReplaced(all []*piece.Piece) ([]*piece.Piece, error) {
	byLog := map[int64][]*piece.Piece{}
	for _, p := range all {
		if p.Type == piece.Facts {
			byLog[p.Log] = append(byLog[p.Log], p)
		}
	}
	replaced := map[logRevision]bool{}
	for _, pieces := range byLog {
		if !slices.ContainsFunc(pieces, func(p *piece.Piece) bool { return p.Revision != pieces[0].Revision }) {
			continue
		}
		ofLog := slices.DeleteFunc(slices.Clone(all), func(p *piece.Piece) bool { return p.Log != pieces[0].Log })
		corrected, err := findCorrections(r.decoder, pieces, ofLog)
		needed := map[logRevision]bool{}
		for _, p := range pieces {
			needed[logRevisionOf(p)] = needed[logRevisionOf(p)] || p.Revision == corrected.newest[classOf(p)].revision
			err = errors.Join(err, r.decoder.Facts(p.Records, func(fact *usage.Event) {
				if fact.Kind != usage.KindSession && !corrected.drops(p, fact) {
					needed[logRevisionOf(p)] = true
				}
			}))
		}
		if err != nil {
			return nil, err
		}
		for logRevision, isNeeded := range needed {
			replaced[logRevision] = !isNeeded
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(p *piece.Piece) bool { return p.Type == piece.Facts && replaced[logRevisionOf(p)] }), nil
}
