package codex

import (
	"encoding/json"

	"github.com/codex-exporter/codex-exporter/internal/gateway/exchange"
	"github.com/codex-exporter/codex-exporter/usage"
)

// The messages from Codex that more than one part of the package reads.
const (
	methodToolCall     = "item/tool/call"
	methodResponseDone = "rawResponse/completed"
	methodUsage        = "thread/tokenUsage/updated"
	methodTurnDone     = "turn/completed"
)

// paramsOf reads what it can: a field of an unexpected type stays empty.
func paramsOf[Params any](m message) (params Params) {
	_ = json.Unmarshal(m.Params, &params)
	return params
}

type threadRef struct {
	ThreadID string `json:"threadId"`
}

type turnRef struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId"`
}

type initializeParams struct {
	ClientInfo struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"clientInfo"`
	Capabilities struct {
		ExperimentalAPI bool `json:"experimentalApi"`
	} `json:"capabilities"`
}

type threadParams struct {
	Model             string        `json:"model"`
	Cwd               string        `json:"cwd"`
	Ephemeral         bool          `json:"ephemeral"`
	RawEvents         bool          `json:"experimentalRawEvents"`
	Sandbox           string        `json:"sandbox"`
	ApprovalPolicy    string        `json:"approvalPolicy"`
	ApprovalsReviewer string        `json:"approvalsReviewer"`
	DynamicTools      []dynamicTool `json:"dynamicTools,omitempty"`
	// Environments is empty to leave the thread no machine to act on, and nil for this one.
	Environments          []struct{} `json:"environments,omitzero"`
	BaseInstructions      *string    `json:"baseInstructions,omitempty"`
	DeveloperInstructions *string    `json:"developerInstructions,omitempty"`
	// Config overrides keys of config.toml, whose values are of many types.
	Config map[string]any `json:"config"`
}

type dynamicTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

type injectParams struct {
	ThreadID string          `json:"threadId"`
	Items    []exchange.Item `json:"items"`
}

type turnParams struct {
	ThreadID string `json:"threadId"`
	// Input stays empty. Codex would look in it for the names of skills, and load their files.
	Input        [0]struct{}     `json:"input"`
	Effort       string          `json:"effort,omitempty"`
	Summary      string          `json:"summary,omitempty"`
	ServiceTier  string          `json:"serviceTier,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

// turnInfo is the result of turn/start, and the parameters of turn/completed.
type turnInfo struct {
	Turn struct {
		ID     string
		Status string
		Error  turnError
	}
}

type counts struct {
	Input       int64 `json:"inputTokens"`
	CachedInput int64 `json:"cachedInputTokens"`
	CacheWrite  int64 `json:"cacheWriteInputTokens"`
	Output      int64 `json:"outputTokens"`
	Reasoning   int64 `json:"reasoningOutputTokens"`
	Total       int64 `json:"totalTokens"`
}

func countsOf(t usage.Tokens) counts {
	return counts{t.Input, t.CachedInput, t.CacheWrite, t.Output, t.Reasoning, t.Total()}
}

func (c counts) tokens() usage.Tokens {
	return usage.Tokens{Input: c.Input, CachedInput: c.CachedInput, CacheWrite: c.CacheWrite, Output: c.Output, Reasoning: c.Reasoning}
}

type usageUpdate struct {
	turnRef
	TokenUsage struct {
		Total counts `json:"total"`
		Last  counts `json:"last"`
	} `json:"tokenUsage"`
}

type responseDone struct {
	turnRef
	Usage counts
}
