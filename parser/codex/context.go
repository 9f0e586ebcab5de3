package codex

import (
	"bytes"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

// contextState follows what the thread's context is made of.
type contextState struct {
	transcript.Tracker
	Response responseItems `json:"response,omitzero"`
	// Last is the size of the last request, which Codex can report twice.
	Last [2]int64 `json:"last,omitzero"`
	// Summarised is the output of a request that logged no item. A remote compaction does that.
	Summarised int64 `json:"summarised,omitzero"`
	// Missing is a history that could not be read.
	Missing HistoryEnd `json:"missing,omitzero"`
	// CopiedCall is the key of the last call in a copy that has had no usage.
	CopiedCall uint64 `json:"copied_call,omitzero"`
	// Calls wait for their results. Running are the commands that can be polled, by the hash of their ids.
	Calls   []openCall `json:"calls,omitzero"`
	Running []openCall `json:"running,omitzero"`
}

// responseItems is what the response that has no usage yet has logged.
type responseItems struct {
	// Reply estimates the tokens of its messages and calls.
	Reply    int64 `json:"reply,omitzero"`
	Reasoned bool  `json:"reasoned,omitzero"`
	Searched bool  `json:"searched,omitzero"`
	// Answered is set by a result. Any item of the model after that is another response's.
	Answered bool `json:"answered,omitzero"`
}

// contextReader tells the Tracker of the records that the model reads. It reads a record as far as that
// is sound and reports no error, since the counting rules do that. So a long record's head is enough.
type contextReader struct {
	*thread
	rec     *record
	options transcript.Options
	history History
	// inHistory is set while an item of a replacement history is read.
	inHistory bool
	// text and inner are room for unescaped text.
	text, inner []byte
}

func (c *contextReader) handles(h *head) bool {
	return string(h.kind) == "response_item" || string(h.kind) == "compacted" || string(h.subkind) == "thread_rolled_back"
}

// read takes a record that it handles.
func (c *contextReader) read(h *head) {
	c.Context.Itemized = c.options.Itemize
	switch {
	case string(h.kind) == "compacted":
		c.compacted()
	case string(h.kind) == "event_msg":
		c.rollBack()
	default:
		c.item(h.subkind)
	}
}

// fields ranges over the keys of an item: the record's own, or the next one in a replacement history.
func (c *contextReader) fields(yield func(key []byte) bool) {
	if c.inHistory {
		c.rec.scan.IfObject(yield)
	} else {
		c.rec.payload(yield)
	}
}

func (c *contextReader) item(kind []byte) {
	switch string(kind) {
	case "message":
		c.message()
	case "reasoning":
		c.respond(0)
		c.Context.Response.Reasoned = true
	case "web_search_call":
		c.respond(1)
		c.Context.Response.Searched = true
	case "function_call_output", "custom_tool_call_output":
		c.result()
	case "agent_message":
		c.agentMessage()
	case "additional_tools", "tool_search_output":
		for key := range c.fields {
			if string(key) == "tools" {
				c.add(transcript.Base, rawValue(&c.rec.scan))
			}
		}
	default:
		if bytes.HasSuffix(kind, []byte("_call")) {
			c.call(kind)
		}
	}
}

// rawValue returns the next value as JSON, or as much of it as the record's head has.
func rawValue(s *jsonscan.Scanner) []byte {
	rest := s.Rest()
	if raw := s.Raw(); raw != nil {
		return raw
	}
	return rest
}

func (c *contextReader) add(origin usage.Origin, text []byte) {
	c.Context.Add(transcript.Item{Origin: origin, Tokens: transcript.Estimate(text)})
}

// respond takes an item of the model.
func (c *contextReader) respond(reply int64) {
	x := &c.Context
	if x.CopiedCall != 0 && !c.InCopy {
		c.measureCopy()
	}
	if !x.Responding || x.Response.Answered {
		// Releases before 0.77 log a response after its usage, which has then accounted for it.
		if olderThan(c.Session.Version, 77) {
			return
		}
		c.abandonResponse()
		x.Respond()
	}
	x.Response.Reply += reply
}

// abandonResponse keeps the reply of a response that got no usage, as after an interrupt.
func (c *contextReader) abandonResponse() {
	x := &c.Context
	x.Responding = false
	x.Add(transcript.Item{Origin: transcript.Of(usage.SourceReply), Tokens: x.Response.Reply})
	x.Response = responseItems{}
}

// request divides the input of a request, be it the thread's own or a copy of its parent's.
func (c *contextReader) request(size usage.Tokens) usage.Context {
	x := &c.Context
	size = size.Clamp()
	reported := [2]int64{size.Input, size.Output}
	if size.Input == 0 || (&usage.Request{Tokens: size}).Implausible() || reported == x.Last && c.InCopy {
		return ""
	}
	logged := x.Response
	x.Last, x.Response = reported, responseItems{}
	x.CopiedCall = 0
	context := x.Request(size, logged.Searched)
	reasoning := transcript.Item{Origin: transcript.Of(usage.SourceReasoning), Tokens: size.Reasoning, Measured: true}
	reply := transcript.Item{Origin: transcript.Of(usage.SourceReply), Tokens: size.Output - size.Reasoning, Measured: true}
	// A subagent can inherit its parent's messages alone, although the parent's counts are copied too.
	if c.InCopy && c.Session.Role != usage.RoleMain {
		if !logged.Reasoned {
			reasoning.Source = usage.SourceUnknown
		}
		if logged.Reply == 0 {
			reply.Source = usage.SourceUnknown
		}
	}
	x.Output(reasoning, reply)
	x.Summarised = 0
	if logged == (responseItems{}) && !olderThan(c.Session.Version, 77) {
		x.Summarised = reply.Tokens
	}
	return context
}

func (c *contextReader) rollBack() {
	for key := range c.rec.payload {
		if string(key) == "num_turns" {
			c.abandonResponse()
			c.Context.RollBack(optionalCount(&c.rec.scan))
		}
	}
}

// compacted rebuilds the context from the history that replaces it.
func (c *contextReader) compacted() {
	x, s := &c.Context, &c.rec.scan
	prompts := slices.DeleteFunc(x.All(), func(i transcript.Item) bool { return i.Source != usage.SourcePrompt })
	x.Compact(nil)
	x.Response = responseItems{}
	var message []byte
	for key := range c.rec.payload {
		switch {
		case string(key) == "message":
			message = rawValue(s)
		case string(key) == "replacement_history" && s.Peek() == '[':
			for range s.Items {
				c.replacement(message)
			}
		}
	}
	kept := x.New
	x.Compact(keptPrompts(prompts, kept))
	for _, item := range kept {
		if item.Source != usage.SourcePrompt {
			x.Add(item)
		}
	}
	summary := transcript.Item{Origin: transcript.Of(usage.SourceSummary), Tokens: transcript.Opaque}
	if len(message) > len(`""`) {
		summary.Tokens = transcript.Estimate(message)
	} else if x.Summarised > 0 {
		summary.Tokens, summary.Measured = x.Summarised, true
	}
	x.Add(summary)
}

// replacement reads one item of a replacement history. The summary is added apart.
func (c *contextReader) replacement(summary []byte) {
	s := &c.rec.scan
	kind := decode.PeekText(s.Rest(), "type")
	if kind != "message" && kind != "additional_tools" {
		return
	}
	if len(summary) > len(`""`) && kind == "message" {
		item := *s
		if bytes.Contains(item.Raw(), summary) {
			return
		}
	}
	c.inHistory = true
	c.item([]byte(kind))
	c.inHistory = false
}

// keptPrompts returns the prompts that outlive a compaction. They keep their measured sizes, unless Codex has left many out.
func keptPrompts(before, replacement []transcript.Item) []transcript.Item {
	var measured, estimated int64
	var kept []transcript.Item
	for _, item := range before {
		measured += item.Tokens
	}
	for _, item := range replacement {
		if item.Source == usage.SourcePrompt {
			estimated += item.Tokens
			kept = append(kept, item)
		}
	}
	if measured <= 2*estimated {
		return before
	}
	return kept
}
