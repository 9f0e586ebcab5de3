package chat

import (
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/gateway/api"
	"github.com/codex-exporter/codex-exporter/internal/gateway/exchange"
	"github.com/codex-exporter/codex-exporter/usage"
)

// betweenMessages joins the several messages of one answer, as a choice has only one.
const betweenMessages = "\n\n"

type format struct{ includeUsage bool }

// completion is a whole answer, or a chunk of one, depending on its choices.
type completion[Choice any] struct {
	ID             string   `json:"id"`
	Object         string   `json:"object"`
	Created        int64    `json:"created"`
	Model          string   `json:"model"`
	Choices        []Choice `json:"choices"`
	Usage          *tokens  `json:"usage,omitempty"`
	ConversationID string   `json:"conversation_id,omitempty"`
}

func newCompletion[Choice any](object string, head api.Head, used *tokens, choices []Choice) completion[Choice] {
	return completion[Choice]{head.ID, object, head.Created.Unix(), head.Model, choices, used, head.ConversationID}
}

type choice struct {
	Index        int             `json:"index"`
	Message      answer          `json:"message"`
	Logprobs     *struct{}       `json:"logprobs"`
	FinishReason exchange.Finish `json:"finish_reason"`
}

type answer struct {
	Role      string     `json:"role"`
	Content   *string    `json:"content"`
	Refusal   *string    `json:"refusal"`
	ToolCalls []toolCall `json:"tool_calls,omitempty"`
}

type toolCall struct {
	Index    int          `json:"index"`
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function functionCall `json:"function"`
}

type functionCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func newToolCall(index int, item exchange.Item) toolCall {
	return toolCall{index, item.CallID, "function", functionCall{item.Name, item.Arguments}}
}

type tokens struct {
	Prompt        int64 `json:"prompt_tokens"`
	Completion    int64 `json:"completion_tokens"`
	Total         int64 `json:"total_tokens"`
	PromptDetails struct {
		Cached     int64 `json:"cached_tokens"`
		CacheWrite int64 `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int64 `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

func newTokens(used usage.Tokens) *tokens {
	t := &tokens{Prompt: used.Input, Completion: used.Output, Total: used.Total()}
	t.PromptDetails.Cached, t.PromptDetails.CacheWrite = used.CachedInput, used.CacheWrite
	t.CompletionDetails.Reasoning = used.Reasoning
	return t
}

func (format) Body(head api.Head, result exchange.Result) any {
	message := answer{Role: exchange.Assistant}
	var texts []string
	for _, item := range result.Items {
		if item.Type == exchange.Call {
			message.ToolCalls = append(message.ToolCalls, newToolCall(len(message.ToolCalls), item))
		} else if text := item.Text(); text != "" {
			texts = append(texts, text)
		}
	}
	if texts != nil || message.ToolCalls == nil {
		message.Content = new(strings.Join(texts, betweenMessages))
	}
	return newCompletion("chat.completion", head, newTokens(result.Usage), []choice{{Message: message, FinishReason: result.Finish}})
}
