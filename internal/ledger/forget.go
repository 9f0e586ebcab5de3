package ledger

import (
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/usage"
)

// forgetMetadata is a stored format.
type forgetMetadata struct {
	count.SessionID
	// Undone says that the session counts again.
	Undone bool `json:",omitzero"`
}

// forgettingIn returns the Forgetting of a group.View. A subagent goes with the sessions above it, also if it began after they
// were forgotten. Of several decisions the latest counts.
func forgettingIn(t *tables) func(group.Member) group.Forgetting {
	decisions := map[count.SessionID]group.Forgetting{}
	for _, m := range t.metadata {
		if m.Forget != nil {
			decisions[m.Forget.SessionID] = group.Forgetting{Forgotten: !m.Forget.Undone, Sequence: m.Sequence}
		}
	}
	if len(decisions) == 0 {
		return nil
	}
	return func(m group.Member) group.Forgetting {
		latest := decisions[m.SessionID]
		above := count.SessionID{Agent: m.Agent, ID: m.Above}
		for depth := 0; above.ID != "" && depth < count.DeepestSubagent; depth++ {
			if decision := decisions[above]; decision.Sequence > latest.Sequence {
				latest = decision
			}
			if !m.LacksRoot {
				break
			}
			above.ID = t.parentOf(above)
		}
		return latest
	}
}

// IsForgotten reports whether a session, or one above it, has been retracted.
func (s *Sessions) IsForgotten(session *usage.Session) bool {
	return s.contents.counting.IsForgotten(group.MemberOf(session))
}

// Forgotten lists the sessions that Forget has retracted.
func (s *Sessions) Forgotten() (sessions []count.SessionID) {
	for _, m := range s.contents.metadata {
		if m.Forget != nil && !m.Forget.Undone {
			sessions = append(sessions, m.Forget.SessionID)
		}
	}
	slices.SortFunc(sessions, bySessionID)
	return sessions
}

// Forget retracts sessions for good, though their logs stay. With undo it has them count again.
func (s *Sessions) Forget(sessions []count.SessionID, undo bool) error {
	c := s.contents
	c.advanceOwn()
	for _, id := range sessions {
		c.putMetadata(metadata{ID: int64(usage.NewKey("forget "+id.Agent, id.ID)), Forget: &forgetMetadata{id, undo}})
	}
	c.applyView()
	if err := c.groupsOf(sessions, func(g *storedGroup) error { return c.touch(g.Key) }); err != nil {
		return c.describe(err)
	}
	return c.index(indexing{})
}

// touchTrees has some sessions and their subagents counted again.
func touchTrees(t *tables, tops []count.SessionID) error {
	for _, top := range tops {
		tree, err := t.tree(top)
		if err != nil {
			return err
		}
		if err := t.groupsOf(tree, func(g *storedGroup) error { return t.touch(g.Key) }); err != nil {
			return err
		}
	}
	return nil
}
