package query

import (
	"cmp"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Tree is a session together with its subagents.
type Tree struct {
	count.SessionID
	Project string
	Sum
}

// trees holds a sum for each root session.
type trees map[count.SessionID]*Tree

// at returns a root's tree. A new one gets the project.
func (t trees) at(root count.SessionID, project string) *Tree {
	if t[root] == nil {
		t[root] = &Tree{SessionID: root, Project: project}
	}
	return t[root]
}

// rank lists the trees, the dearest first.
func (t trees) rank() (ranked []Tree) {
	for _, tree := range t {
		ranked = append(ranked, *tree)
	}
	slices.SortFunc(ranked, func(a, b Tree) int { return dearestTreeFirst(&a, &b) })
	return ranked
}

func dearestTreeFirst(a, b *Tree) int {
	return cmp.Or(dearestFirst(&a.Sum, &b.Sum), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Agent, b.Agent))
}

// SumTree adds up all the usage of a session and its subagents.
func SumTree(l *ledger.Ledger, top count.SessionID) (Sum, error) {
	tree, err := l.Sessions.Tree(top)
	if err != nil {
		return Sum{}, err
	}
	return SumSessions(l, tree)
}

// SumSessions adds up all the usage of some sessions.
func SumSessions(l *ledger.Ledger, sessions []count.SessionID) (sum Sum, err error) {
	err = l.Facts.Sums(ledger.Selection{Sessions: sessions}, func(part *count.Sum) {
		if slices.Contains(sessions, count.IDOf(part.Session)) {
			sum.AddSum(part)
		}
	})
	return sum, err
}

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

// Subagent is one session that another one spawned.
type Subagent struct {
	Session *usage.Session
	// Model is the one that it spent most on.
	Model string
	Sum
}

func dearestSubagentFirst(a, b *Subagent) int {
	return cmp.Or(dearestFirst(&a.Sum, &b.Sum), cmp.Compare(a.Session.ID, b.Session.ID))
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
	slices.SortFunc(list, func(a, b *Delegation) int { return dearestSubagentFirst(&a.Subagent, &b.Subagent) })
	return list
}
