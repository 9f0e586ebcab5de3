package query

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// ActiveFor is how long after its last request a session counts as active.
const ActiveFor = 15 * time.Minute

// ActiveSession is a session in use. Its Sum is all its usage, with that of its subagents.
type ActiveSession struct {
	Tree
	// Context is the tokens in its own context, and ContextWindow the most that fit. Each is 0 if the log does not say.
	Context, ContextWindow int64
	contextAt              time.Time
}

// ReadActiveSessions lists the sessions that are active, the dearest first.
func ReadActiveSessions(l *ledger.Ledger, now time.Time) (sessions []*ActiveSession, err error) {
	byID := map[count.SessionID]*ActiveSession{}
	err = l.Facts.Entries(ledger.Selection{Start: now.Add(-ActiveFor)}, func(e *count.Entry) {
		if e.Kind != usage.KindRequest || e.Session.Root == count.Unknown {
			return
		}
		id := count.RootOf(e.Session)
		if byID[id] == nil {
			byID[id] = &ActiveSession{Tree: Tree{SessionID: id, Project: e.Session.Project}}
			sessions = append(sessions, byID[id])
		}
		byID[id].noteContext(e)
	})
	if err != nil {
		return nil, err
	}
	for _, s := range sessions {
		if s.Sum, err = SumTree(l, s.SessionID); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(sessions, func(a, b *ActiveSession) int { return dearestTreeFirst(&a.Tree, &b.Tree) })
	return sessions, nil
}

func (s *ActiveSession) noteContext(e *count.Entry) {
	used := e.Request.ContextUsed
	if !e.Request.Aggregate {
		used = e.Whole.Total()
	}
	if e.Session.ID == s.ID && used > 0 && !e.Time.Before(s.contextAt) {
		s.Context, s.ContextWindow, s.contextAt = used, e.Request.ContextWindow, e.Time
	}
}
