package query

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// SharedFinding is a finding of a span, and each session's part of it.
type SharedFinding struct {
	Finding
	// Sessions include their subagents, and have no Model. They are dearest first.
	Sessions []Tree
}

// Name is the kind, and the cause if there is one: "polling", "cache_miss-idle".
func (f Finding) Name() string { return strings.TrimSuffix(f.Kind+"-"+f.Cause, "-") }

// FindFinding returns the finding of a Name, with no usage.
func FindFinding(name string) (Finding, error) {
	byName := map[string]Finding{}
	for key, words := range wording {
		f := Finding{Kind: key.kind, Cause: key.cause, Title: words[0], Advice: words[1]}
		byName[f.Name()] = f
	}
	return byName[name], checkChoice("the finding", name, slices.Sorted(maps.Keys(byName)))
}

// ReadFindings gives the findings that Read gives for a span, divided by session. It keeps no turns, so it needs far less memory.
func (q ExplainQuery) ReadFindings(l *ledger.Ledger) ([]SharedFinding, error) {
	return q.readFindings(l, nil)
}

// readFindings also adds each request to sources, unless that is nil.
func (q ExplainQuery) readFindings(l *ledger.Ledger, sources sourceSums) ([]SharedFinding, error) {
	type session struct {
		project   string
		findings  findings
		delegated Sum
	}
	only, err := q.Filter.Resolve(l)
	if err != nil {
		return nil, err
	}
	sessions := map[count.SessionID]*session{}
	err = l.Facts.Entries(ledger.Selection{Start: q.Span.Start, End: q.Span.End, Sessions: only, Context: sources != nil}, func(e *count.Entry) {
		if e.Kind != usage.KindRequest || !q.Filter.Passes(e) {
			return
		}
		if sources != nil {
			sources.add(e)
		}
		root := count.RootOf(e.Session)
		s := sessions[root]
		if s == nil {
			s = &session{project: e.Session.Project}
			sessions[root] = s
		}
		s.findings.add(e, q.Prices)
		if e.Session.Role != usage.RoleMain {
			s.delegated.Add(e)
		}
	})
	var shared []SharedFinding
	for root, s := range sessions {
		for _, f := range s.findings.list(&s.delegated) {
			i := slices.IndexFunc(shared, func(other SharedFinding) bool { return other.Title == f.Title })
			if i < 0 {
				i = len(shared)
				shared = append(shared, SharedFinding{Finding: f})
			} else {
				shared[i].Merge(&f.Sum)
				shared[i].Advice = adviceOf(findingKey{f.Kind, f.Cause}, &shared[i].Sum)
			}
			shared[i].Sessions = append(shared[i].Sessions, Tree{Agent: root.Agent, ID: root.ID, Project: s.project, Sum: f.Sum})
		}
	}
	for _, f := range shared {
		slices.SortFunc(f.Sessions, func(a, b Tree) int { return cmp.Or(dearestFirst(&a.Sum, &b.Sum), cmp.Compare(a.ID, b.ID)) })
	}
	slices.SortFunc(shared, func(a, b SharedFinding) int {
		return cmp.Or(dearestFirst(&a.Sum, &b.Sum), cmp.Compare(a.Title, b.Title))
	})
	return shared, err
}
