package group

import (
	"errors"
	"math"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// corrections says which facts have been replaced, because a newer revision of the parser
// read their log again. It is nil for a group that only one revision has read.
type corrections struct {
	// newest is the highest revision among the logs and among the streams, with the times of its facts.
	newest [2]struct{ revision, first, last int64 }
	// found and withdrawn give the highest revision that found a key, and the highest that withdrew it.
	found, withdrawn map[uint64]int64
	// rekeyed are the old facts that the newest revision has under other keys.
	rekeyed map[uint64]bool
}

// classOf returns a piece's index in corrections.newest.
func classOf(p *piece.Piece) int {
	if p.Streamed {
		return 1
	}
	return 0
}

// identity is the same for a fact whichever revision read it, unless the fact's key changed.
func identity(p *piece.Piece, fact *usage.Event) uint64 {
	if count.Grows(fact) {
		return fact.Key ^ uint64(classOf(p))
	}
	return count.KeyInLog(fact) ^ uint64(p.Group) ^ uint64(classOf(p))
}

// findCorrections compares the revisions among some pieces of facts. all has the group's withdrawn keys.
func findCorrections(d *piece.Decoder, pieces, all []*piece.Piece) (*corrections, error) {
	isWithdrawn := func(p *piece.Piece) bool { return p.Type == piece.Withdrawn }
	if !slices.ContainsFunc(all, isWithdrawn) && !slices.ContainsFunc(pieces, func(p *piece.Piece) bool { return p.Revision != pieces[0].Revision }) {
		return nil, nil
	}
	c := &corrections{found: map[uint64]int64{}, withdrawn: map[uint64]int64{}, rekeyed: map[uint64]bool{}}
	for _, p := range all {
		if !isWithdrawn(p) {
			continue
		}
		for _, key := range p.WithdrawnKeys() {
			key ^= uint64(p.Group)
			c.withdrawn[key] = max(c.withdrawn[key], p.Revision)
		}
	}
	for _, p := range pieces {
		n := &c.newest[classOf(p)]
		if p.Revision > n.revision {
			n.revision, n.last = p.Revision, 0
			n.first = math.MaxInt64
		}
		if p.Revision == n.revision && p.Last != 0 {
			n.first = min(n.first, p.First)
			n.last = max(n.last, p.Last)
		}
	}
	return c, c.match(d, pieces)
}

// moment identifies a fact whose key changed between revisions.
type moment struct {
	group, millis int64
	kind          usage.Kind
	streamed      bool
}

// match pairs each old fact whose key is gone with a new one of the same moment. Withdrawn keys
// cover a log that is still whole. This covers one that was cut, renamed, restored or merged meanwhile.
func (c *corrections) match(d *piece.Decoder, pieces []*piece.Piece) (err error) {
	type oldFact struct {
		id uint64
		at moment
	}
	var old []oldFact
	newOnly := map[uint64]moment{}
	for _, p := range pieces {
		err = errors.Join(err, d.Facts(p.Records, func(fact *usage.Event) {
			if fact.Key == 0 {
				return
			}
			id := identity(p, fact)
			at := moment{p.Group, fact.Time.UnixMilli(), fact.Kind, p.Streamed}
			c.found[id] = max(c.found[id], p.Revision)
			if p.Revision == c.newest[classOf(p)].revision {
				newOnly[id] = at
			} else {
				old = append(old, oldFact{id, at})
			}
		}))
	}
	var gone []oldFact
	for _, s := range old {
		if _, kept := newOnly[s.id]; !kept {
			gone = append(gone, s)
		}
	}
	for _, s := range old {
		delete(newOnly, s.id)
	}
	free := map[moment]int{}
	for _, at := range newOnly {
		free[at]++
	}
	for _, s := range gone {
		if !c.rekeyed[s.id] && free[s.at] > 0 {
			free[s.at]--
			c.rekeyed[s.id] = true
		}
	}
	return err
}

// drops reports whether a fact of a piece no longer counts.
func (c *corrections) drops(p *piece.Piece, fact *usage.Event) bool {
	if c == nil || fact.Kind == usage.KindSession {
		return false
	}
	if fact.Key == 0 {
		n := &c.newest[classOf(p)]
		at := fact.Time.UnixMilli()
		return p.Revision < n.revision && n.first <= at && at <= n.last
	}
	id := identity(p, fact)
	return c.found[id] > p.Revision || c.rekeyed[id] || c.withdrawn[count.KeyInLog(fact)^uint64(p.Group)] > p.Revision
}
