// Package transcript follows what a model's context is made of, for the parsers of session logs.
//
// A request's input is the previous input, the previous output, and what has arrived since. So usage
// measures each step exactly, and estimates only divide a step among its items. docs/limits.md has the rules.
package transcript

import (
	"slices"

	"github.com/codex-exporter/codex-exporter/usage"
)

// Item is one thing in a context, such as a prompt or a tool's result.
type Item struct {
	usage.Origin
	// Tokens is an estimate until a request has read the item.
	Tokens int64
	// Measured marks a new item whose Tokens come from usage.
	Measured bool
	// OpensTurn marks a prompt, to which a conversation can be rolled back.
	OpensTurn bool
	// Mark is a hash by which a later record can refer to the item, or 0.
	Mark uint32
}

// Tracker follows one conversation. Its exported fields are saved in cursors, and hold no content.
type Tracker struct {
	// Read is the input of the last request, the oldest first. New has what has come since.
	Read items `json:"read,omitzero"`
	New  items `json:"new,omitzero"`
	// Responding is set from a response's first item until its usage. Sent counts the New items that came before that item.
	Responding bool `json:"responding,omitzero"`
	Sent       int  `json:"sent,omitzero"`
	// Hidden is the instructions that the log does not show, such as tool definitions. The first request measures it.
	Hidden int64 `json:"hidden,omitzero"`
	Opened bool  `json:"opened,omitzero"`
	// Compacted is set from a compaction until the next request.
	Compacted bool `json:"compacted,omitzero"`
	// Orphan says that the conversation goes on from a log that is gone.
	Orphan bool `json:"orphan,omitzero"`
	// Steps compares the measured steps with their estimates.
	Steps Ratio `json:"steps,omitzero"`

	// Itemized keeps every item apart, without bound. Such a Tracker is never saved.
	Itemized bool `json:"-"`
	packer   packer
	scratch  items
}

// Ratio learns by how much estimates are off.
type Ratio struct {
	Measured  int64 `json:"m"`
	Estimated int64 `json:"e"`
}

// Learn takes a measurement. Old ones fade, which also keeps the sums small.
func (r *Ratio) Learn(measured, estimated int64) {
	r.Measured += measured
	r.Estimated += estimated
	if r.Estimated > 200_000 {
		r.Measured /= 2
		r.Estimated /= 2
	}
}

// Apply corrects an estimate. The first few tokens of evidence move it only a little.
func (r *Ratio) Apply(estimate int64) int64 {
	const prior = 100
	return int64(float64(estimate) * float64(max(r.Measured, 0)+prior) / float64(max(r.Estimated, 0)+prior))
}

// Add takes an item that the model has not read yet.
func (t *Tracker) Add(item Item) {
	if item.Tokens <= 0 {
		return
	}
	if item.OpensTurn {
		t.Responding = false // The response was interrupted, and will have no usage.
	}
	if n := len(t.New); n > 0 && !t.Itemized && (!t.Responding || t.Sent < n) && t.New[n-1].absorbs(item) {
		t.New[n-1].Tokens += item.Tokens
		return
	}
	t.New = append(t.New, item)
	if len(t.New) > mostItems && !t.Itemized {
		t.New = t.New.folded()
		t.Responding = false
	}
}

func (i *Item) absorbs(next Item) bool {
	return i.Origin == next.Origin && i.Measured == next.Measured && !next.isBoundary()
}

// Respond says that a response has begun. What comes from now on belongs to the next request, wherever the usage stands.
func (t *Tracker) Respond() {
	t.Responding = true
	t.Sent = len(t.New)
}

// Request divides the input of a request. searched says that the provider ran a web search within it.
// The caller then adds the response's output, as Measured items.
func (t *Tracker) Request(size usage.Tokens, searched bool) usage.Context {
	sent := len(t.New)
	if t.Responding {
		sent = min(max(t.Sent, 0), sent)
	}
	s := step{Tracker: t, size: size, items: append(t.scratch[:0], t.New[:sent]...)}
	t.New = slices.Delete(t.New, 0, sent)
	t.Responding, t.Sent = false, 0
	switch {
	case !t.Opened:
		s.open(searched)
	case t.Compacted:
		s.reopen()
	default:
		s.advance(searched)
	}
	t.Opened, t.Compacted = true, false
	context := t.packer.pack(t.Read, s.items, size)
	t.scratch = s.items
	t.Read = append(t.Read, s.items...)
	if !t.Itemized {
		t.Read = t.Read.merged(len(s.items))
	}
	return context
}

// Output takes a part of the last response. It comes before the results that were logged ahead of the usage.
func (t *Tracker) Output(parts ...Item) {
	t.New = slices.Insert(t.New, 0, items(parts).withoutEmpty()...)
}

// Compact replaces the context by a summary, which the caller adds next. Some of the old items can stay.
func (t *Tracker) Compact(kept []Item) {
	t.Read = append(items{{Origin: Base, Tokens: t.Hidden}}, kept...).withoutEmpty()
	t.New = nil
	t.Responding = false
	t.Compacted = true
}

// All returns the items that the next request would read.
func (t *Tracker) All() []Item { return slices.Concat(t.Read, t.New) }

// DropFrom removes the item at an index of All, and the later ones.
func (t *Tracker) DropFrom(index int) {
	t.New = t.New[:max(index-len(t.Read), 0)]
	t.Read = t.Read[:min(index, len(t.Read))]
	t.Responding = false
}

// RollBack removes the last turns.
func (t *Tracker) RollBack(turns int64) {
	for i, item := range slices.Backward(t.All()) {
		if item.OpensTurn && turns > 0 {
			turns--
			t.DropFrom(i)
		}
	}
}

// The origins that several parsers give.
var (
	Base      = usage.Origin{Source: usage.SourceInstructions, Name: usage.NameBase}
	Skills    = usage.Origin{Source: usage.SourceInstructions, Name: usage.NameSkills}
	Reminders = usage.Origin{Source: usage.SourceInstructions, Name: usage.NameOther}
)

// Of returns the origin of a source that has no names.
func Of(source usage.Source) usage.Origin { return usage.Origin{Source: source} }
