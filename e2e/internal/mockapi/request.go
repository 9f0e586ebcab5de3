package mockapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
)

// Request is one call of POST /v1/responses.
type Request struct {
	Header http.Header `json:"-"`
	Body   []byte      `json:"-"`

	Model        string      `json:"model"`
	Instructions string      `json:"instructions"`
	ServiceTier  string      `json:"service_tier"`
	Input        []InputItem `json:"input"`
	Tools        []Tool      `json:"tools"`
	Reasoning    struct {
		Effort string `json:"effort"`
	} `json:"reasoning"`
	Text struct {
		Format json.RawMessage `json:"format"`
	} `json:"text"`
}

// InputItem is one item of the conversation that a request sends.
type InputItem struct {
	Type    string          `json:"type"`
	Role    string          `json:"role"`
	Name    string          `json:"name"`
	CallID  string          `json:"call_id"`
	Content json.RawMessage `json:"content"`
	Output  json.RawMessage `json:"output"`
	Tools   []Tool          `json:"tools"`
}

// Tool is a tool on offer, or a namespace of them.
type Tool struct {
	Type       string          `json:"type"`
	Name       string          `json:"name"`
	Parameters json.RawMessage `json:"parameters"`
	Tools      []Tool          `json:"tools"`
}

// Kind says why Codex made a request.
type Kind string

const (
	KindTurn       Kind = "turn"
	KindCompaction Kind = "compaction"
)

// Thread returns the id of the thread that made the request.
func (r *Request) Thread() string {
	return cmp.Or(r.Header.Get("Thread-Id"), r.Header.Get("Session-Id"))
}

// Kind tells a request for a summary from a step of a turn.
func (r *Request) Kind() Kind {
	if n := len(r.Input); n > 0 {
		if last := r.Input[n-1]; last.Type == "compaction_trigger" || bytes.Contains(last.Content, []byte("CONTEXT CHECKPOINT")) {
			return KindCompaction
		}
	}
	return KindTurn
}

// AsksForJSON is true of the request by which the terminal UI names a thread.
func (r *Request) AsksForJSON() bool { return len(r.Text.Format) > 0 }

// Offered looks a tool up by name, and returns its namespace if it has one.
func (r *Request) Offered(name string) (tool Tool, namespace string, ok bool) {
	tools := slices.Clone(r.Tools)
	for _, item := range r.Input {
		tools = append(tools, item.Tools...)
	}
	for _, outer := range tools {
		if outer.Tools == nil && cmp.Or(outer.Name, outer.Type) == name {
			return outer, "", true
		}
		for _, inner := range outer.Tools {
			if inner.Name == name {
				return inner, outer.Name, true
			}
		}
	}
	return Tool{}, "", false
}
