package copilot

import (
	"maps"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// maxRequests bounds the events that one damaged count can cause.
const maxRequests = 100_000

type modelMetrics struct {
	Requests struct{ Count decode.Count }
	Usage    call
}

// total is a shutdown's sum for one model.
type total struct {
	Requests int64        `json:"requests"`
	Tokens   usage.Tokens `json:"tokens"`
}

// shutdown counts a process by its sums, if neither the log nor the database has its single requests.
func (p *Parser) shutdown(e *event, emit parser.Emit) {
	before, since := p.Saved.Totals, p.Saved.ShutDown
	p.Saved.ShutDown = e.Timestamp.Time
	p.Saved.Totals = map[string]total{}
	for model, m := range e.Data.ModelMetrics {
		p.Saved.Totals[label.Clean(model)] = total{int64(m.Requests.Count), m.Usage.request().Tokens}
	}
	// The releases that log the file's size give the sums of the whole session so far. A compaction can reset those.
	isRunning := e.Data.EventsFileSizeBytes != nil
	if isRunning && p.Saved.HasRecords || len(p.Saved.Totals) == 0 {
		return
	}
	// Those releases also fill the database. If it cannot be read now, its rows will count once it can.
	stored, err := p.inDatabase(p.Saved.Session.ID, since, e.Timestamp.Time)
	if stored || err != nil && isRunning {
		return
	}
	for _, model := range slices.Sorted(maps.Keys(p.Saved.Totals)) {
		sum, earlier := p.Saved.Totals[model], before[model]
		if isRunning && sum.Requests >= earlier.Requests && sum.Tokens.Input >= earlier.Tokens.Input {
			sum = total{sum.Requests - earlier.Requests, sum.Tokens.Beyond(earlier.Tokens)}
		}
		p.countSum(e, model, sum, emit)
	}
}

// countSum emits the tokens as one aggregate. The requests follow with no tokens,
// and as partial ones, so that no histogram takes a size from them.
func (p *Parser) countSum(e *event, model string, sum total, emit parser.Emit) {
	if sum.Tokens.Total() == 0 {
		return
	}
	key := func(n int64) uint64 {
		return usage.NewKey("copilot shutdown", string(e.ID)+model, e.Timestamp.Millis(), n)
	}
	event := usage.Event{Kind: usage.KindRequest, Time: e.Timestamp.Time, Key: key(0), Session: p.Saved.Session}
	event.Request = usage.Request{Model: model, Tokens: sum.Tokens, Aggregate: true}
	decode.EmitRequest(emit, event)
	event.Request = usage.Request{Model: model, Partial: true}
	for n := range min(sum.Requests, maxRequests) {
		event.Key = key(n + 1)
		emit(&event)
	}
}
