package claude

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// outcome is the part of a stream's record that only a result has.
type outcome struct {
	// total includes earlier results. since is the usage after the last result, and is nil in older releases.
	total, since             byModel
	main                     bill
	failed                   bool
	reason, answer, provider []byte
	took, firstText          time.Duration
}

type byModel map[string]usage.Tokens

// sums is what is needed to tell how much of the next result is new.
type sums struct {
	// Total is that of the last result.
	Total byModel `json:"total,omitzero"`
	// Seen sums the messages since then, whose output counts are only the opening ones.
	Seen     byModel `json:"seen,omitzero"`
	Messages int     `json:"messages,omitzero"`
	// Recent has the hashes of the newest messages' ids: each comes once for every block.
	Recent []uint64 `json:"recent,omitzero"`
}

const maxRecent = 64

func (o *outcome) readOutcome(s *jsonscan.Scanner, key []byte) {
	switch string(key) {
	case "modelUsage":
		o.total = o.readByModel(s)
	case "model_usage_since_last_result":
		o.since = o.readByModel(s)
	case "usage":
		o.main.read(s)
	case "is_error":
		o.failed = s.Bool()
	case "terminal_reason":
		o.reason = s.Text()
	case "result":
		o.answer = s.Text()
	case "duration_ms":
		o.took = decode.ScanDuration(s, time.Millisecond)
	case "ttft_ms":
		o.firstText = decode.ScanDuration(s, time.Millisecond)
	}
}

func (o *outcome) readByModel(s *jsonscan.Scanner) byModel {
	if s.Null() {
		return nil
	}
	sums := byModel{}
	for name := range s.Fields {
		var t usage.Tokens
		for key := range s.Fields {
			if string(key) == "provider" {
				o.provider = s.Text()
			} else {
				readCount(s, key, &t)
			}
		}
		model := label.Clean(modelName(name))
		sums[model] = sums[model].Add(normal(t))
	}
	return sums
}

// modelName drops the "[1m]" with which Claude Code asks for a long context. Logs do not have it.
func modelName(name []byte) []byte {
	name, _, _ = bytes.Cut(name, []byte("["))
	return name
}

func (b byModel) input() (sum int64) {
	for _, t := range b {
		sum += t.Input
	}
	return sum
}

func (s *sums) see(m *message) {
	id := usage.NewKey("", m.id, m.tokens.Input)
	if slices.Contains(s.Recent, id) {
		return
	}
	s.Recent = append(s.Recent[max(len(s.Recent)-maxRecent+1, 0):], id)
	if s.Seen == nil {
		s.Seen = byModel{}
	}
	model := label.Clean(m.model)
	s.Seen[model] = s.Seen[model].Add(m.tokens)
	s.Messages++
}

// growth is for releases that give only a total, which starts at zero in each process.
func (s *sums) growth(total byModel) byModel {
	grown := maps.Clone(total)
	for model, before := range s.Total {
		now := total[model]
		if before.Beyond(now) != (usage.Tokens{}) || now.UncachedInput() < before.UncachedInput() {
			return total
		}
		grown[model] = now.Beyond(before)
	}
	// A new process can outgrow the last. Then the messages explain its total, not just the growth.
	if total.input()-s.Seen.input() < s.Total.input()/2 {
		return total
	}
	return grown
}

func (p *streamParser) result(at time.Time) {
	r := &p.record
	aborted := bytes.HasPrefix(r.reason, []byte("aborted"))
	spent := r.since
	switch {
	case spent != nil:
	case r.total != nil:
		spent = p.Saved.growth(r.total)
	default:
		spent = byModel{p.Saved.Model: r.main.tokens}
	}
	for _, model := range slices.Sorted(maps.Keys(spent)) {
		tokens, seen := spent[model], p.Saved.Seen[model]
		if aborted && p.Saved.Messages == 1 && tokens.Input == seen.Input && r.main.tokens.Total() == 0 {
			// For a response that it cut off, Claude Code puts in a guess. The API sent only the opening count.
			tokens.Output = seen.Output
		}
		// Older releases do not split the total's cache writes by lifetime.
		tokens.CacheWriteLong = max(tokens.CacheWriteLong, seen.CacheWriteLong)
		if tokens.Total() == 0 {
			continue
		}
		request := usage.Request{Model: model, Provider: label.Clean(r.provider), Billing: p.Saved.Billing, Tokens: tokens.Clamp(), Aggregate: true}
		if model == p.Saved.Model {
			request.Tier = r.main.tier
		}
		p.Send(usage.NewKey("claude result "+model, r.uuid), usage.Event{Kind: usage.KindRequest, Time: at, Request: request})
	}
	p.endTurn(at, aborted)
	p.Saved.sums = sums{Total: r.total, Recent: p.Saved.Recent}
}

func (p *streamParser) endTurn(at time.Time, aborted bool) {
	r := &p.record
	turn := usage.Turn{Model: p.Saved.Model, Status: usage.Completed, Duration: r.took, FirstToken: r.firstText}
	switch {
	case aborted:
		turn.Status = usage.Interrupted
		p.Flush(false)
	case r.failed || bytes.HasPrefix(r.subkind, []byte("error")):
		turn.Status, turn.Error = usage.Failed, label.Code(r.subkind)
		if turn.Error == "success" {
			turn.Error = label.Code(r.reason)
		}
		p.Fail(string(r.answer))
	case len(r.answer) == 0 && r.main.tokens.Total() == 0:
		return // A local command, such as /compact.
	default:
		p.Flush(true)
	}
	p.Send(usage.NewKey("claude stream turn", r.uuid), usage.Event{Kind: usage.KindTurn, Time: at, Turn: turn})
}

// End implements parser.Ender. A process that is killed gives no result, so
// its messages stand in: they have the whole input, but little of the output.
func (p *streamParser) End(emit parser.Emit) {
	p.Stream.End(emit)
	if len(p.Saved.Seen) == 0 || len(p.Saved.Recent) == 0 {
		return
	}
	last := int64(p.Saved.Recent[len(p.Saved.Recent)-1])
	for _, model := range slices.Sorted(maps.Keys(p.Saved.Seen)) {
		if tokens := p.Saved.Seen[model].Clamp(); tokens.Total() > 0 {
			request := usage.Request{Model: model, Tokens: tokens, Aggregate: true}
			p.Send(usage.NewKey("claude unfinished", model, last), usage.Event{Kind: usage.KindRequest, Request: request})
		}
	}
	turn := usage.Turn{Model: p.Saved.Model, Status: usage.Interrupted}
	p.Send(usage.NewKey("claude unfinished turn", "", last), usage.Event{Kind: usage.KindTurn, Turn: turn})
	p.Saved.Seen, p.Saved.Messages = nil, 0
}
