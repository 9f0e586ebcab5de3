package group

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Record is the present state of one request, at the current prices. One that is Retracted has zero counts.
type Record struct {
	count.Entry
	// Retracted says that a correction or the user has taken the request back.
	Retracted bool
	// LabelSet names the constant labels under which it was first published, or is 0.
	LabelSet int64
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
	if err := r.EachPublication(pieces, published.add); err != nil {
		return err
	}
	grown, err := r.timesGrown(pieces)
	if err != nil {
		return err
	}
	err = r.Count(pieces, (*Home).Publishes, func(e *count.Entry) {
		if e.Kind == usage.KindRequest {
			emit(rc.recordOf(Record{Entry: *e}, published[e.Hash()], grown[e.Key]))
		}
	})
	if err != nil || published.allRecorded() {
		return err
	}
	// What was published, and is no fact any more, has been withdrawn by a correction.
	return r.EachPublication(pieces, func(p *count.Publication) {
		if h := published[p.Hash()]; p.Kind == usage.KindRequest && h != nil && !h.recorded {
			home := r.view.Home(p.HomeID)
			p.HomeID, p.Home = home.ID, home.Label
			emit(rc.recordOf(Record{Entry: p.Entry, Retracted: true}, h, 0))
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

// recordOf completes a record. h is nil if the request was never published.
func (rc *Recorder) recordOf(r Record, h *history, timesGrown int64) *Record {
	var forgetting Forgetting
	if rc.forgetting != nil {
		forgetting = rc.forgetting(MemberOf(r.Session))
	}
	r.Version = firstVersion(&r, h, forgetting, timesGrown)
	if h != nil {
		h.recorded = true
		r.LabelSet = h.labelSet
		r.Published, r.Changed = h.first, h.last
		isPublished := r.Retracted && h.isEmpty() || !r.Retracted && h.agreesWith(&r.Entry)
		r.Revised = !isPublished && !forgetting.Forgotten
	}
	if r.Retracted || forgetting.Forgotten {
		r.retract()
	}
	rc.record = r
	return &rc.record
}

// firstVersion follows from a request's history alone. So a machine with a mere copy of a log
// does not outrank the corrections of another, and a version is no lower than before versions were stored.
func firstVersion(r *Record, h *history, forgetting Forgetting, timesGrown int64) int64 {
	if forgetting.Forgotten {
		return forgetting.Sequence
	}
	// Tags can follow their request, and a copy of its log on another machine has none.
	var tags int64
	for range r.Request.Tags.All() {
		tags++
	}
	v := max(1+timesGrown+tags, forgetting.Sequence)
	if r.Retracted {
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
