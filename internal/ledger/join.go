package ledger

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// joinRelatedGroups joins the groups that have a request with the same global key, so that the request counts once.
func joinRelatedGroups(t *tables) error {
	r := relations{tables: t, holders: map[uint64]int64{}, joins: map[int64]int64{}}
	if err := r.readUnindexed(); err != nil {
		return err
	}
	if err := r.readStored(); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(r.joins)) {
		if err := joinGroups(t, r.root(key), key); err != nil {
			return err
		}
	}
	return followJoinedGroups(t)
}

// relations finds which groups share a request with the unindexed pieces. It is a union-find over the groups' keys.
type relations struct {
	tables *tables
	// holders has one group for each global key in the unindexed pieces.
	holders map[uint64]int64
	// joins maps a group to the one that it must join.
	joins map[int64]int64
	// spans are the first and last times of those pieces. A copy of a request keeps its time, so other times need no search.
	spans [][2]int64
	// mayReuseID says that a new request may have the id of a different request, of any time. Only within one group
	// do the two get keys of their own. A weak id may be reused, and so may a session's first, if a gateway has only one.
	mayReuseID bool
}

func (r *relations) root(key int64) int64 {
	for {
		next, joins := r.joins[key]
		if !joins {
			return key
		}
		key = next
	}
}

func (r *relations) readUnindexed() error {
	t := r.tables
	for _, key := range t.unindexed.order {
		global := slices.DeleteFunc(slices.Clone(t.unindexed.byGroup[key]), func(p *piece.Piece) bool { return !hasGlobalKeys(p) })
		if len(global) == 0 {
			continue
		}
		for _, p := range global {
			r.spans = append(r.spans, [2]int64{p.First, p.Last})
		}
		g, err := t.group(key)
		if err != nil {
			return err
		}
		r.mayReuseID = r.mayReuseID || !g.Global
		err = r.eachRequest(nil, global, func(request *usage.Event) {
			r.mayReuseID = r.mayReuseID || request.Request.WeakID
			if !r.relate(key, request) {
				r.holders[request.Key] = key
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *relations) readStored() error {
	if len(r.spans) == 0 {
		return nil
	}
	if r.mayReuseID {
		r.spans = [][2]int64{{0, math.MaxInt64}}
	}
	earliest := slices.MinFunc(r.spans, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	return r.tables.groupsFrom(time.UnixMilli(earliest[0]), func(g *storedGroup) error {
		if !g.Global || !slices.ContainsFunc(r.spans, func(s [2]int64) bool { return s[0] <= g.Last && g.First <= s[1] }) {
			return nil
		}
		return r.eachRequest(g.Facts, nil, func(request *usage.Event) { r.relate(g.Key, request) })
	})
}

// relate joins a group with the holder of one of its requests, and reports whether the request has a holder.
func (r *relations) relate(key int64, request *usage.Event) (isHeld bool) {
	holder, isHeld := r.holders[request.Key]
	if isHeld && r.root(holder) != r.root(key) {
		r.joins[r.root(holder)] = r.root(key)
	}
	return isHeld
}

func hasGlobalKeys(p *piece.Piece) bool { return p.Global && p.Type == piece.Facts }

// eachRequest visits the requests with global keys in some pieces.
func (r *relations) eachRequest(ids []int64, unindexed []*piece.Piece, visit func(*usage.Event)) error {
	pieces, err := r.tables.pieces(ids, unindexed)
	for _, p := range pieces {
		if !hasGlobalKeys(p) {
			continue
		}
		err = errors.Join(err, r.tables.decoder.Facts(p.Records, func(fact *usage.Event) {
			if fact.Kind == usage.KindRequest && fact.Scope == usage.Global {
				visit(fact)
			}
		}))
	}
	return err
}

// joinGroups moves one group into another, and leaves a pointer behind.
func joinGroups(t *tables, intoKey, fromKey int64) error {
	into, errInto := t.group(intoKey)
	from, errFrom := t.group(fromKey)
	if err := errors.Join(errInto, errFrom); err != nil || into.Key == from.Key {
		return err
	}
	into.Absorb(from.Group)
	into.Unpublished = into.Homes
	t.putGroup(into)
	from.Group = &group.Group{Key: from.Key, MovedTo: into.Key}
	t.putGroup(from)
	return nil
}

// followJoinedGroups lists each unindexed piece under the group that now has its session.
func followJoinedGroups(t *tables) error {
	for _, key := range t.unindexed.order {
		g, err := t.group(key)
		if err != nil {
			return err
		}
		if g.Key != key {
			t.unindexed.addTo(g.Key, t.unindexed.byGroup[key]...)
			delete(t.unindexed.byGroup, key)
		}
	}
	return nil
}

// firstLogsJoined bounds the logs that joinNamelessStreams joins.
const firstLogsJoined = 16

// joinNamelessStreams is for an agent's first logs. Streams that came before them and name no session
// may be of the same sessions, so they must be in one group with them. nameless is the key of those streams' group.
func joinNamelessStreams(c *contents, nameless, loggedSince int64) error {
	g, err := c.group(nameless)
	cameBefore := func(p *piece.Piece) bool { return p.Type == piece.Facts && p.Since < loggedSince }
	if err != nil || len(g.Facts) == 0 && !slices.ContainsFunc(c.unindexed.byGroup[nameless], cameBefore) {
		return err
	}
	isAgentsLog := func(p *piece.Piece) bool {
		h := c.homes.get(p.Home)
		return p.Type == piece.Facts && !p.Streamed && h != nil && piece.GroupKey(h.Agent, "") == nameless
	}
	var logs []*piece.Piece
	for _, key := range c.unindexed.order {
		if i := slices.IndexFunc(c.unindexed.byGroup[key], isAgentsLog); i >= 0 {
			logs = append(logs, c.unindexed.byGroup[key][i])
		}
	}
	slices.SortFunc(logs, func(a, b *piece.Piece) int {
		return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(b.Last, a.Last), cmp.Compare(a.Group, b.Group))
	})
	for _, p := range logs[:min(len(logs), firstLogsJoined)] {
		if err := joinGroups(&c.tables, nameless, p.Group); err != nil {
			return err
		}
	}
	return nil
}
