package group

import (
	"errors"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Home is what counting needs to know of a home.
type Home struct {
	ID                         int64
	Label, Machine, AssumeTier string
	// Rank is the home's place in the settings, from 1. It is 0 for a home that they leave out.
	Rank int
	// Served says that serve has had the home in view. Merged says that it is another machine's.
	Served, Merged bool
	// Unmerged says that it was another machine's, and that the user has removed its usage.
	Unmerged bool
}

// InView reports whether the home's usage is in reports.
func (h *Home) InView() bool { return h.Rank > 0 || h.Merged }

// Publishes reports whether the home's usage bears on the counters. What was
// published for a home stays with it while it is out of view.
func (h *Home) Publishes() bool { return !h.Merged && (h.Rank > 0 || h.Served) }

// View is all that bears on counting a group, beside its pieces.
type View struct {
	count.Settings
	// Zone is that of the days by which sums are kept.
	Zone *time.Location
	// Home returns the home that has an id, and is never nil.
	Home func(id int64) *Home
	// Forgetting is nil if no session was ever forgotten.
	Forgetting func(Member) Forgetting
	// Family is the id that the ledger had before any clone of it took a new one.
	Family int64
	// LoggedSince has, by the key of an agent's group of streams that name no session, the sequence
	// from which the agent has had logs in view. They stand for such streams from then on.
	LoggedSince map[int64]int64
}

// Forgetting says whether a session is forgotten, and since which sequence that is so.
type Forgetting struct {
	Forgotten bool
	Sequence  int64
}

// IsForgotten reports whether the user has retracted a session, or one above it.
func (v *View) IsForgotten(m Member) bool { return v.Forgetting != nil && v.Forgetting(m).Forgotten }

// Reader counts one group after another.
type Reader struct {
	view    *View
	decoder *piece.Decoder
	counter *count.Counter
	encoder *piece.Encoder
	builder *piece.Builder
	fact    usage.Event
}

// NewReader returns a Reader for one goroutine.
func NewReader(v *View) *Reader {
	return &Reader{
		view: v, decoder: piece.NewDecoder(), counter: count.NewCounter(v.Prices, nil),
		encoder: piece.NewEncoder(), builder: piece.NewBuilder(),
	}
}

// Count emits the entries of a group's facts from the homes that include accepts.
// Each request comes once, at its full size, whatever the order in which its logs were read.
func (r *Reader) Count(all []*piece.Piece, include func(*Home) bool, emit func(*count.Entry)) error {
	pieces := slices.DeleteFunc(slices.Clone(all), func(p *piece.Piece) bool {
		logged, hasLogs := r.view.LoggedSince[p.Group]
		return p.Type != piece.Facts || !include(r.view.Home(p.Home)) || p.Streamed && hasLogs && p.Since >= logged
	})
	if len(pieces) == 0 {
		return nil
	}
	if err := r.sort(pieces); err != nil {
		return err
	}
	// A home that is left out withdraws nothing, since what it has in its place is left out too.
	included := slices.DeleteFunc(slices.Clone(all), func(p *piece.Piece) bool { return !include(r.view.Home(p.Home)) })
	corrected, err := findCorrections(r.decoder, pieces, included)
	if err != nil {
		return err
	}
	var peers count.Peers
	sizes, err := r.fullSizes(pieces, corrected, &peers)
	if err != nil {
		return err
	}

	r.startCounter(emit)
	if err := r.addRuns(pieces); err != nil {
		return err
	}
	several := slices.ContainsFunc(pieces, func(p *piece.Piece) bool { return readingOf(p) != readingOf(pieces[0]) })
	for _, p := range pieces {
		h := r.view.Home(p.Home)
		r.counter.Begin(count.Log{
			Key: uint64(p.Log), Home: h.Label, HomeID: h.ID, Machine: h.Machine, Defaults: r.view.DefaultsFor(h.AssumeTier),
			MayBeCopy: several, Apart: h.Rank == 0, Origin: r.originOf(p),
		})
		err := r.decoder.Facts(p.Records, func(fact *usage.Event) {
			if corrected.drops(p, fact) {
				return
			}
			if count.Grows(fact) {
				r.fact = *fact
				if peers.Shared {
					r.fact.Key = peers.KeyOf(fact)
				}
				if full, known := sizes[growthOf(&r.fact)]; known {
					r.fact.Request = full
				}
				peers.Finish(&r.fact)
				fact = &r.fact
			}
			r.counter.Add(fact)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// originOf returns the key that a piece's log has on the machines that merge it.
func (r *Reader) originOf(p *piece.Piece) uint64 {
	if r.view.Home(p.Home).Merged {
		return uint64(p.Log)
	}
	return count.Derive(uint64(p.Log), r.view.Family)
}

// addRuns tells the counter of the tagged runs, which only a stream's pieces hold.
func (r *Reader) addRuns(pieces []*piece.Piece) (err error) {
	for _, p := range pieces {
		if p.Streamed {
			err = errors.Join(err, r.decoder.Facts(p.Records, r.counter.AddRun))
		}
	}
	return err
}

func (r *Reader) startCounter(emit func(*count.Entry)) {
	r.counter.Reset()
	r.counter.Emit = emit
	if r.view.Forgetting == nil {
		return
	}
	// A forgotten session is still counted, so that a fork's copy of it does not take its place.
	var (
		session   *usage.Session
		forgotten bool
	)
	r.counter.Emit = func(e *count.Entry) {
		if e.Session != session {
			session = e.Session
			forgotten = r.view.IsForgotten(MemberOf(session))
		}
		if e.Kind == usage.KindRateLimit || !forgotten {
			emit(e)
		}
	}
}

// reading is what one parser made of one log.
type reading struct{ home, log, revision int64 }

func readingOf(p *piece.Piece) reading { return reading{p.Home, p.Log, p.Revision} }

type growth struct {
	key      uint64
	streamed bool
}

func growthOf(fact *usage.Event) growth { return growth{fact.Key, fact.Session.Streamed} }

// fullSizes finds the last state of each request that grows, and shows the requests to peers.
func (r *Reader) fullSizes(pieces []*piece.Piece, corrected *corrections, peers *count.Peers) (sizes map[growth]usage.Request, err error) {
	for _, p := range pieces {
		if !p.Global {
			continue
		}
		if sizes == nil {
			sizes = map[growth]usage.Request{}
		}
		err = errors.Join(err, r.decoder.Facts(p.Records, func(fact *usage.Event) {
			if fact.Kind == usage.KindFinalCount && !corrected.drops(p, fact) {
				peers.AddFinal(fact)
			}
			if !count.Grows(fact) || corrected.drops(p, fact) {
				return
			}
			id := growth{peers.KeyOf(fact), fact.Session.Streamed}
			full, known := sizes[id]
			if !known {
				full = fact.Request
			}
			count.Grow(&full, &fact.Request)
			sizes[id] = full
		}))
	}
	return sizes, err
}
