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

// joinFamilies gives sessions that share a request one group. A copy of a request
// keeps its time, so mostly only the groups of the fresh requests' times are searched.
func (l *Ledger) joinFamilies() error {
	f := families{ledger: l, holders: map[uint64]int64{}, joined: map[int64]int64{}}
	var spans [][2]int64
	start := int64(math.MaxInt64)
	for _, key := range l.fresh.order {
		global := slices.DeleteFunc(slices.Clone(l.fresh.byGroup[key]), func(p *piece.Piece) bool { return !p.Global || p.Type != piece.Facts })
		for _, p := range global {
			spans = append(spans, [2]int64{p.First, p.Last})
			start = min(start, p.First)
		}
		if len(global) > 0 && !f.mayReuseID {
			b, err := l.group(key)
			if err != nil {
				return err
			}
			f.mayReuseID = !b.Global
		}
		if err := f.meet(key, nil, global, true); err != nil {
			return err
		}
	}
	if len(spans) > 0 {
		if f.mayReuseID {
			start, spans = 0, [][2]int64{{0, math.MaxInt64}}
		}
		err := l.groupsFrom(time.UnixMilli(start), func(b *storedGroup) error {
			if !b.Global || !slices.ContainsFunc(spans, func(s [2]int64) bool { return s[0] <= b.Last && b.First <= s[1] }) {
				return nil
			}
			return f.meet(b.Key, b.Facts, nil, false)
		})
		if err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.joined)) {
		if err := l.joinGroups(f.head(key), key); err != nil {
			return err
		}
	}
	return l.followMovedGroups()
}

// families is a union of groups by the requests that they hold.
type families struct {
	ledger *Ledger
	// holders has a group for each fresh request, and joined a group that each of some others has joined.
	holders map[uint64]int64
	joined  map[int64]int64
	// mayReuseID says that a fresh request may have the id of another one, of any time. Only in one group
	// do the two get keys of their own. A weak id may, and so may a session's first, if a gateway has only one.
	mayReuseID bool
}

func (f *families) head(key int64) int64 {
	for {
		next, has := f.joined[key]
		if !has {
			return key
		}
		key = next
	}
}

func (f *families) meet(key int64, ids []int64, fresh []*piece.Piece, isFresh bool) error {
	pieces, err := f.ledger.pieces(ids, fresh)
	for _, p := range pieces {
		if !p.Global || p.Type != piece.Facts {
			continue
		}
		err = errors.Join(err, f.ledger.decoder.Facts(p.Records, func(fact *usage.Event) {
			if fact.Kind != usage.KindRequest || fact.Scope != usage.Global {
				return
			}
			if isFresh && fact.Request.WeakID {
				f.mayReuseID = true
			}
			holder, held := f.holders[fact.Key]
			if held && f.head(holder) != f.head(key) {
				f.joined[f.head(holder)] = f.head(key)
			} else if !held && isFresh {
				f.holders[fact.Key] = key
			}
		}))
	}
	return err
}

// joinGroups moves one group into another, and leaves a pointer behind.
func (l *Ledger) joinGroups(intoKey, fromKey int64) error {
	into, errInto := l.group(intoKey)
	from, errFrom := l.group(fromKey)
	if err := errors.Join(errInto, errFrom); err != nil || into.Key == from.Key {
		return err
	}
	into.Absorb(from.Group)
	into.Unpublished = into.Homes
	l.putGroup(into)
	from.Group = &group.Group{Key: from.Key, MovedTo: into.Key}
	l.putGroup(from)
	return nil
}

// followMovedGroups files each fresh piece under the group that now has its session.
func (l *Ledger) followMovedGroups() error {
	if len(l.state.days) == 0 {
		return nil
	}
	for _, key := range l.fresh.order {
		b, err := l.group(key)
		if err != nil {
			return err
		}
		if b.Key == key {
			continue
		}
		if _, isFresh := l.fresh.byGroup[b.Key]; !isFresh {
			l.fresh.order = append(l.fresh.order, b.Key)
		}
		l.fresh.byGroup[b.Key] = append(l.fresh.byGroup[b.Key], l.fresh.byGroup[key]...)
		delete(l.fresh.byGroup, key)
	}
	return nil
}

// firstLogsMatched bounds the logs that are set against the streams which came before them and name no session.
const firstLogsMatched = 16

// joinUnnamed puts an agent's first logs in one group with such streams, which may be of the same sessions.
func (l *Ledger) joinUnnamed(unnamed, loggedSince int64) error {
	b, err := l.group(unnamed)
	isEarly := func(p *piece.Piece) bool { return p.Type == piece.Facts && p.Since < loggedSince }
	if err != nil || len(b.Facts) == 0 && !slices.ContainsFunc(l.fresh.byGroup[unnamed], isEarly) {
		return err
	}
	var logs []*piece.Piece
	for _, key := range l.fresh.order {
		i := slices.IndexFunc(l.fresh.byGroup[key], func(p *piece.Piece) bool {
			h := l.homes.get(p.Home)
			return p.Type == piece.Facts && !p.Streamed && h != nil && piece.GroupKey(h.Agent, "") == unnamed
		})
		if i >= 0 {
			logs = append(logs, l.fresh.byGroup[key][i])
		}
	}
	slices.SortFunc(logs, func(a, b *piece.Piece) int {
		return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(b.Last, a.Last), cmp.Compare(a.Group, b.Group))
	})
	for _, p := range logs[:min(len(logs), firstLogsMatched)] {
		if err := l.joinGroups(unnamed, p.Group); err != nil {
			return err
		}
	}
	return nil
}
