// Package group works on session groups. A group is one session's part of a ledger: its facts from all its
// logs, and what serve has published of them. Sessions that share requests, as a fork may with its original,
// are one group. So a group can be counted by itself, and a question reads only the groups of its span of time.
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
	// Homes are the homes that have facts here. Unpublished are those whose facts have changed since serve last published.
	Homes, Unpublished []int64
	// Sums caches the encoded sums of the facts. It holds for the settings whose digest is SumsFor.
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
func (g *Group) Join(s *usage.Session) { g.Members = with(g.Members, MemberOf(s)) }

// Extend widens the group to cover a new piece of facts.
func (g *Group) Extend(h *piece.Header) {
	if g.Last == 0 || h.Last != 0 && h.First < g.First {
		g.First = h.First
	}
	g.Last = max(g.Last, h.Last)
	g.Global = g.Global || h.Global
	g.Homes = with(g.Homes, h.Home)
}

// Absorb takes in another group.
func (g *Group) Absorb(other *Group) {
	for _, home := range other.Homes {
		g.Extend(&piece.Header{First: other.First, Last: other.Last, Global: other.Global, Home: home})
	}
	g.Members = with(g.Members, other.Members...)
	g.Facts = append(g.Facts, other.Facts...)
	g.Published = append(g.Published, other.Published...)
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
func (g *Group) Seal() []byte {
	w := piece.Writer{Data: make([]byte, 0, 160)}
	w.Ints([]int64{g.Key, g.MovedTo})
	w.Ints([]int64{g.First, g.Last, g.Changed})
	w.Bool(g.Global)
	w.Uint(uint64(len(g.Members)))
	for _, m := range g.Members {
		w.Text(m.Agent)
		w.Text(m.ID)
		w.Text(m.Above)
		w.Bool(m.LacksRoot)
	}
	for _, list := range [...][]int64{g.Facts, g.Published, g.Homes, g.Unpublished} {
		w.Ints(list)
	}
	w.Key(g.SumsFor)
	return piece.Seal(piece.Group, w.Data, g.Sums)
}

// Open checks and decodes a row. The group refers to the row's memory.
func Open(row []byte) (*Group, error) {
	data, err := piece.Unseal(piece.Group, row)
	if err != nil {
		return nil, err
	}
	var r piece.Reader
	r.Reset(data)
	g := &Group{}
	r.IntsInto(&g.Key, &g.MovedTo)
	r.IntsInto(&g.First, &g.Last, &g.Changed)
	g.Global = r.Bool()
	g.Members = make([]Member, r.Length())
	for i := range g.Members {
		g.Members[i] = Member{SessionID: count.SessionID{Agent: r.Text(), ID: r.Text()}, Above: r.Text(), LacksRoot: r.Bool()}
	}
	for _, list := range [...]*[]int64{&g.Facts, &g.Published, &g.Homes, &g.Unpublished} {
		*list = r.Ints()
	}
	g.SumsFor = r.Key()
	g.Sums = r.Rest()
	return g, r.Err()
}
