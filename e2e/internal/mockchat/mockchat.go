// Package mockchat is a mock of OpenAI's chat completions API, which writes down what it served.
package mockchat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Usage is what one response reported.
type Usage struct{ Input, Cached, Output, Reasoning int64 }

// Server answers a prompt with a call of a tool that reads a file, and the tool's result with a text.
// It refuses its second request once, and gives every two responses in a row the same counts.
type Server struct {
	URL string

	file     string
	mu       sync.Mutex
	received int
	served   []Usage
}

type request struct {
	Model    string
	Messages []struct{ Role string }
	Tools    []struct{ Function struct{ Name string } }
}

// Start serves on the loopback address until the test ends. file is the path that the tool is asked to read.
func Start(t testing.TB, file string) *Server {
	s := &Server{file: file}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", s.complete)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/v1"
	return s
}

// Served lists the usage of every response so far.
func (s *Server) Served() []Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.served)
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	var asked request
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil || len(asked.Messages) == 0 {
		http.Error(w, `{"error":{"message":"not a chat request"}}`, http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.received++
	if s.received == 2 {
		http.Error(w, `{"error":{"message":"overloaded"}}`, http.StatusServiceUnavailable)
		return
	}
	pair := int64(len(s.served)/2 + 1)
	u := Usage{Input: 5000 + 701*pair, Cached: 1024 * pair, Output: 200 + 13*pair, Reasoning: 7 * pair}
	s.served = append(s.served, u)

	w.Header().Set("Content-Type", "text/event-stream")
	send := func(fields string) {
		fmt.Fprintf(w, `data: {"id":"chatcmpl-%d","object":"chat.completion.chunk","created":1,"model":%q,%s}`+"\n\n", s.received, asked.Model, fields)
	}
	delta, reason := s.answer(&asked)
	send(fmt.Sprintf(`"choices":[{"index":0,"delta":%s}]`, delta))
	send(fmt.Sprintf(`"choices":[{"index":0,"delta":{},"finish_reason":%q}]`, reason))
	send(fmt.Sprintf(`"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens_details":{"reasoning_tokens":%d}}`,
		u.Input, u.Output, u.Input+u.Output, u.Cached, u.Reasoning))
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func (s *Server) answer(asked *request) (delta, finishReason string) {
	hasResult := asked.Messages[len(asked.Messages)-1].Role == "tool"
	for _, tool := range asked.Tools {
		if name := tool.Function.Name; !hasResult && (name == "read" || name == "view") {
			const call = `{"role":"assistant","tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":%q}}]}`
			return fmt.Sprintf(call, s.received, name, fmt.Sprintf(`{"path":%q}`, s.file)), "tool_calls"
		}
	}
	return `{"role":"assistant","content":"Done."}`, "stop"
}
