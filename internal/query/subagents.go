package query

import (
	"cmp"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// treeOf returns a session, followed by its subagents at any depth. The ledger files most
// subagents under their root, so those of a subagent are picked from the root's by their parents.
func treeOf(l *ledger.Ledger, top count.SessionID) ([]count.SessionID, error) {
	tree, err := l.Sessions.Tree(top)
	if err != nil {
		return nil, err
	}
	root := top
	err = l.Facts.Sums(ledger.Selection{Sessions: []count.SessionID{top}}, func(sum *count.Sum) {
		if count.IDOf(sum.Session) == top {
			root = count.RootOf(sum.Session)
		}
	})
	if err != nil || root == top {
		return tree, err
	}
	family, err := l.Sessions.Tree(root)
	if err != nil {
		return nil, err
	}
	children := map[string][]count.SessionID{}
	err = l.Facts.Sums(ledger.Selection{Sessions: family}, func(sum *count.Sum) {
		if s := sum.Session; s.Role != usage.RoleMain && s.Agent == top.Agent {
			children[s.Parent] = append(children[s.Parent], count.IDOf(s))
		}
	})
	for i := 0; i < len(tree); i++ {
		for _, child := range children[tree[i].ID] {
			if !slices.Contains(tree, child) {
				tree = append(tree, child)
			}
		}
	}
	return tree, err
}

// Delegation is a subagent that the explained session started itself. Its Sum includes those that it started in turn.
type Delegation struct {
	Subagent
	// Nested counts those.
	Nested int64
}

// Delegations divides the usage of the Subagents as their own explanations do, the dearest first.
func (x *Explanation) Delegations() (list []*Delegation) {
	byID := map[string]*Subagent{}
	for _, s := range x.Subagents {
		if s.Session.ID != x.Session.ID {
			byID[s.Session.ID] = s
		}
	}
	byHead := map[*Subagent]*Delegation{}
	for _, s := range x.Subagents {
		head := s
		// The bound ends a loop of parents, which a damaged log could have.
		for steps := 0; byID[head.Session.Parent] != nil && steps < len(byID); steps++ {
			head = byID[head.Session.Parent]
		}
		d := byHead[head]
		if d == nil {
			d = &Delegation{Subagent: Subagent{Session: head.Session, Model: head.Model}}
			byHead[head] = d
			list = append(list, d)
		}
		d.Merge(&s.Sum)
		if s != head {
			d.Nested++
		}
	}
	slices.SortFunc(list, func(a, b *Delegation) int {
		return cmp.Or(dearestFirst(&a.Sum, &b.Sum), cmp.Compare(a.Session.ID, b.Session.ID))
	})
	return list
}
