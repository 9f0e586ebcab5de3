package copilot

import (
	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/usage"
)

// call is a request in Copilot's own terms.
type call struct {
	Model, ReasoningEffort, ProviderCallID, ModelProvider, ProviderType decode.Label
	// IsByok says that the request went to the user's own provider, and not to GitHub.
	IsByok                                                                        bool
	InputTokens, OutputTokens, CacheReadTokens, CacheWriteTokens, ReasoningTokens decode.Count
}

func (c *call) request() usage.Request {
	return usage.Request{Model: string(c.Model), Effort: string(c.ReasoningEffort), Tokens: usage.Tokens{
		Input: int64(c.InputTokens), CachedInput: int64(c.CacheReadTokens), CacheWrite: int64(c.CacheWriteTokens),
		Output: int64(c.OutputTokens), Reasoning: int64(c.ReasoningTokens),
	}}
}

// chatUsage has the shape of OpenAI's chat API.
type chatUsage struct {
	Prompt        decode.Count `json:"prompt_tokens"`
	Completion    decode.Count `json:"completion_tokens"`
	PromptDetails struct {
		Cached  decode.Count `json:"cached_tokens"`
		Written decode.Count `json:"cache_creation_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning decode.Count `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

func (u *chatUsage) tokens() usage.Tokens {
	return usage.Tokens{
		Input: int64(u.Prompt), CachedInput: int64(u.PromptDetails.Cached), CacheWrite: int64(u.PromptDetails.Written),
		Output: int64(u.Completion), Reasoning: int64(u.CompletionDetails.Reasoning),
	}
}
