package ledger

import (
	"cmp"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/usage"
)

// forgetNote is a stored format.
type forgetNote struct {
	count.SessionID
	// Undone says that the session counts again.
	Undone bool `json:",omitzero"`
}

// forgetting is for group.View. A subagent goes with the sessions above it, also if it began after they
// were forgotten. Of several decisions the latest counts.
func (l *Ledger) forgetting() func(group.Member) group.Forgetting {
	decisions := map[count.SessionID]group.Forgetting{}
	for _, n := range l.notes {
		if n.Forget != nil {
			decisions[n.Forget.SessionID] = group.Forgetting{Forgotten: !n.Forget.Undone, Sequence: n.Sequence}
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
			above.ID = l.parentOf(above)
		}
		return latest
	}
}

// IsForgotten reports whether a session, or one above it, has been retracted.
func (l *Ledger) IsForgotten(s *usage.Session) bool { return l.groups.IsForgotten(group.MemberOf(s)) }

// Forgotten lists the sessions that Forget has retracted.
func (l *Ledger) Forgotten() (sessions []count.SessionID) {
	for _, n := range l.notes {
		if n.Forget != nil && !n.Forget.Undone {
			sessions = append(sessions, n.Forget.SessionID)
		}
	}
	slices.SortFunc(sessions, bySessionID)
	return sessions
}

func bySessionID(a, b count.SessionID) int {
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Agent, b.Agent))
}

// Forget retracts sessions for good, though their logs stay. With undo it has them count again.
func (l *Ledger) Forget(sessions []count.SessionID, undo bool) error {
	l.advance()
	l.state.OwnChanged = l.state.Sequence
	for _, id := range sessions {
		l.putNote(note{ID: int64(usage.NewKey("forget "+id.Agent, id.ID)), Forget: &forgetNote{id, undo}})
	}
	l.applyView()
	if err := l.touchSessions(sessions); err != nil {
		return l.describe(err)
	}
	return l.Index()
}

// touchTrees has some sessions and their subagents counted again.
func (l *Ledger) touchTrees(tops []count.SessionID) error {
	for _, top := range tops {
		tree, err := l.tree(top)
		if err != nil {
			return err
		}
		if err := l.touchSessions(tree); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) touchSessions(sessions []count.SessionID) error {
	return l.groupsOf(sessions, func(b *storedGroup) error { return l.touch(b.Key) })
}
