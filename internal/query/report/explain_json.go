package report

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/usage"
)

// WriteJSON writes the whole explanation, of which the text shows only the largest parts.
func (x Explanation) WriteJSON(w io.Writer) error {
	var o object
	if s := x.Session; s != nil {
		o = object{{name: "session", text: s.ID}, {name: "agent", text: s.Agent}, {name: "project", text: s.Project}}
	}
	if !x.Span.Start.IsZero() {
		o = append(o, x.instant("since", x.Span.Start))
	}
	if !x.Span.End.IsZero() {
		o = append(o, x.instant("until", x.Span.End))
	}
	totals := withModels(sumFields(&x.Totals), &query.Row{Sum: x.Totals, Models: x.Models})
	o = append(o,
		field{"totals", string(totals.appendTo(nil)), true},
		listOf("findings", x.Findings, findingObject),
		listOf("turns", x.Turns, x.turnObject),
		listOf("subagents", x.Subagents, subagentObject),
		listOf("sessions", x.Sessions, treeObject),
		listOf("context", x.Context, x.contextObject),
		listOf("compactions", x.Compactions, func(t time.Time) object { return object{x.instant("time", t)} }))
	o = append(o, x.contextFields()...)
	_, err := fmt.Fprintf(w, "%s\n", o.appendTo(nil))
	return err
}

func (x Explanation) instant(name string, t time.Time) field {
	return instant(name, t, x.Now.Location())
}

func listOf[T any](name string, items []T, describe func(T) object) field {
	objects := make([]object, len(items))
	for i, item := range items {
		objects[i] = describe(item)
	}
	return list(name, objects)
}

func findingObject(f query.Finding) object {
	o := object{{name: "kind", text: f.Kind}}
	if f.Kind == query.CacheMiss {
		o = append(o, field{name: "cause", text: f.Cause}, number("missed_tokens", f.Missed))
	}
	return append(o,
		number("requests", f.Requests), dollars("cost_usd", f.Cost, f.Priced()), number("unpriced_tokens", f.Unpriced),
		number("estimated_tokens", f.Estimated), field{name: "advice", text: f.Advice})
}

func (x Explanation) turnObject(t *query.Turn) object {
	return append(object{
		{name: "key", text: t.ID}, number("number", int64(t.Number)), {name: "session", text: t.Session},
		x.instant("first_activity", time.UnixMilli(t.First)), x.instant("last_activity", t.LastActive()),
		{name: "model", text: t.Model}, {name: "status", text: string(cmp.Or(t.Status, usage.Unknown))},
		ratio("duration_seconds", t.Duration.Seconds(), t.Duration > 0), number("context_tokens", t.Context),
		number("tool_calls", t.ToolCalls), number("compactions", t.Compactions), number("polling_requests", t.Polling),
		number("subagent_requests", t.Subagents.Requests), dollars("subagent_cost_usd", t.Subagents.Cost, t.Subagents.Priced()),
	}, sumFields(&t.Sum)...)
}

func subagentObject(s *query.Subagent) object {
	return append(object{
		{name: "key", text: s.Session.ID}, {name: "role", text: string(s.Session.Role)},
		{name: "parent", text: s.Session.Parent}, {name: "root", text: s.Session.Root}, {name: "model", text: s.Model},
	}, sumFields(&s.Sum)...)
}

func treeObject(t query.Tree) object {
	return append(object{{name: "key", text: t.ID}, {name: "agent", text: t.Agent}, {name: "project", text: t.Project}}, sumFields(&t.Sum)...)
}

func (x Explanation) contextObject(p query.ContextPoint) object {
	var sources object
	for source, tokens := range p.Sources {
		if tokens > 0 {
			sources = append(sources, number(usage.Source(source).String(), tokens))
		}
	}
	return object{
		x.instant("time", p.Time), number("input_tokens", p.Input), number("cached_input_tokens", p.Cached),
		ratio("context_window", float64(p.Window), p.Window > 0), {name: "cache_miss", text: p.Miss},
		{"sources", string(sources.appendTo(nil)), true},
	}
}
