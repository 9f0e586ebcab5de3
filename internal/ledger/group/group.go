// Package group keeps one session's part of a ledger: its facts from all its
// logs, and what serve has published of them. Sessions that share requests, as
// a fork may with its original, share a group. So a group can be counted by
// itself, and a question reads only the groups of its span of time.
package group

import (
	"cmp"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Group lists a group's pieces, and holds what can be rebuilt from them.
type Group struct {
	Key int64
	// MovedTo is the key of the group that has taken this one in. Then nothing else is set.
	MovedTo int64
	// First and Last are the times of the facts, in Unix milliseconds.
	First, Last int64
	// Changed is the ledger's sequence when facts or publications were last added.
	Changed int64
	// Global says that some requests have global keys.
	Global  bool
	Members []Member
	// Facts and Published are the ids of the pieces.
	Facts, Published []int64
	// Homes have facts here. Those of Unpublished have changed since serve last looked.
	Homes, Unpublished []int64
	// Sums are entries that each stand for many, under the settings whose digest is SumsFor.
	SumsFor uint64
	Sums    []byte
}

// Member is a session of a group.
type Member struct {
	count.SessionID
	// Above is the session's root, or its parent if LacksRoot is set, or else empty.
	Above     string
	LacksRoot bool
}

// MemberOf describes a session.
func MemberOf(s *usage.Session) Member {
	m := Member{SessionID: count.SessionID{Agent: s.Agent, ID: cmp.Or(s.ID, count.Unknown)}, Above: s.Root, LacksRoot: count.LacksRoot(s)}
	if m.LacksRoot {
		m.Above = s.Parent
	}
	return m
}

// Join adds a session, unless the group has it.
func (b *Group) Join(s *usage.Session) { b.Members = with(b.Members, MemberOf(s)) }

// Note takes in the header of a new piece of facts.
func (b *Group) Note(h *piece.Header) {
	if b.Last == 0 || h.Last != 0 && h.First < b.First {
		b.First = h.First
	}
	b.Last = max(b.Last, h.Last)
	b.Global = b.Global || h.Global
	b.Homes = with(b.Homes, h.Home)
}

// Absorb takes in another group.
func (b *Group) Absorb(other *Group) {
	for _, home := range other.Homes {
		b.Note(&piece.Header{First: other.First, Last: other.Last, Global: other.Global, Home: home})
	}
	b.Members = with(b.Members, other.Members...)
	b.Facts = append(b.Facts, other.Facts...)
	b.Published = append(b.Published, other.Published...)
}

func with[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Seal returns the group as a row. This is a stored format.
func (b *Group) Seal() []byte {
	w := piece.Writer{Data: make([]byte, 0, 160)}
	w.Ints([]int64{b.Key, b.MovedTo})
	w.Ints([]int64{b.First, b.Last, b.Changed})
	w.Bool(b.Global)
	w.Uint(uint64(len(b.Members)))
	for _, m := range b.Members {
		w.Text(m.Agent)
		w.Text(m.ID)
		w.Text(m.Above)
		w.Bool(m.LacksRoot)
	}
	for _, list := range [...][]int64{b.Facts, b.Published, b.Homes, b.Unpublished} {
		w.Ints(list)
	}
	w.Key(b.SumsFor)
	return piece.Seal(piece.Group, w.Data, b.Sums)
}

// Open checks a row, of which the group keeps a part.
func Open(row []byte) (*Group, error) {
	data, err := piece.Unseal(piece.Group, row)
	if err != nil {
		return nil, err
	}
	var r piece.Reader
	r.Reset(data)
	b := &Group{}
	r.IntsInto(&b.Key, &b.MovedTo)
	r.IntsInto(&b.First, &b.Last, &b.Changed)
	b.Global = r.Bool()
	b.Members = make([]Member, r.Length())
	for i := range b.Members {
		b.Members[i] = Member{SessionID: count.SessionID{Agent: r.Text(), ID: r.Text()}, Above: r.Text(), LacksRoot: r.Bool()}
	}
	for _, list := range [...]*[]int64{&b.Facts, &b.Published, &b.Homes, &b.Unpublished} {
		*list = r.Ints()
	}
	b.SumsFor = r.Key()
	b.Sums = r.Rest()
	return b, r.Err()
}
