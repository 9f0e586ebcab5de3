package group

import (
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
	// Rank is the home's position in the settings, from 1. It is 0 if the settings do not list the home.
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
	// from which the agent has had logs in view. Later streams of that group are dropped: the logs have their usage.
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
	driver  *count.Driver
	encoder *piece.Encoder
	builder *piece.Builder
	// These are reused for one group after another.
	segments []count.Segment
	sums     []count.Sum
}

// NewReader returns a Reader for one goroutine.
func NewReader(v *View) *Reader {
	return &Reader{
		view: v, decoder: piece.NewDecoder(), driver: count.NewDriver(v.Prices),
		encoder: piece.NewEncoder(), builder: piece.NewBuilder(),
	}
}

// Count emits the entries of a group's facts from the homes that include accepts.
// Each request comes once, at its full size, whatever the order in which its logs were read.
// The entries have no contexts, which most questions do not need.
func (r *Reader) Count(all []*piece.Piece, include func(*Home) bool, emit func(*count.Entry)) error {
	return r.count(all, r.decoder.Facts, include, emit)
}

// CountWithContext is Count with the context of each request.
func (r *Reader) CountWithContext(all []*piece.Piece, include func(*Home) bool, emit func(*count.Entry)) error {
	return r.count(all, r.decoder.FactsWithContext, include, emit)
}

// decodeFacts visits the facts in a piece's records.
type decodeFacts func(records []byte, visit func(*usage.Event)) error

func (r *Reader) count(all []*piece.Piece, decode decodeFacts, include func(*Home) bool, emit func(*count.Entry)) error {
	pieces := slices.DeleteFunc(slices.Clone(all), func(p *piece.Piece) bool {
		logged, hasLogs := r.view.LoggedSince[p.Group]
		return p.Type != piece.Facts || !include(r.view.Home(p.Home)) || p.Streamed && hasLogs && p.Since >= logged
	})
	if len(pieces) == 0 {
		return nil
	}
	logged := loggedSince(pieces)
	if err := r.sort(pieces, logged); err != nil {
		return err
	}
	// Ignore the withdrawals of an excluded home, since the facts that replace them are excluded too.
	included := slices.DeleteFunc(slices.Clone(all), func(p *piece.Piece) bool { return !include(r.view.Home(p.Home)) })
	corrected, err := findCorrections(r.decoder, pieces, included)
	if err != nil {
		return err
	}
	several := slices.ContainsFunc(pieces, func(p *piece.Piece) bool { return logRevisionOf(p) != logRevisionOf(pieces[0]) })
	r.segments = r.segments[:0]
	for _, p := range pieces {
		h := r.view.Home(p.Home)
		r.segments = append(r.segments, count.Segment{
			Log: count.Log{
				Key: uint64(p.Log), Home: h.Label, HomeID: h.ID, Machine: h.Machine, Defaults: r.view.DefaultsFor(h.AssumeTier),
				MayBeCopy: several, Apart: h.Rank == 0, Origin: r.originOf(p), CountStreamFirst: precedesLogs(p, logged),
			},
			Facts: func(visit func(*usage.Event)) error { return currentFacts(decode, p, corrected, visit) },
			// Runs are stored only in the pieces of streams.
			SkipPreview: !p.Global && !p.Streamed && !p.Amends,
		})
	}
	return r.driver.Count(r.segments, r.withoutForgotten(emit))
}

// logRevision names one log as one revision of its parser read it.
type logRevision struct{ home, log, revision int64 }

func logRevisionOf(p *piece.Piece) logRevision { return logRevision{p.Home, p.Log, p.Revision} }

// currentFacts visits the facts of a piece that no newer revision has replaced.
func currentFacts(decode decodeFacts, p *piece.Piece, corrected *corrections, visit func(*usage.Event)) error {
	return decode(p.Records, func(fact *usage.Event) {
		if !corrected.drops(p, fact) {
			visit(fact)
		}
	})
}

// originOf returns the key that a piece's log has on the machines that merge it.
func (r *Reader) originOf(p *piece.Piece) uint64 {
	if r.view.Home(p.Home).Merged {
		return uint64(p.Log)
	}
	return count.Derive(uint64(p.Log), r.view.Family)
}

// withoutForgotten filters out the entries of forgotten sessions. Their facts
// are still counted, so that a fork's copy of them does not count instead.
func (r *Reader) withoutForgotten(emit func(*count.Entry)) func(*count.Entry) {
	if r.view.Forgetting == nil {
		return emit
	}
	var (
		session   *usage.Session
		forgotten bool
	)
	return func(e *count.Entry) {
		if e.Session != session {
			session = e.Session
			forgotten = r.view.IsForgotten(MemberOf(session))
		}
		if e.Kind == usage.KindRateLimit || !forgotten {
			emit(e)
		}
	}
}
