package group

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Record is the present state of one request, at the current prices. One that is Retracted has zero counts.
type Record struct {
	count.Entry
	// Version is small for a request as it was first counted, so that two machines agree on it. A later
	// state has the sequence at which it came about, which is a time, and so also rises after a rebuild.
	Version int64
	// Published is the sequence at which serve first published the request, and Changed that of its last change. Both are 0 until then.
	Published, Changed int64
	// Revised says that the request is no longer as serve published it.
	Revised bool
	// Labels are the constant labels. The ledger sets them, from LabelSet.
	Labels map[string]string
}

// Recorder gives the records of one group after another.
type Recorder struct {
	reader     *Reader
	forgetting func(Member) Forgetting
	record     Record
}

// NewRecorder returns a Recorder for one goroutine.
func NewRecorder(v View) *Recorder {
	rc := &Recorder{forgetting: v.Forgetting}
	v.Forgetting = nil // The requests of a forgotten session still have records.
	rc.reader = NewReader(&v)
	return rc
}

// Records emits a record for each request that this machine has in a group, or has published from it.
// pieces are the group's facts and publications. A record is valid only during the call.
// Its version is the one to use if none is stored for it.
func (rc *Recorder) Records(pieces []*piece.Piece, emit func(*Record)) error {
	r := rc.reader
	published := histories{}
	if err := r.eachPublished(pieces, published.add); err != nil {
		return err
	}
	grown, err := r.timesGrown(pieces)
	if err != nil {
		return err
	}
	err = r.Count(pieces, (*Home).Publishes, func(e *count.Entry) {
		if e.Kind == usage.KindRequest {
			emit(rc.recordOf(e, published[e.Hash()], grown[e.Key]))
		}
	})
	if err != nil || published.allRecorded() {
		return err
	}
	// What was published, and is no fact any more, has been withdrawn by a correction.
	return r.eachPublished(pieces, func(e *count.Entry) {
		if h := published[e.Hash()]; h != nil && !h.recorded {
			home := r.view.Home(e.HomeID)
			e.HomeID, e.Home = home.ID, home.Label
			e.Retracted = true
			emit(rc.recordOf(e, h, 0))
		}
	})
}

func (all histories) allRecorded() bool {
	for _, h := range all {
		if !h.recorded {
			return false
		}
	}
	return true
}

// recordOf describes a request. h is nil if it was never published.
func (rc *Recorder) recordOf(e *count.Entry, h *history, timesGrown int64) *Record {
	var forgetting Forgetting
	if rc.forgetting != nil {
		forgetting = rc.forgetting(MemberOf(e.Session))
	}
	record := &rc.record
	*record = Record{Entry: *e, Version: firstVersion(e, h, forgetting, timesGrown)}
	if e.Retracted || forgetting.Forgotten {
		record.retract()
	}
	if h == nil {
		return record
	}
	h.recorded = true
	record.LabelSet = h.labelSet
	record.Published, record.Changed = h.first, h.last
	record.Revised = !forgetting.Forgotten && !h.agreesWith(e)
	return record
}

// firstVersion follows from a request's history alone. So a machine with a mere copy of a log
// does not outrank the corrections of another, and a version is no lower than before versions were stored.
func firstVersion(e *count.Entry, h *history, forgetting Forgetting, timesGrown int64) int64 {
	if forgetting.Forgotten {
		return forgetting.Sequence
	}
	// Tags can follow their request, and a copy of its log on another machine has none.
	var tags int64
	for range e.Request.Tags.All() {
		tags++
	}
	v := max(1+timesGrown+tags, forgetting.Sequence)
	if e.Retracted {
		v++ // The undoing of a forget may have given that version with counts.
	}
	if h != nil && h.last > h.first {
		v = max(v, h.last)
	}
	return v
}

func (r *Record) retract() {
	r.Retracted = true
	r.Request.Tokens, r.Whole = usage.Tokens{}, usage.Tokens{}
	r.Request.WebSearches = 0
	r.Price = count.Charge{Priced: true}
	r.Miss = count.Miss{Cause: count.NoMiss}
}
