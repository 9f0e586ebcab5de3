package query

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// rowGroup is the finest grain that a report shows: one model in one row, and in
// the session view one session. Memory grows with the groups, not the requests.
type rowGroup struct {
	Sum
	key, model string
	by         []string
	session    *usage.Session
}

// place is what decides a request's group. Neighbours in a log mostly share it.
type place struct {
	session                   *usage.Session
	period                    int64
	home, machine, turn, miss string
	labels                    usage.Request
}

// Builder sums entries into a Report.
type Builder struct {
	report Report
	filter Filter

	groups map[string]*rowGroup
	place  place
	// current is the group of place, or nil if that is filtered out.
	current *rowGroup
	id      []byte
}

// New returns an empty Builder. Its errors are faults of the query.
func New(q Query) (b *Builder, err error) {
	b = &Builder{report: Report{Query: q}}
	r := &b.report
	if r.View, err = q.view(); err != nil {
		return nil, err
	}
	if r.By, err = q.labels(); err != nil {
		return nil, err
	}
	if err = checkChoice("--sort", cmp.Or(q.Sort, "key"), Orders()); err != nil {
		return nil, err
	}
	if err = q.checkReprice(); err != nil {
		return nil, err
	}
	if b.filter, err = ParseFilter(q.Where); err != nil {
		return nil, err
	}
	if r.Span, err = q.span(r.View); err != nil {
		return nil, err
	}
	b.Reset()
	return b, nil
}

// Read answers the query from a ledger.
func (b *Builder) Read(l *ledger.Ledger) (*Report, error) {
	b.Reset()
	r := &b.report
	sel, err := b.scope().Selection(l, append(slices.Clip(r.By), r.View.Label)...)
	if err != nil {
		return nil, err
	}
	sel.Each = sel.Each || r.Query.Reprice != ""
	if r.View.Start != nil {
		sel.Together = func(first, last time.Time) bool { return b.periodOf(first) == b.periodOf(last) }
	}
	if err = l.Facts.Sums(sel, b.Add); err == nil {
		err = b.findNewest(l)
	}
	return b.Report(), err
}

// findNewest lets an empty report say when the latest request was.
func (b *Builder) findNewest(l *ledger.Ledger) (err error) {
	if b.report.Newest == 0 {
		b.report.Newest, err = latestRequest(l)
	}
	return err
}

func (b *Builder) scope() Scope { return Scope{b.report.Span, b.filter} }

// Reset forgets the entries so far.
func (b *Builder) Reset() {
	b.groups = map[string]*rowGroup{}
	b.place = place{}
	b.report.Newest = 0
}

// Add takes a sum of the ledger.
func (b *Builder) Add(sum *count.Sum) {
	e := &sum.Entry
	if !isUsage(e) {
		return
	}
	b.report.Newest = max(b.report.Newest, e.Time.UnixMilli())
	if !b.report.Span.Has(e.Time) {
		return
	}
	p := place{session: e.Session, period: b.periodOf(e.Time), home: e.Home, machine: e.Machine, turn: e.TurnID, miss: e.Miss.Cause, labels: e.Request}
	p.labels.Tokens = usage.Tokens{}
	if p != b.place {
		b.place = p
		b.current = b.groupOf(e)
	}
	if b.current == nil {
		return
	}
	if b.report.Query.Reprice != "" {
		b.report.Query.reprice(e)
	}
	b.current.AddSum(sum)
}

// periodOf numbers the hour or the day, within which no view's key changes with the time.
func (b *Builder) periodOf(t time.Time) int64 {
	if b.report.View.Name == Hourly {
		return b.report.Query.hourStart(t, 0).Unix()
	}
	return int64(b.report.Query.DayOf(t))
}

func (b *Builder) groupOf(e *count.Entry) *rowGroup {
	if !b.filter.Passes(e) {
		return nil
	}
	r := &b.report
	key := r.View.Key(r.Query.Calendar, e)
	b.id = appendID(b.id[:0], key, e.Request.Model)
	if r.View.Name == Session {
		b.id = appendID(b.id, e.Session.ID)
	}
	for _, label := range r.By {
		b.id = appendID(b.id, label.Of(e))
	}
	g := b.groups[string(b.id)]
	if g == nil {
		g = &rowGroup{key: key, model: e.Request.Model, session: e.Session}
		for _, label := range r.By {
			g.by = append(g.by, label.Of(e))
		}
		b.groups[string(b.id)] = g
	}
	return g
}

// appendID joins strings so that no two lists give the same bytes.
func appendID(id []byte, parts ...string) []byte {
	for _, part := range parts {
		id = binary.AppendUvarint(id, uint64(len(part)))
		id = append(id, part...)
	}
	return id
}
