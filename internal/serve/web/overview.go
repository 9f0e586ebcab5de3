package web

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

// The lengths of the overview's rankings.
const (
	sessionsListed = 10
	valuesListed   = 6
)

// mostDivided bounds the requests whose contexts the overview divides, which takes about a second for so many.
const mostDivided = 200_000

// overviewLabels are ranked on the overview, if they tell anything apart.
var overviewLabels = []string{query.Model, "project", "branch", "agent", "home", "machine"}

type overview struct {
	*visit
	*query.Overview
	// Periods are set if the URL narrows nothing, since budgets are for all usage.
	Periods  []period
	Accounts []account
	Chart    chart
	Sessions ranking
	Rankings []ranking
	Findings []finding
	Sources  sources
	// Comparison is set if the span before has usage.
	Comparison *comparison
	Neighbours neighbours
	// Agents are set if there are several.
	Agents, Measures []choice
	// Watched are the homes' folders, if there is no usage in view.
	Watched []string
}

func newOverview(v *visit) (*overview, error) {
	var labels []query.Label
	for _, name := range overviewLabels {
		label, err := query.FindLabel("the label", name)
		if err != nil {
			return nil, err
		}
		labels = append(labels, label)
	}
	o, err := query.ReadOverview(v.ledger, v.query(), labels)
	if err != nil {
		return nil, err
	}
	v.Title = v.SpanName()
	v.warnOfUsage(o.Total, o.Offers)
	p := &overview{visit: v, Overview: o, Agents: v.agentTabs(), Watched: v.watched()}
	m := v.measureOf(o.Total)
	if err = p.addCauses(m); err != nil {
		return nil, err
	}
	p.Chart = v.newChart(o, m)
	p.Measures = []choice{{"Cost", v.Place.Measured(inCost).URL(), !m.Tokens}, {"Tokens", v.Place.Measured(inTokens).URL(), m.Tokens}}
	sessions := v.newRanking(o, query.Session, m)
	p.Sessions = v.show(sessions, top(sessions.Rows, sessionsListed))
	for _, label := range append(slices.Clip(overviewLabels), byDay) {
		r := v.newRanking(o, label, m)
		if label == query.Model {
			for i, row := range r.Rows {
				r.Rows[i].tone = p.Chart.toneOf(row.Name)
			}
		}
		if tellsApart(r) {
			p.Rankings = append(p.Rankings, v.show(r, top(r.Rows, valuesListed)))
		}
	}
	if len(p.Watched) > 0 {
		v.Title = "No usage yet"
		return p, nil
	}
	if !o.Span.Has(v.Now) {
		return p, nil
	}
	return p, p.addPresent()
}

// addCauses adds what needs a pass over the requests.
func (p *overview) addCauses(m measure) error {
	causes, err := explainQuery(p.visit).ReadCauses(p.ledger, p.Overview, mostDivided)
	if err != nil {
		return err
	}
	p.Findings = linkFindings(p.Place, causes.Findings, p.Total)
	p.Sources = newSources(p.Place, causes.Sources, p.Total, m, namesListed)
	whole := p.Place.At("by/" + query.ContextView)
	p.Sources.All = whole.URL()
	p.Sources.CSV = download{whole.With("format", "csv").URL(), "what filled the context"}
	p.Comparison = newComparison(p.visit, causes.Previous, p.Total)
	p.Neighbours = newNeighbours(p.visit)
	return nil
}

// TooManyToDivide reports whether the sources are left to their own page.
func (p *overview) TooManyToDivide() bool { return p.Total.Requests > mostDivided }

// SessionsCSV is the download of all the sessions.
func (p *overview) SessionsCSV() download {
	return download{p.Place.At("by/"+query.Session).With("format", "csv").URL(), "the sessions"}
}

// tellsApart reports whether a ranking is worth its room. A model, a project or a known branch is, even alone.
func tellsApart(r ranking) bool {
	if r.Length != 1 || r.Rows[0].Name == "" {
		return r.Length > 1
	}
	return r.Label == query.Model || r.Label == "project" || r.Label == "branch" && r.Rows[0].Name != count.Unknown
}

// addPresent adds what status shows.
func (p *overview) addPresent() error {
	spending, err := query.ReadPresent(p.ledger, p.Config, func() time.Time { return p.Now })
	if err != nil {
		return err
	}
	s := spending.Summary()
	for _, home := range s.Homes {
		if p.shows(home.Agent, home.Name) && (len(home.Quotas) > 0 || home.HasCredits || home.UnlimitedCredits) {
			p.Accounts = append(p.Accounts, p.newAccount(home))
		}
	}
	slices.SortStableFunc(p.Accounts, func(a, b account) int { return b.read.Compare(a.read) })
	if !p.Place.Dated && len(p.Place.Where) == 0 {
		p.Title = s.Today.MarkedPrice() + " today"
		p.Periods = []period{p.newPeriod("today", "Today", s.Today), p.newPeriod("week", "This week", s.Week), p.newPeriod("month", "This month", s.Month)}
	}
	return nil
}

// LimitsBeside reports whether the rate limits are few enough to stand beside the chart.
func (p *overview) LimitsBeside() bool { return len(p.Accounts) == 1 && len(p.Accounts[0].Limits) <= 3 }

func (v *visit) agentTabs() (tabs []choice) {
	var names []string
	for _, h := range v.ledger.Homes.Histories() {
		if h.InView && h.Path != "" && !slices.Contains(names, h.Agent) {
			names = append(names, h.Agent)
		}
	}
	if len(names) < 2 {
		return nil
	}
	chosen := v.Place.filter.Values("agent")
	tabs = append(tabs, choice{"All agents", v.Place.Any("agent").URL(), len(chosen) == 0})
	for _, name := range names {
		tabs = append(tabs, choice{name, v.Place.Narrowed("agent", name).URL(), slices.Equal(chosen, []string{name})})
	}
	return tabs
}

func (v *visit) watched() (paths []string) {
	if anyInView(v.ledger.Homes.Histories()) {
		return nil
	}
	for _, h := range v.ledger.Homes.InView() {
		if h.Path != "" {
			paths = append(paths, h.Path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(paths, v.Missing...))))
}

// Lacks reports whether a watched folder is missing.
func (p *overview) Lacks(path string) bool { return slices.Contains(p.Missing, path) }

// Sections are the links in the header.
func (v *visit) Sections() []choice {
	quota := v.Place.Path == "windows" || v.Place.Path == "window"
	// The span carries over. A filter cannot, since windows have labels of their own.
	p := v.Place
	p.Where = nil
	return []choice{{"Usage", p.At("").URL(), !quota}, {"Quota windows", p.At("windows").URL(), quota}}
}
