package codex

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// copyGap is longer than Codex takes between two lines of a copy, and shorter
// than the API takes to answer.
const copyGap = 250 * time.Millisecond

// forkState tells a thread's own records from those that it inherited.
type forkState struct {
	CopiedFrom string `json:"copied_from,omitzero"`
	InCopy     bool   `json:"in_copy,omitzero"`
	// Silent is set in a fork that refers to its parent's history instead of copying it,
	// until the model first answers. Usage readings before that are the parent's.
	Silent bool `json:"silent,omitzero"`
	// MaybeCopy is set in a thread that would not say if it were a fork, until its first reading tells.
	MaybeCopy bool `json:"maybe_copy,omitzero"`
	// JustOpened says that the last record was the file's own session_meta.
	JustOpened bool `json:"opened,omitzero"`
	// Boundary is the ordinal at which the session_meta says that the copy ends, or 0.
	Boundary int64 `json:"boundary,omitzero"`
	// TurnIsDated says that the current turn's id holds its time, and TurnIsOld that its started_at lies before the thread.
	TurnIsDated bool      `json:"turn_dated,omitzero"`
	TurnIsOld   bool      `json:"turn_old,omitzero"`
	ContextAt   time.Time `json:"context_at,omitzero"`
}

// forkTracker finds where a fork's copy of its parent ends.
type forkTracker struct {
	*thread
	rec          *record
	out          *emitter
	parentTotals ParentTotals
	// inherited holds the parent's running totals, once they were needed.
	inherited map[usage.Tokens]bool
}

func (f *forkTracker) beginFork(parent string, refersToHistory, paginated bool) {
	f.JustOpened = parent == "" && !refersToHistory
	switch version := f.Session.Version; {
	case refersToHistory:
		f.Silent = true
	case parent != "":
		f.CopiedFrom, f.InCopy = parent, true
	case paginated && f.Session.Role == usage.RoleMain && olderThan(version, 89) && !olderThan(version, 80):
		// These releases show a fork only by the parent's session_meta, which a migration removes.
		f.MaybeCopy, f.InCopy = true, true
	}
}

// ancestorMeta reads a session_meta on the second line. It is how releases 0.80 to 0.87 name a fork's parent.
func (f *forkTracker) ancestorMeta() error {
	parent := label.Clean(f.rec.payloadField("id"))
	if err := f.rec.scan.End(); err != nil || parent == "" || parent == f.Session.ID {
		return err
	}
	session := *f.Session
	session.Parent = firstOf(session.Parent, parent)
	f.Session = &session
	f.MaybeCopy = false
	f.CopiedFrom, f.InCopy = parent, true
	f.out.emit(f.out.next(usage.KindSession, usage.InLog, 0))
	return nil
}

// leaveCopy ends the copy if the record's place or time shows that it is over.
func (f *forkTracker) leaveCopy() {
	if f.MaybeCopy && f.Latest.Sub(f.Began) >= copyGap || f.Boundary > 0 && f.rec.ordinal() >= f.Boundary {
		f.endCopy()
	}
}

func (f *forkTracker) endCopy() {
	f.InCopy, f.MaybeCopy = false, false
	f.inherited = nil
}

// born is when the thread began, in Unix milliseconds.
func (f *forkTracker) born() int64 {
	if born, ok := label.UUIDMillis(f.Session.ID); ok {
		return born
	}
	return f.Began.UnixMilli()
}

// meetTurnStart judges a turn by its started_at, in whole seconds, if its id holds no time.
func (f *forkTracker) meetTurnStart(id []byte, started int64) {
	if !f.InCopy || f.TurnIsDated {
		return
	}
	born := f.born() / 1000
	migrated := len(id) > 0 && ownTurnID(id) == nil
	f.TurnIsOld = started > 0 && started < born
	if migrated || started >= born {
		// A migration moves the boundary past the thread's own turns.
		f.Boundary = 0
	}
	// A migration also makes up started_at, from the time of the copy.
	if !migrated && started > born {
		f.endCopy()
	}
}

// meetTurn ends the copy at the first turn that is no older than the thread.
func (f *forkTracker) meetTurn(id []byte) {
	if !f.InCopy {
		return
	}
	started, dated := label.UUIDMillis(id)
	f.TurnIsDated = dated
	f.TurnIsOld = f.TurnIsOld && (len(id) == 0 || string(id) == f.TurnID)
	if dated && started >= f.born() {
		f.endCopy()
	}
}

// endsCopy reports whether a new reading is the fork's own, in a turn whose id cannot tell.
func (f *forkTracker) endsCopy(total usage.Tokens) bool {
	f.MaybeCopy = false
	if f.TurnIsDated || f.TurnIsOld || f.Boundary > 0 && f.rec.ordinal() > 0 {
		return false
	}
	if f.inherited == nil {
		f.inherited = map[usage.Tokens]bool{}
		if f.parentTotals != nil && f.CopiedFrom != "" {
			for _, t := range f.parentTotals(f.CopiedFrom) {
				f.inherited[t] = true
			}
		}
	}
	since := f.Began
	if len(f.inherited) == 0 && !f.ContextAt.IsZero() {
		since = f.ContextAt
	}
	return !f.inherited[total] && f.Latest.Sub(since) >= copyGap
}
