package query

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Causes is the part of a span's Explanation that needs no turns, and so little memory.
type Causes struct {
	Findings []SharedFinding
	// Sources is nil if the span has too many requests.
	Sources []*SourceRow
	// Previous has no changes of sources if the two spans together have too many.
	Previous *Comparison
}

// ReadCauses takes an Overview of the same scope that ranks projects and models.
// It divides the contexts of at most mostRequests, since that is by far the slowest part.
func (q ExplainQuery) ReadCauses(l *ledger.Ledger, o *Overview, mostRequests int64) (c Causes, err error) {
	present := &breakdown{totals: o.Total, projects: o.byLabel["project"], models: o.byLabel[Model]}
	divides := o.Total.Requests <= mostRequests
	found := findingsBySession{}
	err = q.eachRequest(l, divides, func(e *count.Entry) {
		found.add(e, q.Prices)
		if divides {
			present.sources.add(e)
		}
	})
	if err != nil {
		return c, err
	}
	c.Findings = found.list()
	c.Sources = present.sources.rows(nil)
	c.Previous, err = q.compare(l, present, mostRequests)
	return c, err
}

// SharedFinding is a finding of a span, and each session's part of it.
type SharedFinding struct {
	Finding
	Sessions []Tree
}

// ReadFinding divides one finding among the sessions. It has no usage if the scope has no such finding.
func (q ExplainQuery) ReadFinding(l *ledger.Ledger, wanted Finding) (SharedFinding, error) {
	found := findingsBySession{}
	err := q.eachRequest(l, false, func(e *count.Entry) { found.add(e, q.Prices) })
	for _, f := range found.list() {
		if f.Name() == wanted.Name() {
			return f, err
		}
	}
	return SharedFinding{Finding: wanted}, err
}

// findingsBySession has the findings of each root session.
type findingsBySession map[count.SessionID]*sessionFindings

type sessionFindings struct {
	project string
	findings
}

func (bySession findingsBySession) add(e *count.Entry, prices *pricing.Table) {
	root := count.RootOf(e.Session)
	s := bySession[root]
	if s == nil {
		s = &sessionFindings{e.Session.Project, newFindings()}
		bySession[root] = s
	}
	s.add(e, prices)
	if e.Session.Role != usage.RoleMain {
		s.delegated().Add(e)
	}
}

// list returns the findings, the largest first.
func (bySession findingsBySession) list() (shared []SharedFinding) {
	all := newFindings()
	parts := map[findingKey]trees{}
	for root, s := range bySession {
		for key, sum := range s.sums {
			all.sums.At(key).Merge(sum)
			if parts[key] == nil {
				parts[key] = trees{}
			}
			parts[key].at(root, s.project).Merge(sum)
		}
	}
	for _, f := range all.list() {
		shared = append(shared, SharedFinding{f, parts[findingKey{f.Kind, f.Cause}].rank()})
	}
	return shared
}

// FindSource returns the source of a name.
func FindSource(name string) (usage.Source, error) {
	var names []string
	for source := range usage.Sources {
		if source.String() == name {
			return source, nil
		}
		names = append(names, source.String())
	}
	return 0, checkChoice("the source", name, names)
}

// ReadSource divides an origin's cost among the sessions. An origin with no name stands for its whole source.
func (s Scope) ReadSource(l *ledger.Ledger, origin usage.Origin) ([]Tree, error) {
	sessions := trees{}
	err := s.eachRequest(l, true, func(e *count.Entry) {
		var part Sum
		e.Divide(e.Price.Cost, func(share count.Share) {
			if share.Source == origin.Source && (origin.Name == "" || share.Name == origin.Name) {
				part.addShare(e, share)
			}
		})
		if part.Tokens.Total() > 0 || part.Cost > 0 {
			sessions.at(count.RootOf(e.Session), e.Session.Project).Merge(&part)
		}
	})
	return sessions.rank(), err
}
