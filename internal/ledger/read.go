package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/version"
	"github.com/codex-exporter/codex-exporter/usage"
)

// sumsRevision is raised when the same facts and settings give other sums.
const sumsRevision = 1

// Selection says which entries a question needs.
type Selection struct {
	// Start and End bound the time. End is not included. A zero one is no limit.
	Start, End time.Time
	// Sessions, if set, limits the reading to their groups. Those may hold other sessions too.
	Sessions []count.SessionID
	// Each asks for every entry, of every kind. Otherwise only requests come,
	// and one entry may stand for many that differ in nothing but turn, size and time.
	Each bool
	// Own leaves out the usage that was merged from other machines.
	Own bool
	// Together, if set, reports whether requests made at two times may be in one entry.
	Together func(first, last time.Time) bool
}

func (s *Selection) has(t time.Time) bool {
	return !t.Before(s.Start) && (s.End.IsZero() || t.Before(s.End))
}

// takes reports whether a sum is of use: the span must not cut through it.
func (s *Selection) takes(sum *count.Entry) bool {
	outside := sum.Last.Before(s.Start) || !s.End.IsZero() && !sum.Time.Before(s.End)
	return outside || s.has(sum.Time) && s.has(sum.Last) && (s.Together == nil || s.Together(sum.Time, sum.Last))
}

// Read emits the facts of the homes in view as they now count, at the current
// prices. They come group by group, and within a group in the order of its logs.
func (l *Ledger) Read(sel Selection, emit func(*count.Entry)) error {
	if err := l.Index(); err != nil {
		return err
	}
	show := func(e *count.Entry) {
		if sel.has(e.Time) {
			l.display.Apply(e)
			emit(e)
		}
	}
	var sums []count.Entry
	read := func(b *storedGroup) (err error) {
		if b.Last < sel.Start.UnixMilli() || !sel.End.IsZero() && b.First >= sel.End.UnixMilli() {
			return nil
		}
		if sel.Own && slices.ContainsFunc(b.Homes, func(id int64) bool { return l.homes.resolve(id).Merged }) {
			return l.countGroup(b.Group, sel, show)
		}
		if !sel.Each {
			sums, err = l.sumsOf(b, sums[:0])
		}
		if err != nil {
			return err
		}
		if sel.Each || b.SumsFor == 0 || slices.ContainsFunc(sums, func(sum count.Entry) bool { return !sel.takes(&sum) }) {
			return l.countGroup(b.Group, sel, show)
		}
		for i := range sums {
			show(&sums[i])
		}
		return nil
	}
	var err error
	if sel.Sessions == nil {
		err = l.groupsFrom(sel.Start, read)
	} else {
		err = l.groupsOf(sel.Sessions, read)
	}
	if err == nil {
		err = l.commit() // Sums may have been brought up to date.
	}
	return l.describe(err)
}

