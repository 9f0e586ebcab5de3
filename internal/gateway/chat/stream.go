package chat

import (
	"github.com/codex-exporter/codex-exporter/internal/gateway/api"
	"github.com/codex-exporter/codex-exporter/internal/gateway/apierror"
	"github.com/codex-exporter/codex-exporter/internal/gateway/exchange"
)

const chunkObject = "chat.completion.chunk"

type chunkChoice struct {
	Index        int              `json:"index"`
	Delta        delta            `json:"delta"`
	Logprobs     *struct{}        `json:"logprobs"`
	FinishReason *exchange.Finish `json:"finish_reason"`
}

type delta struct {
	Role      string     `json:"role,omitempty"`
	Content   *string    `json:"content,omitempty"`
	ToolCalls []toolCall `json:"tool_calls,omitempty"`
}

type streamer struct {
	format
	head   api.Head
	events *api.Events

	sentRole bool
	// separator goes before the next text, once an earlier message has ended.
	separator string
	calls     int
}

func (f format) Stream(head api.Head, events *api.Events) api.Streamer {
	return &streamer{format: f, head: head, events: events}
}

func (s *streamer) Text(_, piece string) {
	s.send(chunkChoice{Delta: delta{Content: new(s.separator + piece)}})
	s.separator = ""
}

// Summary drops the piece: this schema has no place for reasoning.
func (s *streamer) Summary(string, int, string) {}

func (s *streamer) Done(item exchange.Item) {
	if item.Type == exchange.Call {
		s.send(chunkChoice{Delta: delta{ToolCalls: []toolCall{newToolCall(s.calls, item)}}})
		s.calls++
	} else if item.Text() != "" {
		s.separator = betweenMessages
	}
}

func (s *streamer) Finish(result exchange.Result) {
	s.send(chunkChoice{FinishReason: &result.Finish})
	if s.includeUsage {
		s.events.Send("", newCompletion(chunkObject, s.head, newTokens(result.Usage), []chunkChoice{}))
	}
	s.events.SendText("[DONE]")
}

// Fail sends no [DONE], so a client that skips the error still sees a broken stream.
func (s *streamer) Fail(err *apierror.Error) { s.events.Send("", apierror.Body{Error: err}) }

func (s *streamer) send(choice chunkChoice) {
	if !s.sentRole {
		s.sentRole = true
		s.send(chunkChoice{Delta: delta{Role: exchange.Assistant, Content: new("")}})
	}
	s.events.Send("", newCompletion(chunkObject, s.head, nil, []chunkChoice{choice}))
}
