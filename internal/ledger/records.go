package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

// Records gives out each request as a record, with an id and a version. See docs/otlp.md.
type Records struct{ contents *contents }

// Each visits the records of this machine's homes in view, from a start up to an end. A zero one is no limit.
// They come session by session, by the day on which that ended, and only one session is in memory at a time.
func (rs *Records) Each(start, end time.Time, visit func(*group.Record) error) error {
	c := rs.contents
	if err := c.index(indexing{}); err != nil {
		return err
	}
	span := Selection{Start: start, End: end}
	r := rs.newReader()
	var failure error
	err := rs.groupsBetween(start, end, func(g *storedGroup) error {
		return r.ofGroup(g, func(record *group.Record) error {
			if span.has(record.Time) {
				failure = visit(record)
			}
			return failure
		})
	})
	return cmp.Or(failure, c.describe(err))
}

// groupsBetween visits the groups that may have facts in a span, in the order of their days.
func (rs *Records) groupsBetween(start, end time.Time, visit func(*storedGroup) error) error {
	return rs.contents.groupsFrom(time.Unix(max(start.Unix(), 1), 0), func(g *storedGroup) error {
		if !end.IsZero() && g.First >= end.UnixMilli() {
			return nil
		}
		return visit(g)
	})
}

// recordReader completes the records of one group after another.
type recordReader struct {
	contents *contents
	recorder *group.Recorder
	prices   pricesMetadata
	// labels are by label set, and filled in from the settings.
	labels map[int64]map[string]string
}

func (rs *Records) newReader() *recordReader {
	c := rs.contents
	r := &recordReader{contents: rs.contents, recorder: group.NewRecorder(c.counting), labels: map[int64]map[string]string{}}
	if n := c.metadata[pricesID]; n != nil {
		r.prices = *n.Prices
	}
	return r
}

// ofGroup visits a group's records, with their stored versions.
func (r *recordReader) ofGroup(g *storedGroup, visit func(*group.Record) error) error {
	if !slices.ContainsFunc(g.Homes, r.contents.homes.isOwn) {
		return nil
	}
	pieces, err := r.contents.allPieces(g.Group)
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
func (r *recordReader) each(pieces []*piece.Piece, visit func(*group.Record)) error {
	c := r.contents
	return r.recorder.Records(pieces, func(record *group.Record) {
		if !c.homes.isOwn(record.HomeID) {
			return
		}
		c.outgoing.apply(&record.Entry)
		record.Labels = r.labelsOf(record.LabelSet)
		r.prices.raise(record)
		visit(record)
	})
}

func (r *recordReader) labelsOf(set int64) map[string]string {
	if r.labels[set] == nil {
		labels := map[string]string{}
		maps.Copy(labels, r.contents.view.Labels)
		if n := r.contents.metadata[set]; n != nil {
			maps.Copy(labels, n.Labels)
		}
		r.labels[set] = labels
	}
	return r.labels[set]
}
