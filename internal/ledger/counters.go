package ledger

import (
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/usage"
)

// counters describes the totals that the caller of Published holds.
type counters struct {
	// valid says that they hold all that was published in view.
	valid bool
	// view is the digest of the view in which they were made.
	view   uint64
	caps   count.Caps
	masker count.Masker
	// pending are the keys of the groups with facts in view that wait to be published.
	pending []int64
	// labelSet is for what is being published.
	labelSet int64
	// checkpointed is the number of records that had been published at the last checkpoint.
	checkpointed int64
}

// StartsOver reports whether the caller must make new totals through Published, before it calls Publish.
func (l *Ledger) StartsOver() bool { return !l.counters.valid || l.counters.view != l.countersView() }

// countersView stands for the settings that bear on which series the counters have.
func (l *Ledger) countersView() uint64 {
	var ids []int64
	for _, h := range l.homes.known {
		if l.homes.resolve(h.note.ID).Rank > 0 {
			ids = append(ids, h.note.ID)
		}
	}
	slices.Sort(ids)
	return usage.NewKey(strconv.FormatBool(l.view.HashProjects), strconv.FormatBool(l.view.HideProjects), append(ids, l.state.Generation)...)
}

// HasPublished reports whether serve has ever published anything.
func (l *Ledger) HasPublished() bool { return l.state.Published > 0 }

// Published gives add all that serve has published for the homes in view, with the labels
// and costs that it had then. If from is set, it starts at the last checkpoint where it can.
func (l *Ledger) Published(from Checkpointer, add func(*count.Entry)) error {
	l.counters = counters{view: l.countersView()}
	after := l.restoreCheckpoint(from)
	seen := l.counters.checkpointed
	visit := func(b *storedGroup) error {
		if l.waits(b.Group) {
			l.counters.pending = append(l.counters.pending, b.Key)
		}
		pieces, err := l.pieces(b.Published, nil)
		for _, p := range pieces {
			if p.Type != piece.Published {
				continue
			}
			err = errors.Join(err, l.decoder.Entries(p.Records, func(e *count.Entry) {
				if e.Sequence <= after {
					return
				}
				seen++
				if l.homes.resolve(e.HomeID).Rank > 0 {
					l.display.Apply(e)
					l.counters.caps.Learn(e)
					l.counters.masker.Mask(e)
					add(e)
				}
			}))
		}
		return err
	}
	var err error
	if after == 0 {
		err = l.groupsFrom(time.Time{}, visit)
	} else {
		err = l.scanGroups(store.ChangedAfter(after), visit)
	}
	if err == nil && seen != l.state.Published {
		err = missing("a publication")
	}
	l.counters.valid = err == nil
	return l.describe(err)
}

// waits reports whether a group has facts in view that have changed since they were published.
func (l *Ledger) waits(b *group.Group) bool {
	return slices.ContainsFunc(b.Unpublished, func(id int64) bool { return l.homes.resolve(id).Rank > 0 })
}

// Publish gives add what makes the counters agree with the facts: new usage, and retractions.
// Serve stores it first; after an error, what add was given must be thrown away.
// In any other mode it is only what serve would publish, and Index must come before Published.
func (l *Ledger) Publish(add func(*count.Entry)) error {
	var adding sync.Mutex
	inTurn := func(e *count.Entry) {
		adding.Lock()
		defer adding.Unlock()
		add(e)
	}
	return l.PublishInParts(func() func(*count.Entry) { return inTurn })
}

// PublishInParts is Publish for much usage: each goroutine gives its entries to an add of its own.
func (l *Ledger) PublishInParts(newAdd func() func(*count.Entry)) error {
	if l.mode != Serve {
		return l.describe(l.preview(l.newPublisher(l.reader, newAdd())))
	}
	for _, key := range l.counters.pending {
		if err := l.touch(key); err != nil {
			return l.describe(err)
		}
	}
	if err := l.index(indexing{publish: newAdd}); err != nil {
		return l.describe(err)
	}
	l.counters.pending = nil
	return nil
}

func (l *Ledger) preview(pub *publisher) error {
	for _, key := range l.counters.pending {
		b, err := l.group(key)
		if err != nil {
			return err
		}
		pieces, err := l.pieces(slices.Concat(b.Facts, b.Published), nil)
		if err != nil {
			return err
		}
		if _, err := pub.publish(b.Group, pieces, nil); err != nil {
			return err
		}
	}
	return nil
}

// Cap applies the caps on label values to an entry for the gauges.
func (l *Ledger) Cap(e *count.Entry) {
	l.counters.caps.Decide(e, l.view.MaxLabelValues)
	l.counters.masker.Mask(e)
}

// UpdateSums brings all sums up to date after a change of prices or a new release, since commands cannot while serve runs.
func (l *Ledger) UpdateSums() error {
	if l.state.SumsFor == l.settings || l.file == nil {
		return nil
	}
	err := l.groupsFrom(time.Time{}, l.updateSums)
	if err == nil {
		l.state.SumsFor = l.settings
		l.putState()
		err = l.commit()
	}
	return l.describe(err)
}
