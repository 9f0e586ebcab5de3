package codex

import (
	"math"
	"slices"

	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

// HistoryEnd is the place in another thread from which a thread goes on.
type HistoryEnd struct {
	Thread string `json:"thread"`
	// Ordinal is that of the first record that is left out.
	Ordinal int64 `json:"ordinal"`
	// Call, if set, is the key of a call. The history ends with the usage of the response that made it.
	Call uint64 `json:"call,omitzero"`
}

// History returns a parser that has read another thread up to an end, by ReadUntil. It is nil if the records are gone.
type History func(HistoryEnd) *Parser

// ReadUntil reads a line for its context alone, and reports whether the end is reached.
func (p *Parser) ReadUntil(end HistoryEnd, line []byte) (reached bool) {
	ordinal := Ordinal(line)
	if ordinal < end.Ordinal {
		_ = p.Parse(line, func(*usage.Event) {}) // The log's own read reports what it skips.
	}
	isEnd := func(call openCall) bool { return call.Key == end.Call }
	return ordinal >= end.Ordinal-1 || !p.Context.Responding && slices.ContainsFunc(p.Context.Calls, isEnd)
}

// Outdated reports whether a history that was missing has appeared, as it can while a home is being copied.
func (p *Parser) Outdated() bool {
	missing, history := p.Context.Missing, p.contexts.history
	return missing.Thread != "" && history != nil && history(missing) != nil
}

// takeUp replaces the context by another thread's, and reports whether that could be read.
func (c *contextReader) takeUp(end HistoryEnd) bool {
	if c.history == nil {
		return false
	}
	parent := c.history(end)
	if parent == nil {
		c.Context.Missing = end
		return false
	}
	c.Context = parent.Context
	return true
}

// inherit takes up the context from which a fork or a reverted thread goes on, whose file has no copy of it.
func (c *contextReader) inherit(base historyBase) {
	if !c.takeUp(HistoryEnd{Thread: base.thread, Ordinal: base.end}) {
		c.Context.Orphan = true
	}
}

// copiedCallMark marks the place of a copied call among the items.
const copiedCallMark = 1

// noteCopiedCall remembers the last call in a copy. If no usage follows, the copy has none.
func (c *contextReader) noteCopiedCall(id []byte) {
	if c.InCopy && !c.Context.Opened {
		c.Context.CopiedCall = callKey(id)
		c.Context.Add(transcript.Item{Origin: transcript.Of(usage.SourceReply), Tokens: 1, Mark: copiedCallMark})
	}
}

// measureCopy is for a subagent that has a copy of its parent's items, up to the call that
// started it, but not of their usage. The parent's own file has the measured sizes.
func (c *contextReader) measureCopy() {
	end := HistoryEnd{Thread: c.CopiedFrom, Ordinal: math.MaxInt64, Call: c.Context.CopiedCall}
	c.Context.CopiedCall = 0
	var own []transcript.Item
	for _, item := range c.Context.New {
		if item.Mark == copiedCallMark {
			own = nil
		} else if item.Source != usage.SourceReply {
			own = append(own, item)
		}
	}
	if c.takeUp(end) {
		c.Context.Calls = nil
		for _, item := range own {
			c.Context.Add(item)
		}
	}
}
