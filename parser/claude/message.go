package claude

import (
	"bytes"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/usage"
)

// message is a message of the Anthropic API, which logs and streams both hold.
// Its slices point into the record, and are used again for the next one.
type message struct {
	id, model, stopReason []byte
	bill
	calls   []call
	results []result
	blocks  []block
	// speaks is set by any content but thinking and tool traffic.
	speaks, interrupts bool
	// texts is filled only if keepText is set.
	texts    []usage.Content
	keepText bool
}

// bill is a usage object.
type bill struct {
	tokens usage.Tokens
	tier   string
	advice []advice
	// passes are the model's own iterations, of which tokens is the sum.
	passes   []usage.Tokens
	searches int64
	region   []byte
}

// mostSearches keeps a damaged count from making an absurd fee.
const mostSearches = 10_000

// advice is a call of an advisor model, which the message's own counts leave out.
type advice struct {
	model  []byte
	tokens usage.Tokens
}

type call struct{ id, name []byte }

type result struct {
	id     []byte
	status usage.Status
}

func (m *message) reset() {
	*m = message{
		bill:  bill{advice: m.advice[:0], passes: m.passes[:0]},
		calls: m.calls[:0], results: m.results[:0], blocks: m.blocks[:0], texts: m.texts[:0], keepText: m.keepText,
	}
}

// isLocal reports whether Claude Code made the message up, without a request.
func (m *message) isLocal() bool { return string(m.model) == "<synthetic>" }

func (m *message) read(s *jsonscan.Scanner) {
	for key := range s.IfObject {
		switch string(key) {
		case "id":
			m.id = s.Text()
		case "model":
			m.model = s.Text()
		case "stop_reason":
			m.stopReason = s.Text()
		case "usage":
			m.bill.read(s)
		case "content":
			if s.Peek() != '[' {
				m.speaks, m.interrupts = true, s.StartsWith(interruption)
				m.blocks = append(m.blocks, block{body: s.Raw()})
				continue
			}
			for range s.Items {
				m.readBlock(s)
			}
		}
	}
}

// Claude Code has no field for these outcomes, only its own fixed words.
const (
	interruption = `"[Request interrupted by user`
	rejection    = `"The user doesn't want to proceed with this tool use`
)

func (m *message) readBlock(s *jsonscan.Scanner) {
	var kind, id, name, body []byte
	var failed, rejected bool
	for key := range s.IfObject {
		switch string(key) {
		case "type":
			kind = s.Text()
		case "id", "tool_use_id":
			id = s.Text()
		case "name":
			name = s.Text()
		case "is_error":
			failed = s.Bool()
		case "content":
			rejected = s.StartsWith(rejection)
			body = s.Raw()
		case "input":
			body = s.Raw()
		case "text":
			m.interrupts = m.interrupts || s.StartsWith(interruption)
			m.keep(s, decode.Message)
			if !m.keepText {
				body = s.Raw()
			}
		case "thinking":
			m.keep(s, decode.Reasoning)
		}
	}
	m.blocks = append(m.blocks, block{kind, id, name, body})
	switch {
	case string(kind) == "tool_use", string(kind) == "server_tool_use":
		m.calls = append(m.calls, call{id, name})
	case !bytes.HasSuffix(kind, []byte("tool_result")):
		m.speaks = m.speaks || !bytes.HasSuffix(kind, []byte("thinking"))
	case failed && rejected:
		m.results = append(m.results, result{id, usage.Declined})
	case failed:
		m.results = append(m.results, result{id, usage.Failed})
	default:
		m.results = append(m.results, result{id, usage.Completed})
	}
}

func (m *message) keep(s *jsonscan.Scanner, kind string) {
	if !m.keepText {
		return
	}
	if text := s.Text(); len(text) > 0 {
		m.texts = append(m.texts, usage.Content{Type: kind, Text: string(text)})
	}
}

func (b *bill) read(s *jsonscan.Scanner) {
	var t usage.Tokens
	for key := range s.Fields {
		switch string(key) {
		case "speed":
			// The price table calls fast mode "priority".
			if string(s.Text()) == "fast" {
				b.tier = "priority"
			}
		case "service_tier":
			if tier := s.Text(); b.tier == "" && len(tier) > 0 {
				b.tier = "standard"
			}
		case "inference_geo":
			b.region = s.Text()
		case "server_tool_use":
			for key := range s.IfObject {
				if string(key) == "web_search_requests" {
					b.searches = min(s.Count(), mostSearches)
				}
			}
		case "iterations":
			if s.Peek() == '[' {
				for range s.Items {
					b.readIteration(s)
				}
			}
		default:
			readCount(s, key, &t)
		}
	}
	b.tokens = normal(t)
}

func (b *bill) readIteration(s *jsonscan.Scanner) {
	var kind []byte
	var a advice
	for key := range s.IfObject {
		switch string(key) {
		case "type":
			kind = s.Text()
		case "model":
			a.model = s.Text()
		default:
			readCount(s, key, &a.tokens)
		}
	}
	a.tokens = normal(a.tokens)
	switch string(kind) {
	case "advisor_message":
		b.advice = append(b.advice, a)
	case "message":
		b.passes = append(b.passes, a.tokens)
	}
}

// split takes the later passes out of the sum, since the price of a long context goes by the size of one.
func (b *bill) split() (first usage.Tokens, later []usage.Tokens) {
	if len(b.passes) < 2 {
		return b.tokens, nil
	}
	var sum usage.Tokens
	for _, pass := range b.passes[1:] {
		sum = sum.Add(pass)
	}
	if sum.Input+b.passes[0].Input != b.tokens.Input || sum.Beyond(b.tokens) != (usage.Tokens{}) {
		return b.tokens, nil
	}
	return b.tokens.Beyond(sum).Clamp(), b.passes[1:]
}

// readCount knows the API's names, and those of Claude Code's totals for each model.
func readCount(s *jsonscan.Scanner, key []byte, t *usage.Tokens) {
	switch string(key) {
	case "input_tokens", "inputTokens":
		t.Input = s.Count()
	case "cache_read_input_tokens", "cacheReadInputTokens":
		t.CachedInput = s.Count()
	case "cache_creation_input_tokens", "cacheCreationInputTokens":
		t.CacheWrite = s.Count()
	case "ephemeral_1h_input_tokens", "cacheCreationEphemeral1hInputTokens":
		t.CacheWriteLong = s.Count()
	case "output_tokens", "outputTokens":
		t.Output = s.Count()
	case "thinking_tokens", "thinkingTokens":
		t.Reasoning = s.Count()
	case "cache_creation", "output_tokens_details":
		for key := range s.IfObject {
			readCount(s, key, t)
		}
	}
}

// normal adds the cache counts to the input, of which Anthropic leaves them out.
func normal(t usage.Tokens) usage.Tokens {
	t.Input += t.CachedInput + t.CacheWrite
	return t.Clamp()
}
