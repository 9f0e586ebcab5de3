package group

import (
	"errors"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// item identifies a stored fact or publication, however the pieces were packed.
type item struct {
	logRevision
	key       uint64
	sequence  int64
	retracted bool
}

// Lacks reports whether another copy of a group has a fact, a publication or a version that ours does not.
func (r *Reader) Lacks(ours, theirs []*piece.Piece) (lacks bool, err error) {
	held := map[item]bool{}
	err = r.eachItem(ours, func(i item) { held[i] = true })
	theirs = slices.DeleteFunc(slices.Clone(theirs), func(p *piece.Piece) bool { return p.Type == piece.Facts && wasReplaced(p, ours) })
	err = errors.Join(err, r.eachItem(theirs, func(i item) { lacks = lacks || !held[i] }))

	ourVersions, ourErr := VersionsIn(ours)
	theirVersions, theirErr := VersionsIn(theirs)
	isHigher := func(v piece.Version) bool { return v.Number > ourVersions.Of(v.Record).Number }
	return lacks || slices.ContainsFunc(theirVersions.List, isHigher), errors.Join(err, ourErr, theirErr)
}

// wasReplaced reports whether we have dropped the reading that a piece is of, in favour of a newer parser's.
func wasReplaced(p *piece.Piece, ours []*piece.Piece) bool {
	isNewer := func(o *piece.Piece) bool { return o.Type == piece.Facts && o.Log == p.Log && o.Revision > p.Revision }
	isSame := func(o *piece.Piece) bool { return o.Type == piece.Facts && logRevisionOf(o) == logRevisionOf(p) }
	return slices.ContainsFunc(ours, isNewer) && !slices.ContainsFunc(ours, isSame)
}

func (r *Reader) eachItem(pieces []*piece.Piece, visit func(item)) (err error) {
	for _, p := range pieces {
		switch p.Type {
		case piece.Facts:
			err = errors.Join(err, r.decoder.Facts(p.Records, func(fact *usage.Event) {
				if fact.Key != 0 {
					visit(item{logRevision: logRevisionOf(p), key: count.KeyInLog(fact)})
				}
			}))
		case piece.Published:
			err = errors.Join(err, r.decoder.Publications(p.Records, func(e *count.Publication) {
				visit(item{key: keyOf(e), sequence: e.Sequence, retracted: e.Kind == usage.KindRequest && e.Retracts})
			}))
		default:
		}
	}
	return err
}

// Describe sets a group's times, sessions and homes anew, after some of its facts were taken out.
func (r *Reader) Describe(g *Group, pieces []*piece.Piece) (err error) {
	g.First, g.Last = 0, 0
	g.Global = false
	g.Members, g.Homes = nil, nil
	for _, p := range pieces {
		if p.Type == piece.Facts {
			g.Extend(&p.Header)
			err = errors.Join(err, r.decoder.Facts(p.Records, func(fact *usage.Event) {
				if fact.Kind == usage.KindSession {
					g.Join(fact.Session)
				}
			}))
		}
	}
	g.Unpublished = slices.Clone(g.Homes)
	g.SumsFor, g.Sums = 0, nil
	return err
}
