package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

// timeTicks is how many times a curve names.
const timeTicks = 5

type sessionPage struct {
	*visit
	*query.Explanation
	// Name is the session's title, if titles are shown.
	Name, When string
	// Whole is all of the session's usage. It is set if the URL's span or filter leaves some of that out.
	Whole *query.Sum
	// OnlySubagents says that the ledger has no request of the session itself.
	OnlySubagents bool
	Facts         []fact
	Growth        growth
	Sources       sources
	Findings      []finding
	// Turns and Subagents are one page each of the longer lists.
	Turns                    []turn
	Orders                   []choice
	Subagents                []subagent
	TurnPager, SubagentPager pager
}

// fact is a label's value, with a link to the usage that has it if there is any.
type fact struct{ Label, Value, URL string }

type turn struct {
	*query.Turn
	Meter meter
}

// MissCauses end the words "cache miss", for each kind of miss in the turn.
func (t turn) MissCauses() (causes []string) {
	for _, cause := range t.Misses {
		causes = append(causes, query.MissCauseInWords(cause))
	}
	if t.Subagents.Missed > 0 {
		causes = append(causes, "in a subagent")
	}
	return causes
}

type subagent struct {
	*query.Delegation
	// URL is empty for a subagent that is logged under its parent's id.
	URL string
}

// sessionWithin is the link to the part of a session that lies in the place's span and passes its filter.
func (p place) sessionWithin(id string) string { return p.At("session/" + url.PathEscape(id)).URL() }

// readSession explains the session that the address names. With no span in the address, that is all of it.
func readSession(v *visit) (*query.Explanation, error) {
	q := explainQuery(v)
	if q.Session = v.request.PathValue("id"); q.Session == "" {
		return nil, notFound(errors.New("the address names no session"))
	}
	if !v.Place.Dated {
		q.Span = query.Span{}
	}
	return q.Read(v.ledger)
}

func newSessionPage(v *visit) (*sessionPage, error) {
	x, err := readSession(v)
	if err != nil {
		return nil, err
	}
	whole := x
	if v.Place.Dated || len(v.Place.Where) > 0 {
		if whole, err = (query.ExplainQuery{Session: x.Session.ID, Prices: v.Prices}).Read(v.ledger); err != nil {
			return nil, err
		}
	}
	v.Title = "Session " + human.ShortID(x.Session.ID)
	v.warnOfUsage(x.Totals, nil)
	p := &sessionPage{visit: v, Explanation: x, Name: v.titleOf(x.Session.ID), Growth: newGrowth(v, x)}
	p.OnlySubagents = len(whole.Turns) == 0 && len(whole.Subagents) > 0
	if whole.Totals.Tokens != x.Totals.Tokens || whole.Totals.Requests != x.Totals.Requests {
		p.Whole = &whole.Totals
	}
	if x.Totals.Last != 0 {
		p.When = v.nameOf(query.Span{Start: time.UnixMilli(x.Totals.First), End: x.Totals.LastActive().Add(time.Millisecond)})
	}
	for _, f := range x.Findings {
		p.Findings = append(p.Findings, newFinding(f, x.Totals))
	}
	p.addFacts(whole)
	p.addSources()
	return p, p.addTables()
}

// addSources makes no links, since the session is where the way from a source ends.
func (p *sessionPage) addSources() {
	p.Sources = newSources(p.Place, p.Explanation.Sources, p.Totals, p.measureOf(p.Totals), 2*namesListed)
	p.Sources.CSV = p.Download("context", "what filled the context")
	for i := range p.Sources.Rows {
		p.Sources.Rows[i].URL = ""
	}
}

