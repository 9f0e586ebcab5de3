package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/query"
)

// rowsPerPage bounds a table, and so a page's size.
const rowsPerPage = 100

// byDay ranks the days, as if they were the values of a label.
const byDay = "day"

// ranking is the usage under each value of a label, or the start of that.
type ranking struct {
	measure
	Label string
	Rows  []ranked
	// All leads to the whole ranking, which has Length rows.
	All    string
	Length int
}

type ranked struct {
	query.Share
	URL string
	// Size is a ratio of the largest row's. Hatched says that it stands for tokens that have no price.
	Size    float64
	Hatched bool
	// tone is set for a row that has a colour of its own.
	tone string
	// Session is set in a ranking of sessions.
	Session *sessionRow
}

// Meter is the row's bar.
func (r ranked) Meter() meter {
	if r.Hatched {
		return meter{Filled: r.Size, Tone: "hatched"}
	}
	return meter{Filled: r.Size, Tone: r.tone}
}

// sessionRow is what tells a session from others.
type sessionRow struct {
	Project, Title, Model string
}

// weight is a sum's part of a total. Usage with no price weighs what its tokens do, so that it is never last for being free.
func (m measure) weight(s, total query.Sum) (weight float64, unpriced bool) {
	known := m.size(s) / max(m.size(total), 1e-9)
	unknown := float64(s.Unpriced) / float64(max(total.Tokens.Total(), 1))
	if m.Tokens || known >= unknown {
		return known, !s.Priced()
	}
	return unknown, true
}

func (v *visit) newRanking(o *query.Overview, label string, m measure) ranking {
	r := ranking{measure: m, Label: label, All: v.Place.At("by/" + url.PathEscape(label)).URL()}
	if label == query.Session {
		for _, row := range o.Sessions {
			r.Rows = append(r.Rows, ranked{Share: query.Share{Name: row.Key, Sum: row.Sum}, Session: describe(row)})
		}
	}
	shares := o.Rankings[label]
	if label == byDay {
		shares = o.Days
	}
	for _, share := range shares {
		r.Rows = append(r.Rows, ranked{Share: share})
	}
	r.weigh(o.Total)
	return r
}

// rankSessions ranks the sessions' parts of a total.
func rankSessions(sessions []query.Tree, total query.Sum, m measure) ranking {
	r := ranking{measure: m, Label: query.Session}
	for _, tree := range sessions {
		r.Rows = append(r.Rows, ranked{Share: query.Share{Name: tree.ID, Sum: tree.Sum}, Session: &sessionRow{Project: tree.Project}})
	}
	r.weigh(total)
	return r
}

// weigh sizes the rows, and sorts them by that.
func (r *ranking) weigh(total query.Sum) {
	var largest float64
	for i := range r.Rows {
		row := &r.Rows[i]
		row.Size, row.Hatched = r.weight(row.Sum, total)
		largest = max(largest, row.Size)
	}
	slices.SortStableFunc(r.Rows, func(a, b ranked) int { return cmp.Compare(b.Size, a.Size) })
	for i := range r.Rows {
		r.Rows[i].Size /= max(largest, 1e-9)
	}
	r.Length = len(r.Rows)
}

func describe(tree *query.Row) *sessionRow {
	return &sessionRow{Project: tree.Session.Project, Model: tree.Models[0].Name}
}

// show keeps some of a ranking's rows, and gives them their links.
func (v *visit) show(r ranking, rows []ranked) ranking {
	r.Rows = rows
	for i := range rows {
		row := &rows[i]
		switch {
		case row.Session != nil:
			row.URL = v.Place.Session(row.Name)
			row.Session.Title = v.titleOf(row.Name)
		case r.Label == byDay:
			day := v.calendar.Around(row.LastActive(), query.Date)
			row.URL = v.during(day.Within(v.Place.span)).At("").URL()
			row.Name = v.nameOf(day)
		default:
			row.URL = v.Place.At("").Narrowed(r.Label, row.Name).URL()
		}
	}
	return r
}

