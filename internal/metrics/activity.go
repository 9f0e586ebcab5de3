package metrics

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/usage"
)

// activity holds the counters and histograms of turns, tool calls and compactions.
type activity struct {
	Turns       series[turnKey, counter]
	TurnErrors  series[string, counter]
	TurnTimes   series[string, turnTimes]
	ToolCalls   hotSeries[toolKey, counter]
	ToolTimes   hotSeries[usage.Tool, histogram]
	Compactions series[string, counter]
}

type turnKey struct {
	Model  string
	Role   usage.Role
	Status usage.Status
}

type turnTimes struct{ Duration, FirstToken histogram }

type toolKey struct {
	Tool   usage.Tool
	Server string
	Status usage.Status
}

func (a *activity) add(e *count.Publication, m *histogramMetrics) {
	switch e.Kind {
	case usage.KindTurn:
		turn := &e.Turn
		a.Turns.at(turnKey{turn.Model, e.Session.Role, turn.Status}).add(1, e.Time)
		if turn.Status == usage.Failed {
			a.TurnErrors.at(cmp.Or(turn.Error, "unknown")).add(1, e.Time)
		}
		times := a.TurnTimes.at(turn.Model)
		if turn.Duration > 0 {
			times.Duration.observe(m.turn, int64(turn.Duration), perNano, e.Time)
		}
		if turn.FirstToken > 0 {
			times.FirstToken.observe(m.FirstToken, int64(turn.FirstToken), perNano, e.Time)
		}
	case usage.KindToolCall:
		call := &e.ToolCall
		a.ToolCalls.at(toolKey{call.Tool, call.Server, call.Status}).add(1, e.Time)
		if call.Duration > 0 {
			a.ToolTimes.at(call.Tool).observe(m.Tool, int64(call.Duration), perNano, e.Time)
		}
	case usage.KindCompaction:
		a.Compactions.at(e.Compaction.Model).add(1, e.Time)
	default:
	}
}

func (a *activity) collect(b *Builder, o query.Origin) {
	for k, n := range a.Turns {
		n.collect(b.Family("codex.usage.turns"), o.Agent, o.Home, k.Model, string(k.Role), string(k.Status))
	}
	for code, n := range a.TurnErrors {
		n.collect(b.Family("codex.usage.turn.errors"), o.Agent, o.Home, code)
	}
	for model, times := range a.TurnTimes {
		b.Family("codex.usage.turn.duration").distribution(&times.Duration, o.Agent, o.Home, model)
		b.Family("codex.usage.turn.first_token").distribution(&times.FirstToken, o.Agent, o.Home, model)
	}
	for k, n := range a.ToolCalls.All {
		n.collect(b.Family("codex.usage.tool.calls"), o.Agent, o.Home, string(k.Tool), k.Server, string(k.Status))
	}
	for tool, times := range a.ToolTimes.All {
		b.Family("codex.usage.tool.duration").distribution(times, o.Agent, o.Home, string(tool))
	}
	for model, n := range a.Compactions {
		n.collect(b.Family("codex.usage.compactions"), o.Agent, o.Home, model)
	}
}
