// Package agents is the registry of the agents that can be metered, and finds their homes.
package agents

import (
	"strings"

	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/acp"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/claude"
	"github.com/codex-exporter/codex-exporter/internal/source/cline"
	"github.com/codex-exporter/codex-exporter/internal/source/codex"
	"github.com/codex-exporter/codex-exporter/internal/source/copilot"
	"github.com/codex-exporter/codex-exporter/internal/source/gemini"
	"github.com/codex-exporter/codex-exporter/internal/source/kimi"
	"github.com/codex-exporter/codex-exporter/internal/source/opencode"
	"github.com/codex-exporter/codex-exporter/internal/source/pi"
	"github.com/codex-exporter/codex-exporter/internal/source/qwen"
	"github.com/codex-exporter/codex-exporter/internal/source/spool"
)

// All returns every agent. Codex is first: a text of no known format is read as a rollout.
// Qwen Code and Kilo come before Claude Code and OpenCode, which would take their files for their own.
func All() []source.Agent {
	return []source.Agent{
		codex.Agent(),
		qwen.Agent(),
		claude.Agent(),
		gemini.Agent(),
		opencode.Kilo(),
		opencode.Agent(),
		pi.Agent(),
		copilot.Agent(),
		cline.Agent(),
		kimi.Agent(),
	}
}

// Formats returns the line-by-line formats of every agent.
func Formats() []source.Format {
	var formats []source.Format
	for _, agent := range All() {
		formats = append(formats, agent.Formats...)
	}
	// ACP belongs to no one agent: the stream says whose it is.
	acpFormat := source.Format{Name: "acp", Revision: 3, Duplex: true, Detect: acp.Detect, New: func(in source.Input) parser.Parser {
		return acp.New(acp.Options{Content: in.Content})
	}}
	return append(formats, acpFormat, spool.Format())
}

// Variable looks up one of the agents' environment variables, in any case as on Windows.
func Variable(name string) (source.Variable, bool) {
	for _, agent := range All() {
		for _, v := range agent.Env {
			if strings.EqualFold(v.Name, name) {
				return v, true
			}
		}
	}
	return source.Variable{}, false
}

// Provider returns the API that an agent speaks. For an agent that speaks many, the model's name tells.
func Provider(agent, model string) source.Provider {
	model = strings.ToLower(model[strings.LastIndex(model, "/")+1:])
	for _, name := range []string{agent, model} {
		for _, a := range All() {
			if a.Provider.Name != "" && (name == a.Name || strings.HasPrefix(name, a.Provider.ModelPrefix)) {
				return a.Provider
			}
		}
	}
	return source.Provider{Name: agent, Operation: "chat"}
}

// WithHooks returns the agent of a name, if guard can stop it.
func WithHooks(name string) (source.Agent, bool) {
	for _, agent := range All() {
		if agent.Name == name && agent.Hooks.File != "" {
			return agent, true
		}
	}
	return source.Agent{}, false
}