// showPage shows the page of a ranking that the URL asks for.
func (v *visit) showPage(whole ranking) (ranking, pager, error) {
	p, err := v.newPager(whole.Length)
	if err != nil {
		return whole, p, err
	}
	return v.show(whole, onPage(whole.Rows, p)), p, nil
}

// pager leads through a long table. It shows the rows from First to Last, counted from 1.
type pager struct {
	First, Last, Count int64
	Previous, Next     string
}

// newPager finds the page that the URL asks for.
func (v *visit) newPager(rows int) (pager, error) {
	return pagerAt(v.Place, "page", v.request.URL.Query(), rows, "")
}

// pagerAt finds the page that one of the URL's values asks for. Its links lead to an anchor at a place.
func pagerAt(at place, parameter string, values url.Values, rows int, anchor string) (pager, error) {
	text := cmp.Or(values.Get(parameter), "1")
	number, err := strconv.Atoi(text)
	pages := max((rows+rowsPerPage-1)/rowsPerPage, 1)
	if err != nil || number < 1 || number > pages {
		return pager{}, notFound(fmt.Errorf("%s is %q; it must be a number from 1 to %d", parameter, text, pages))
	}
	p := pager{First: int64(number-1)*rowsPerPage + 1, Last: int64(min(number*rowsPerPage, rows)), Count: int64(rows)}
	if number > 1 {
		p.Previous = at.With(parameter, strconv.Itoa(number-1)).URL() + anchor
	}
	if number < pages {
		p.Next = at.With(parameter, strconv.Itoa(number+1)).URL() + anchor
	}
	return p, nil
}

func onPage[Row any](rows []Row, p pager) []Row {
	return top(rows[min(int(p.First)-1, len(rows)):], rowsPerPage)
}

// tabLabels are the rankings that each ranking links to.
var tabLabels = []string{query.Session, byDay, query.ContextView, query.Model, "project", "repo", "branch", "agent", "home", "machine", "tier", "effort", "cache_miss"}

type rankingPage struct {
	*visit
	Total query.Sum
	// Sources takes the place of Ranking for the context.
	Ranking    ranking
	Sources    sources
	Pager      pager
	Labels     []choice
	Neighbours neighbours
}

func newRankingPage(v *visit) (*rankingPage, error) {
	name := v.request.PathValue("label")
	p := &rankingPage{visit: v, Neighbours: newNeighbours(v)}
	for _, other := range tabLabels {
		p.Labels = append(p.Labels, choice{heading(other), v.Place.At("by/" + other).URL(), other == name})
	}
	v.Title = "Usage by " + strings.ReplaceAll(name, "_", " ")
	if name == query.ContextView {
		return p, p.addSources()
	}
	return p, p.addRanking(name)
}

func (p *rankingPage) addRanking(name string) error {
	var labels []query.Label
	if name != query.Session && name != byDay {
		label, err := query.FindLabel("the label", name)
		if err != nil {
			return notFound(err)
		}
		labels = append(labels, label)
	}
	o, err := query.ReadOverview(p.ledger, p.query(), labels)
	if err != nil {
		return err
	}
	p.Total = o.Total
	p.warnOfUsage(o.Total, o.Offers)
	p.Ranking, p.Pager, err = p.showPage(p.newRanking(o, name, p.measureOf(o.Total)))
	return err
}

func (p *rankingPage) addSources() error {
	answer, err := readContext(p.visit)
	if err != nil {
		return err
	}
	p.Total = answer.Totals.Sum
	p.warnOfUsage(p.Total, nil)
	p.Sources = newSources(p.Place, answer.Sources, p.Total, p.measureOf(p.Total), rowsPerPage)
	p.Sources.CSV = p.Download("", "what filled the context")
	return nil
}

func readContext(v *visit) (*query.ContextReport, error) {
	q, err := v.query().Context()
	if err != nil {
		return nil, badRequest(err)
	}
	return q.Read(v.ledger)
}
