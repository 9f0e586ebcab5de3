package ledger

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Records visits the records of this machine's homes in view, from a start up to an end. A zero one is no limit.
// They come session by session, by the day on which that ended, and only one session is in memory at a time.
func (l *Ledger) Records(start, end time.Time, visit func(*group.Record) error) error {
	if err := l.Index(); err != nil {
		return err
	}
	span := Selection{Start: start, End: end}
	r := l.newRecords()
	var failure error
	err := l.groupsBetween(start, end, func(b *storedGroup) error {
		return r.ofGroup(b, func(record *group.Record) error {
			if span.has(record.Time) {
				failure = visit(record)
			}
			return failure
		})
	})
	return cmp.Or(failure, l.describe(err))
}

// groupsBetween visits the groups that may have facts in a span, in the order of their days.
func (l *Ledger) groupsBetween(start, end time.Time, visit func(*storedGroup) error) error {
	return l.groupsFrom(time.Unix(max(start.Unix(), 1), 0), func(b *storedGroup) error {
		if !end.IsZero() && b.First >= end.UnixMilli() {
			return nil
		}
		return visit(b)
	})
}

// records completes the records of one group after another.
type records struct {
	ledger   *Ledger
	recorder *group.Recorder
	prices   pricesNote
	// labels are by label set, and filled in from the settings.
	labels map[int64]map[string]string
}

func (l *Ledger) newRecords() *records {
	r := &records{ledger: l, recorder: group.NewRecorder(l.groups), labels: map[int64]map[string]string{}}
	if n := l.notes[pricesNoteID]; n != nil {
		r.prices = *n.Prices
	}
	return r
}

func (l *Ledger) isOwn(home int64) bool { return l.homes.resolve(home).Rank > 0 }

func (l *Ledger) hasOwnHome(b *group.Group) bool { return slices.ContainsFunc(b.Homes, l.isOwn) }

// ofGroup visits a group's records, with their stored versions.
func (r *records) ofGroup(b *storedGroup, visit func(*group.Record) error) error {
	if !r.ledger.hasOwnHome(b.Group) {
		return nil
	}
	pieces, err := r.ledger.pieces(slices.Concat(b.Facts, b.Published), nil)
	if err != nil {
		return err
	}
	versions, err := group.VersionsIn(pieces)
	if err != nil {
		return err
	}
	var failure error
	err = r.each(pieces, func(record *group.Record) {
		if failure != nil {
			return
		}
		record.Version = cmp.Or(versions.Of(record.Hash()).Number, record.Version)
		if record.Published != 0 {
			record.Changed = max(record.Changed, record.Version)
		}
		failure = visit(record)
	})
	return cmp.Or(failure, err)
}

// each visits the records in some pieces, each with the version that it gets if it has none yet.
func (r *records) each(pieces []*piece.Piece, visit func(*group.Record)) error {
	l := r.ledger
	return r.recorder.Records(pieces, func(record *group.Record) {
		if !l.isOwn(record.HomeID) {
			return
		}
		l.display.Apply(&record.Entry)
		record.Labels = r.labelsOf(record.LabelSet)
		r.prices.raise(record)
		visit(record)
	})
}

func (r *records) labelsOf(set int64) map[string]string {
	if r.labels[set] == nil {
		labels := map[string]string{}
		maps.Copy(labels, r.ledger.view.Labels)
		if n := r.ledger.notes[set]; n != nil {
			maps.Copy(labels, n.Labels)
		}
		r.labels[set] = labels
	}
	return r.labels[set]
}

// labelSet returns the id of the note that has the constant labels in force, or 0 if there are none.
// A publication holds only the id, since a stored text is short, and would be there once for each piece.
func (l *Ledger) labelSet() int64 {
	if len(l.view.Labels) == 0 {
		return 0
	}
	text, _ := json.Marshal(l.view.Labels) // Strings cannot fail.
	id := int64(usage.NewKey("labels", text))
	if l.notes[id] == nil {
		l.putNote(note{ID: id, Labels: l.view.Labels})
	}
	return id
}