func (l *Ledger) groupsOf(sessions []count.SessionID, visit func(*storedGroup) error) error {
	seen := map[int64]bool{}
	for _, id := range sessions {
		b, err := l.groupOfSession(id)
		if err == nil && !seen[b.Key] {
			seen[b.Key] = true
			err = visit(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// groupOfSession also finds a session that is kept in the group of another, in whose stream it is included.
func (l *Ledger) groupOfSession(id count.SessionID) (*storedGroup, error) {
	b, err := l.group(piece.GroupKey(id.Agent, id.ID))
	if err != nil || len(b.Members) > 0 {
		return b, err
	}
	err = l.scanGroups(store.NamesHave("\n"+id.ID+"\n"), func(other *storedGroup) error {
		if slices.ContainsFunc(other.Members, func(m group.Member) bool { return m.SessionID == id }) {
			b = other
		}
		return nil
	})
	return b, err
}

func (l *Ledger) countGroup(b *group.Group, sel Selection, emit func(*count.Entry)) error {
	include := func(h *group.Home) bool { return h.InView() && (!sel.Own || !h.Merged) }
	if !slices.ContainsFunc(b.Homes, func(id int64) bool { return include(l.homes.resolve(id)) }) {
		return nil
	}
	pieces, err := l.pieces(b.Facts, nil)
	if err != nil {
		return err
	}
	return l.reader.Count(pieces, include, func(e *count.Entry) {
		if sel.Each || e.Kind == usage.KindRequest {
			emit(e)
		}
	})
}

// sumsOf appends a group's sums, which it first brings up to date if need be.
func (l *Ledger) sumsOf(b *storedGroup, sums []count.Entry) ([]count.Entry, error) {
	if err := l.updateSums(b); err != nil {
		return nil, err
	}
	err := l.decoder.Entries(b.Sums, func(e *count.Entry) {
		l.place(e)
		sums = append(sums, *e)
	})
	return sums, err
}

func (l *Ledger) updateSums(b *storedGroup) error {
	if b.SumsFor == l.digestFor(b.Group) {
		return nil
	}
	// A command that leaves a group's homes out must not spoil its sums for the others.
	if !slices.ContainsFunc(b.Homes, func(id int64) bool { return l.homes.resolve(id).InView() }) {
		b.SumsFor, b.Sums = l.digestFor(b.Group), nil
		return nil
	}
	pieces, err := l.pieces(b.Facts, nil)
	if err != nil {
		return err
	}
	sums := l.reader.NewSums()
	if err := l.reader.Count(pieces, (*group.Home).InView, sums.Add); err != nil {
		return err
	}
	had := b.SumsFor
	l.keepSums(l.reader, b.Group, sums)
	if l.file != nil && b.SumsFor != had {
		l.putGroup(b)
	}
	return nil
}

// keepSums stores a group's sums in it, unless they are too many.
func (l *Ledger) keepSums(r *group.Reader, b *group.Group, sums *group.Sums) {
	b.SumsFor, b.Sums = 0, nil
	if !sums.TooMany() {
		b.SumsFor, b.Sums = l.digestFor(b), r.Encode(sums)
	}
}

// place gives a stored entry its home as it now is, and reports whether that is in view.
func (l *Ledger) place(e *count.Entry) (inView bool) {
	h := l.homes.resolve(e.HomeID)
	e.HomeID, e.Home = h.ID, h.Label
	e.Machine = h.Machine
	return h.InView()
}

// settingsDigest stands for the settings that bear on the sums of every group.
func (l *Ledger) settingsDigest() uint64 {
	return usage.NewKey(version.String(), l.view.FallbackModel, sumsRevision, int64(l.view.Prices.Digest()))
}

// digestFor stands for all that bears on a group's sums, beside its pieces. It is never 0.
func (l *Ledger) digestFor(b *group.Group) uint64 {
	digest := l.settings
	homes := make([]*group.Home, 0, 4)
	for _, id := range b.Homes {
		if h := l.homes.resolve(id); h.InView() {
			homes = append(homes, h)
		}
	}
	slices.SortStableFunc(homes, func(a, b *group.Home) int { return cmp.Compare(a.Rank, b.Rank) })
	for _, h := range homes {
		digest = usage.NewKey("home", h.AssumeTier, int64(digest), h.ID)
	}
	for _, m := range b.Members {
		if l.groups.IsForgotten(m) {
			digest = usage.NewKey("forgotten", m.ID, int64(digest))
		}
		if m.ID == count.Unknown {
			digest = usage.NewKey("logged", "", int64(digest), l.groups.LoggedSince[piece.GroupKey(m.Agent, "")])
		}
	}
	return digest | 1
}

// ChangedFrom returns the time of the earliest fact of the groups that have changed since the last call, if any has.
func (l *Ledger) ChangedFrom() (t time.Time, changed bool) {
	millis := l.changedFrom
	l.changedFrom = 0
	return time.UnixMilli(millis), millis != 0
}
