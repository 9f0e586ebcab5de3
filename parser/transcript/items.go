package transcript

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/codex-exporter/codex-exporter/usage"
)

// These bound a parser's state, however long its conversation is.
const (
	// keptInOrder is how many of the newest items stay as they came. The cache mostly ends among them.
	keptInOrder = 12
	// Above mostItems, all but the newest keptApart are added up by origin.
	mostItems = 56
	keptApart = 20
	// mostOrigins bounds those sums. The smallest lose their names.
	mostOrigins = 24
)

type items []Item

func (list items) withoutEmpty() items {
	return slices.DeleteFunc(list, func(i Item) bool { return i.Tokens <= 0 })
}

// merged shortens a list that has just gained some items. An item that is no longer among the newest joins an earlier one
// of its turn and origin. That keeps the work for each request small, and the turns apart, to which a conversation can roll back.
func (list items) merged(gained int) items {
	end := max(len(list)-keptInOrder, 0)
	kept := list[:max(end-gained, 0)]
	for _, item := range list[len(kept):end] {
		if i := kept.lastInTurn(item.Origin); i >= 0 && !item.isBoundary() {
			kept[i].Tokens += item.Tokens
		} else if item.Tokens > 0 {
			kept = append(kept, item)
		}
	}
	list = append(kept, list[end:]...)
	if len(list) > mostItems {
		return list.folded()
	}
	return list
}

// isBoundary reports whether a later record can cut the context at the item.
func (i *Item) isBoundary() bool { return i.OpensTurn || i.Mark != 0 }

// lastInTurn returns the index of an item of an origin after the last boundary, or -1.
func (list items) lastInTurn(origin usage.Origin) int {
	for i := len(list) - 1; i >= 0 && !list[i].isBoundary(); i-- {
		if list[i].Origin == origin {
			return i
		}
	}
	return -1
}

// folded adds up the older items by origin. Each sum has the place of its first item.
func (list items) folded() items {
	old, recent := list[:len(list)-keptApart], list[len(list)-keptApart:]
	sums := old.byOrigin()
	if len(sums) > mostOrigins {
		ranked := slices.SortedFunc(slices.Values(sums), func(a, b Item) int { return cmp.Compare(b.Tokens, a.Tokens) })
		for i := range sums {
			if sums[i].Tokens <= ranked[mostOrigins].Tokens && sums[i].Name != "" {
				sums[i].Name = usage.NameOther
			}
		}
		sums = sums.byOrigin()
	}
	return append(sums, recent...)
}

func (list items) byOrigin() (sums items) {
	for _, item := range list {
		i := slices.IndexFunc(sums, func(sum Item) bool { return sum.Origin == item.Origin })
		if i < 0 {
			i = len(sums)
			sums = append(sums, Item{Origin: item.Origin, Measured: item.Measured})
		}
		sums[i].Tokens += item.Tokens
	}
	return sums
}

// A saved item is a usage.Part, followed by a number with its mark and these flags.
const (
	savedMeasured = 1 << iota
	savedOpensTurn
	savedFlags = iota
)

// MarshalText packs the items: as JSON they would be most of a cursor.
func (list items) MarshalText() ([]byte, error) {
	var packed []byte
	for _, item := range list {
		more := uint64(item.Mark) << savedFlags
		if item.Measured {
			more |= savedMeasured
		}
		if item.OpensTurn {
			more |= savedOpensTurn
		}
		packed = usage.AppendPart(packed, usage.Part{Origin: item.Origin, Amount: item.Tokens})
		packed = binary.AppendUvarint(packed, more)
	}
	return base64.StdEncoding.AppendEncode(nil, packed), nil
}

func (list *items) UnmarshalText(text []byte) error {
	var rest usage.Context
	err := rest.UnmarshalText(text)
	for *list = nil; rest != ""; {
		var part usage.Part
		var more int64
		part, rest = rest.Cut()
		more, rest = rest.CutNumber()
		*list = append(*list, Item{
			Origin: part.Origin, Tokens: part.Amount,
			Measured: more&savedMeasured != 0, OpensTurn: more&savedOpensTurn != 0, Mark: uint32(more >> savedFlags),
		})
	}
	return err
}

// IsZero keeps an empty list out of the state, whether or not it is nil.
func (list items) IsZero() bool { return len(list) == 0 }

// packer makes a request's Context. Tokens that have one price are added up by origin, since their order no longer matters.
type packer struct {
	parts  []usage.Part
	packed []byte
	// start is the first of the parts that have the present price, and left is how many more tokens have it.
	start int
	left  int64
	// later has the number of tokens at each of the prices that follow.
	later []int64
	room  [3]int64
}

func (p *packer) pack(carried, added items, size usage.Tokens) usage.Context {
	p.parts, p.start = p.parts[:0], 0
	p.room = [3]int64{size.CacheWriteLong, size.CacheWrite - size.CacheWriteLong, size.UncachedInput()}
	p.left, p.later = size.CachedInput, p.room[:]
	for i := range carried {
		p.add(&carried[i], usage.Carried)
	}
	for i := range added {
		p.add(&added[i], usage.Added)
	}
	p.packed = p.packed[:0]
	for _, part := range p.parts {
		p.packed = usage.AppendPart(p.packed, part)
	}
	return usage.Context(p.packed)
}

func (p *packer) add(item *Item, stage usage.Stage) {
	tokens := item.Tokens
	for tokens > p.left && len(p.later) > 0 {
		p.addAtOnePrice(item.Origin, stage, p.left)
		tokens -= p.left
		p.start = len(p.parts)
		p.left, p.later = p.later[0], p.later[1:]
	}
	p.addAtOnePrice(item.Origin, stage, tokens)
	p.left -= tokens
}

func (p *packer) addAtOnePrice(origin usage.Origin, stage usage.Stage, tokens int64) {
	if tokens <= 0 {
		return
	}
	// A labelled item is the only one of its origin, and a session can have thousands.
	if !isLabelled(origin.Name) {
		for i := p.start; i < len(p.parts); i++ {
			if part := &p.parts[i]; part.Origin == origin && part.Stage == stage {
				part.Amount += tokens
				return
			}
		}
	}
	p.parts = append(p.parts, usage.Part{Origin: origin, Stage: stage, Amount: tokens})
}
