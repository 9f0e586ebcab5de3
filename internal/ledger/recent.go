package ledger

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

// fewLogs is so few that a look at each costs less than a millisecond or two.
const fewLogs = 300

// ReadUntil returns a time up to which a home's logs have been read. It is zero
// if they never were, and if the logs are so few that it is best to look at all.
func (l *Ledger) ReadUntil(h *Home) time.Time {
	s := l.state.Homes[h.note.ID]
	if s == nil || s.Last == 0 || l.state.LastLog <= fewLogs {
		return time.Time{}
	}
	// A fact from a wrong clock must not hide the logs that come after it.
	return time.UnixMilli(min(s.Last, l.state.Sequence, l.view.Now().UnixMilli()))
}

// ActiveSince returns when those of a home's sessions began that have a fact at a time or later.
func (l *Ledger) ActiveSince(h *Home, since time.Time) (began []time.Time, err error) {
	err = l.groupsFrom(since, func(b *storedGroup) error {
		if b.Last >= since.UnixMilli() && slices.Contains(b.Homes, h.note.ID) {
			began = append(began, time.UnixMilli(b.First))
		}
		return nil
	})
	return began, l.describe(err)
}

// Began returns the time of the first fact in a logged session's group. It is zero if there is none.
func (l *Ledger) Began(id count.SessionID) (time.Time, error) {
	if err := l.Index(); err != nil {
		return time.Time{}, err
	}
	b, err := l.group(piece.GroupKey(id.Agent, id.ID))
	if err != nil || b.Last == 0 {
		return time.Time{}, l.describe(err)
	}
	return time.UnixMilli(b.First), nil
}
