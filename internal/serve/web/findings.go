package web

import (
	"github.com/codex-exporter/codex-exporter/internal/query"
)

// advised is how many findings have room for their advice on the overview.
const advised = 3

type finding struct {
	query.Finding
	// Part is the ratio of the cost of all.
	Part float64
	// URL leads to its sessions. It is empty on a session's own page.
	URL string
}

func newFinding(f query.Finding, total query.Sum) finding {
	return finding{Finding: f, Part: float64(f.Cost) / float64(max(total.Cost, 1))}
}

// Meter is the finding's bar.
func (f finding) Meter() meter { return meter{Filled: f.Part} }

// explainQuery asks about the span and the filter of the URL.
func explainQuery(v *visit) query.ExplainQuery {
	return query.ExplainQuery{Scope: v.Place.scope(), Prices: v.Prices, Now: v.Now}
}

func linkFindings(at place, found []query.SharedFinding, total query.Sum) (linked []finding) {
	for i, shared := range found {
		f := newFinding(shared.Finding, total)
		if i >= advised {
			f.Advice = ""
		}
		f.URL = at.At("finding/" + f.Name()).URL()
		linked = append(linked, f)
	}
	return linked
}

type findingPage struct {
	*visit
	// Finding has no usage if the span has no such finding.
	Finding  query.Finding
	Sessions ranking
	Pager    pager
}

// readFinding returns the finding that the address names. It has no usage if the span has no such finding.
func readFinding(v *visit) (query.SharedFinding, error) {
	wanted, err := query.FindFinding(v.request.PathValue("name"))
	if err != nil {
		return query.SharedFinding{}, notFound(err)
	}
	return explainQuery(v).ReadFinding(v.ledger, wanted)
}

func newFindingPage(v *visit) (*findingPage, error) {
	shared, err := readFinding(v)
	if err != nil {
		return nil, err
	}
	v.Title = shared.Title
	v.warnOfUsage(shared.Sum, nil)
	p := &findingPage{visit: v, Finding: shared.Finding}
	p.Sessions, p.Pager, err = v.showPage(rankSessions(shared.Sessions, shared.Sum, measure{}))
	return p, err
}
