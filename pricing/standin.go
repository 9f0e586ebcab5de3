package pricing

import (
	"regexp"
	"sync"
)

// mainModel is a vendor's newest main model, and the pattern of that vendor's names.
type mainModel struct {
	name   string
	vendor *regexp.Regexp
}

// A host can put a prefix before a name, as in openai/gpt-7 or us.anthropic.claude-opus-6.
// gpt-oss is left out: OpenAI does not sell it, and it usually runs for nothing on the user's machine.
var mainModels = sync.OnceValue(func() []mainModel {
	vendor := func(start string) *regexp.Regexp { return regexp.MustCompile(`(?i)(^|[/.])(` + start + `)`) }
	return []mainModel{
		{"gpt-6.2-sol", vendor(`gpt-([^o]|o[^s])|codex-|o\d+(-|$)`)},
		{"claude-opus-5-6", vendor(`claude-`)},
		{"gemini-4-carbon", vendor(`gemini-`)},
		{"qwen3.8-max", vendor(`qwen`)},
		{"kimi-k3.1-pro", vendor(`kimi-`)},
		{"glm-5.4", vendor(`glm-`)},
		{"deepseek-v4-pro", vendor(`deepseek-`)},
		{"minimax-m4", vendor(`minimax-`)},
		{"grok-4.7", vendor(`grok-`)},
	}
})

// StandIn returns the model at whose rates an unpriced one spends budgets: the newest
// main model of its vendor. It is empty if the name is of no vendor in the built-in table.
func StandIn(model string) string {
	for _, main := range mainModels() {
		if main.vendor.MatchString(model) {
			return main.name
		}
	}
	return ""
}
