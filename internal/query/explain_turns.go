package query

import (
	"cmp"
	"strconv"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// creditSubagents adds the work of each subagent to the turns that started it.
func (x *explainer) creditSubagents(top *usage.Session) {
	for _, t := range x.threads {
		owner := explainedID{count.RootOf(t.session), usage.RoleMain}
		if top != nil {
			owner = explainedID{count.IDOf(top), top.Role}
		}
		parent := x.byID[owner]
		if parent == nil || parent == t || top == nil && t.session.Role == usage.RoleMain {
			continue
		}
		for id, turn := range t.turns {
			if turn.Last != 0 {
				turn.startedBy = parent.turnThatStarted(id, turn)
			}
		}
	}
	for _, t := range x.threads {
		for _, turn := range t.turns {
			if by := turn.startedBy; by != nil {
				by.Merge(&turn.Sum)
				by.Subagents.Merge(&turn.Sum)
				by.began = min(cmp.Or(by.began, turn.began), turn.began)
			}
		}
	}
}

// turnThatStarted returns the turn that a subagent's turn names or shares its id with, else the last one that began before it.
func (t *explained) turnThatStarted(id string, delegated *Turn) (latest *Turn) {
	if delegated.rootTurn != "" && t.turns[delegated.rootTurn] != nil {
		return t.turns[delegated.rootTurn]
	}
	if _, err := strconv.Atoi(id); err != nil && id != "" && t.turns[id] != nil {
		return t.turns[id]
	}
	// A turn that only starts a review makes no request of its own.
	start := func(turn *Turn) int64 { return cmp.Or(turn.prompted, turn.began) }
	for _, turn := range t.turns {
		if start(turn) == 0 || start(turn) > delegated.began {
			continue
		}
		if latest == nil || cmp.Or(cmp.Compare(start(turn), start(latest)), cmp.Compare(turn.ID, latest.ID)) > 0 {
			latest = turn
		}
	}
	return latest
}
