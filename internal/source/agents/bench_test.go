package agents_test

import (
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

// BenchmarkFindWithNoAgentInstalled is what every command pays for the agents that a user lacks.
func BenchmarkFindWithNoAgentInstalled(b *testing.B) {
	c, env := config.Default(), config.Env{Home: b.TempDir()}
	for b.Loop() {
		agents.Find(&c, env, agents.NoneKnown)
	}
}
