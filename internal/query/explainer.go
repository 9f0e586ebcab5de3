package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// explainer gathers the entries of an Explanation.
type explainer struct {
	ExplainQuery
	// tree is the session and then its subagents, or nil for a span.
	tree     []count.SessionID
	threads  []*explained
	byID     map[explainedID]*explained
	findings findings
	costs    *breakdown
	items    itemSums
	// onPlan is by agent, and leaves out what was billed to an API key.
	onPlan Sums[string]
}

// explainedID names a thread. Some agents log a subagent under its parent's id.
type explainedID struct {
	count.SessionID
	role usage.Role
}

type explained struct {
	session     *usage.Session
	wanted      bool
	models      Sums[string]
	turns       map[string]*Turn
	context     []ContextPoint
	compactions []time.Time
}

func (x *explainer) add(e *count.Entry) {
	if e.Kind == usage.KindRateLimit {
		return
	}
	t := x.thread(e.Session)
	if !t.wanted {
		return
	}
	turn := t.turns[e.TurnID]
	if turn == nil {
		turn = &Turn{ID: TurnOf(e), Session: e.Session.ID, Project: e.Session.Project}
		t.turns[e.TurnID] = turn
	}
	if at := e.Time.UnixMilli(); e.Kind == usage.KindRequest && (turn.began == 0 || at < turn.began) {
		turn.began = at
	}
	if e.Kind == usage.KindTurn && e.Turn.Duration > 0 {
		turn.prompted = e.Time.Add(-e.Turn.Duration).UnixMilli()
	}
	if !x.Span.Has(e.Time) || e.Kind == usage.KindRequest && !x.Filter.Passes(e) {
		return
	}
	switch e.Kind {
	case usage.KindRequest:
		t.addRequest(e, turn, x.tree != nil)
		x.addCosts(e, turn)
	case usage.KindTurn:
		turn.Status = e.Turn.Status
		turn.Duration += e.Turn.Duration
	case usage.KindToolCall:
		turn.ToolCalls++
	case usage.KindCompaction:
		turn.Compactions++
		t.compactions = append(t.compactions, e.Time)
	default:
	}
}

func (x *explainer) addCosts(e *count.Entry, turn *Turn) {
	var request Sum
	request.Add(e)
	x.costs.add(e, &request)
	x.costs.sources.add(e)
	x.findings.add(e, x.Prices)
	if e.Request.Billing != usage.BillingAPI {
		x.onPlan.At(e.Session.Agent).Merge(&request)
	}
	if len(x.items.contexts) > 0 {
		x.items.add(e, turn)
	}
}

func (x *explainer) thread(s *usage.Session) *explained {
	id := explainedID{count.IDOf(s), s.Role}
	t := x.byID[id]
	if t == nil {
		t = &explained{session: s, models: Sums[string]{}, turns: map[string]*Turn{}}
		t.wanted = x.tree == nil || slices.Contains(x.tree, id.SessionID)
		x.byID[id] = t
		x.threads = append(x.threads, t)
	}
	return t
}

func (t *explained) addRequest(e *count.Entry, turn *Turn, withContext bool) {
	r := &e.Request
	t.models.At(r.Model).Add(e)
	turn.Add(e)
	turn.Model = r.Model
	turn.rootTurn = cmp.Or(turn.rootTurn, e.RootTurnID)
	if e.Miss.Tokens > 0 && !slices.Contains(turn.Misses, e.Miss.Cause) {
		turn.Misses = append(turn.Misses, e.Miss.Cause)
	}
	if r.Aggregate {
		return
	}
	turn.Context = max(turn.Context, r.Tokens.Input)
	if r.Polling {
		turn.Polling++
	}
	if withContext {
		point := ContextPoint{
			Time: e.Time, Input: r.Tokens.Input, Cached: r.Tokens.CachedInput, Window: r.ContextWindow,
			Cost: e.Price.Cost.Total(), Miss: e.Miss.Cause,
		}
		e.Divide(e.Price.Cost, func(s count.Share) { point.Sources[s.Source] += s.Input })
		t.context = append(t.context, point)
	}
}

// top returns the explained session, which can itself be a subagent. It is nil for a span.
func (x *explainer) top() *usage.Session {
	if x.tree == nil {
		return nil
	}
	id := x.tree[0]
	if main := x.byID[explainedID{id, usage.RoleMain}]; main != nil {
		return main.session
	}
	for _, t := range x.threads {
		if t.session.ID == id.ID {
			return t.session
		}
	}
	return &usage.Session{Agent: id.Agent, ID: id.ID, Root: id.ID, Role: usage.RoleMain}
}

func (x *explainer) explanation() *Explanation {
	out := &Explanation{Session: x.top(), Span: x.Span, Totals: x.costs.totals, Models: Rank(x.costs.models)}
	x.creditSubagents(out.Session)
	sessions := trees{}
	for _, t := range x.threads {
		if len(t.models) == 0 {
			continue
		}
		s := t.session
		var all Sum
		for _, sum := range t.models {
			all.Merge(sum)
		}
		sessions.at(count.RootOf(s), s.Project).Merge(&all)
		if s == out.Session || out.Session == nil && s.Role == usage.RoleMain {
			out.addOwn(t)
			continue
		}
		out.Subagents = append(out.Subagents, &Subagent{Session: s, Model: Rank(t.models)[0].Name, Sum: all})
		x.findings.delegated().Merge(&all)
	}
	out.Sources = x.costs.sources.rows(nil)
	out.Plans = x.planWorths(x.onPlan, &out.Totals)
	out.Items = x.items.list()
	out.Sessions = sessions.rank()
	out.Findings = x.findings.list()
	slices.SortStableFunc(out.Turns, func(a, b *Turn) int { return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Session, b.Session)) })
	slices.SortFunc(out.Subagents, dearestSubagentFirst)
	slices.SortStableFunc(out.Context, func(a, b ContextPoint) int { return a.Time.Compare(b.Time) })
	slices.SortFunc(out.Compactions, time.Time.Compare)
	return out
}

// addOwn takes a thread that is no subagent. A turn that made no request is left out.
func (x *Explanation) addOwn(t *explained) {
	turns := slices.DeleteFunc(slices.Collect(maps.Values(t.turns)), func(turn *Turn) bool { return turn.began == 0 })
	slices.SortFunc(turns, func(a, b *Turn) int { return cmp.Or(cmp.Compare(a.began, b.began), cmp.Compare(a.ID, b.ID)) })
	for i, turn := range turns {
		turn.Number = i + 1
		if turn.Last != 0 {
			x.Turns = append(x.Turns, turn)
		}
	}
	x.Context = append(x.Context, t.context...)
	x.Compactions = append(x.Compactions, t.compactions...)
}
