package web

import (
	"net/url"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/usage"
)

// namesListed is how many of a source's programs or servers the overview and a session name.
const namesListed = 3

// sourceMeanings say what each source of context is.
var sourceMeanings = map[string]string{
	"instructions": "text that the agent adds", "prompt": "what you typed, or a subagent's task",
	"reply": "the model's messages and tool calls", "reasoning": "the model's thinking", "summary": "what a compaction left",
	"command": "commands' output", "mcp": "MCP servers' results", "file_read": "files that a tool read",
	"file_change": "results of edits", "web_search": "results from the web", "subagent": "subagents' reports",
	"other": "other tools' results", "unknown": "input that the logs do not explain",
}

// sources is the table of what filled the contexts.
type sources struct {
	measure
	Rows []sourceRow
	// All leads to the table with every name, and is empty on that table.
	All    string
	CSV    download
	Advice string
}

// sourceRow is a source, or a name within the source above it.
type sourceRow struct {
	*query.SourceRow
	// URL leads to the sessions that read it.
	URL, Meaning string
	IsName       bool
	// Part is the ratio of the whole, in the table's measure.
	Part  float64
	Meter meter
}

// newSources lists each source, its largest names, and one row for the others. Its links have the span and filter of a place.
func newSources(at place, rows []*query.SourceRow, total query.Sum, m measure, namesKept int) sources {
	s := sources{measure: m}
	add := func(row *query.SourceRow, source, name string) {
		path := strings.TrimSuffix(source+":"+name, ":")
		part := m.size(row.Sum) / max(m.size(total), 1e-9)
		s.Rows = append(s.Rows, sourceRow{
			SourceRow: row, URL: at.At("source/" + url.PathEscape(path)).URL(), Meaning: sourceMeanings[path], IsName: name != "",
			Part: part, Meter: meter{Filled: part, Tone: "from-" + source},
		})
	}
	rows = largestFirst(m, rows, sumOfSource)
	for _, row := range rows {
		add(row, row.Key, "")
		names := largestFirst(m, row.Names, sumOfSource)
		for _, named := range query.WithRest(names, namesKept+1) {
			add(named, row.Key, named.Key)
		}
		if len(names) > namesKept+1 {
			s.Rows[len(s.Rows)-1].URL = at.At("by/" + query.ContextView).URL()
		}
	}
	if advice := query.Advise(top(rows, 1)); len(advice) > 0 {
		s.Advice = strings.ReplaceAll(advice[0].Text, "`", "")
	}
	return s
}

func sumOfSource(row *query.SourceRow) query.Sum { return row.Sum }

// sourcePage shows which sessions spent on one source, or on one name within it.
type sourcePage struct {
	*visit
	Total    query.Sum
	Meaning  string
	Sessions ranking
	Pager    pager
}

// readSourceSessions reads the origin that the address names, as in source/command:rg.
func readSourceSessions(v *visit) (origin usage.Origin, sessions []query.Tree, err error) {
	source, name, _ := strings.Cut(v.request.PathValue("name"), ":")
	origin.Name = name
	if origin.Source, err = query.FindSource(source); err != nil {
		return origin, nil, notFound(err)
	}
	sessions, err = v.Place.scope().ReadSource(v.ledger, origin)
	return origin, sessions, err
}

func newSourcePage(v *visit) (*sourcePage, error) {
	origin, sessions, err := readSourceSessions(v)
	if err != nil {
		return nil, err
	}
	source := origin.Source.String()
	p := &sourcePage{visit: v, Meaning: sourceMeanings[source]}
	for _, s := range sessions {
		p.Total.Merge(&s.Sum)
	}
	v.Title = strings.TrimSpace("Context from " + source + " " + origin.Name)
	v.warnOfUsage(p.Total, nil)
	if p.Sessions, p.Pager, err = v.showPage(rankSessions(sessions, p.Total, v.measureOf(p.Total))); err != nil {
		return nil, err
	}
	// A session's page then shows the same figure as its row here.
	for i, row := range p.Sessions.Rows {
		p.Sessions.Rows[i].URL = v.Place.Between(v.query().Since, v.Place.Until).sessionWithin(row.Name)
	}
	return p, nil
}