func (p *sessionPage) addTables() (err error) {
	x := p.Explanation
	m := p.measureOf(x.Totals)
	values := p.request.URL.Query()
	order := cmp.Or(values.Get("order"), "size")
	turns := x.Turns
	switch order {
	case "size":
		turns = largestFirst(m, turns, func(t *query.Turn) query.Sum { return t.Sum })
	case "time":
	default:
		return badRequest(fmt.Errorf("order is %q; it must be size or time", order))
	}
	largestName := "Dearest first"
	if m.Tokens {
		largestName = "Largest first"
	}
	p.Orders = []choice{{largestName, p.Place.URL() + "#turns", order == "size"}, {"By time", p.Place.With("order", "time").URL() + "#turns", order == "time"}}

	// Each table's pager keeps the order, and the other table's page.
	at := p.Place
	for _, name := range []string{"order", "page", "subagent_page"} {
		if values.Has(name) {
			at = at.With(name, values.Get(name))
		}
	}
	delegations := x.Delegations()
	if p.TurnPager, err = pagerAt(at, "page", values, len(turns), "#turns"); err != nil {
		return err
	}
	if p.SubagentPager, err = pagerAt(at, "subagent_page", values, len(delegations), "#subagents"); err != nil {
		return err
	}
	largest := 1e-9
	for _, t := range turns {
		largest = max(largest, m.size(t.Sum))
	}
	for _, t := range onPage(turns, p.TurnPager) {
		p.Turns = append(p.Turns, turn{t, meter{Filled: m.size(t.Sum) / largest}})
	}
	for _, d := range onPage(delegations, p.SubagentPager) {
		row := subagent{Delegation: d}
		if d.Session.ID != x.Session.ID {
			row.URL = p.Place.sessionWithin(d.Session.ID)
		}
		p.Subagents = append(p.Subagents, row)
	}
	return nil
}

func (p *sessionPage) addFacts(whole *query.Explanation) {
	s := whole.Session
	at := p.Place.Bare("")
	// The usual span would leave an old session out.
	if first := p.calendar.DayOf(time.UnixMilli(whole.Totals.First)); first <= p.calendar.DayOf(p.Now)-defaultDays {
		at = at.Between(first.String(), "")
	}
	add := func(label, value string) {
		if value != "" && value != count.Unknown {
			p.Facts = append(p.Facts, fact{label, value, at.Narrowed(label, value).URL()})
		}
	}
	described := s
	if p.OnlySubagents {
		described = whole.Subagents[0].Session
	}
	add("agent", s.Agent)
	add("project", described.Project)
	add("branch", described.Branch)
	for _, model := range top(whole.Models, named) {
		add(query.Model, model.Name)
	}
	if s.Root == s.ID {
		return
	}
	parent := s.Root
	if s.Role != usage.RoleMain {
		parent = cmp.Or(s.Parent, s.Root)
	}
	p.addRelative(string(s.Role)+" of", parent)
	if parent != s.Root {
		p.addRelative("within", s.Root)
	}
}

// addRelative names another session, and links to it if the ledger knows it.
func (p *sessionPage) addRelative(label, id string) {
	f := fact{Label: label, Value: human.ShortID(id)}
	if _, err := p.ledger.Sessions.Find(id); err == nil {
		f.URL = p.Place.Session(id)
	}
	p.Facts = append(p.Facts, f)
}

// tick names a time on an axis, with as much as tells it from the others.
func (v *visit) tick(t time.Time, axis query.Span) string {
	layout := "15:04"
	if length := axis.End.Sub(axis.Start); length >= 5*24*time.Hour {
		layout = "2 Jan"
	} else if length > 20*time.Hour {
		layout = "Mon 15:04"
	}
	return t.In(v.calendar.Zone).Format(layout)
}

// Clock gives a time with as much of its date as sets it apart from now.
func (v *visit) Clock(t time.Time) string { return human.Clock(t, v.Now) }

// Began is the Clock of a sum's first request.
func (v *visit) Began(s query.Sum) string { return v.Clock(time.UnixMilli(s.First)) }

// titleOf is the agent's own name for a session, if the settings show those.
func (v *visit) titleOf(id string) string {
	if v.titles == nil {
		v.titles = query.ReadTitles(v.Config, v.ledger)
	}
	return v.titles[id]
}
