package metrics

import (
	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

const genAIMetric = "gen_ai.client.token.usage"

// genAI holds the histogram of OpenTelemetry's conventions for generative AI, by logged model.
type genAI struct{ Models series[string, genAITokens] }

type genAITokens struct{ Input, Output histogram }

// add does nothing if the metric is nil, as it is unless the settings ask for it.
func (g *genAI) add(e *count.Publication, m *exporter.Metric) {
	if m == nil || !e.Final {
		return
	}
	model := e.Request.Model
	if e.Request.Fallback {
		model = "" // The conventions have no way to mark a guess.
	}
	tokens := g.Models.at(model)
	tokens.Input.observe(m, e.Whole.Input, perToken, e.Time)
	tokens.Output.observe(m, e.Whole.Output, perToken, e.Time)
}

func (g *genAI) collect(b *Builder, o query.Origin) {
	for model, tokens := range g.Models {
		provider := agents.Provider(o.Agent, model)
		b.Family(genAIMetric).distribution(&tokens.Input, o.Agent, o.Home, provider.Operation, provider.Name, model, "input")
		b.Family(genAIMetric).distribution(&tokens.Output, o.Agent, o.Home, provider.Operation, provider.Name, model, "output")
	}
}
