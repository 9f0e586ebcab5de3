package codex

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// switchState finds the model of a request that comes before its turn's context, which is a compaction.
type switchState struct {
	// Attributed marks a turn that a prompt caused; AwaitsContext holds until its turn_context.
	Attributed      bool   `json:"attributed,omitzero"`
	AwaitsContext   bool   `json:"awaits_context,omitzero"`
	AttributedModel string `json:"attributed_model,omitzero"`
	// Chosen is the model of the latest settings or context.
	Chosen string       `json:"chosen,omitzero"`
	Held   *heldRequest `json:"held,omitzero"`
}

// heldRequest is the compaction before a prompt's turn. If a change of model forced
// it, it ran on the old model, whatever its record says. Only the next lines tell.
type heldRequest struct {
	Key     uint64        `json:"key"`
	Scope   usage.Scope   `json:"scope"`
	Time    time.Time     `json:"time"`
	TurnID  string        `json:"turn_id"`
	Request usage.Request `json:"request"`
	Context usage.Context `json:"context,omitzero"`
	// Compacted is the time of the compacted record, and Hash the old model's comp_hash in it.
	Compacted time.Time `json:"compacted,omitzero"`
	Hash      string    `json:"hash,omitzero"`
}

// compactionCounter emits compactions, and the requests held until their model is known.
type compactionCounter struct {
	*thread
	rec *record
	out *emitter
}

// currentModel is the model of a request whose record names none.
func (c *compactionCounter) currentModel() string {
	switch {
	case c.AwaitsContext && c.Attributed:
		return firstOf(c.AttributedModel, c.Model, c.Chosen)
	case c.AwaitsContext && c.AttributedModel != "":
		// This release marks a prompt's turn, so the user asked for the compaction.
		return c.Chosen
	}
	return firstOf(c.Model, c.Chosen)
}

// heldCompacted reads the compacted record that follows a held request.
func (c *compactionCounter) heldCompacted() error {
	s := &c.rec.scan
	var previous []byte
	for key := range c.rec.payload {
		if string(key) == "resume_metadata" {
			previous = decode.Peek(s.Raw(), "previous_turn_settings")
		}
	}
	label.Set(&c.Held.Request.Model, []byte(decode.PeekText(previous, "model")))
	c.Held.Hash = label.Clean(decode.PeekText(previous, "comp_hash"))
	c.Held.Compacted = c.Latest
	return s.End()
}

// release emits the held request. It is given the comp_hash of the turn's context, if that has come.
// A model with the old one's hash forces no compaction, so then the context was full, and the new model ran it.
func (c *compactionCounter) release(hash []byte) {
	held := c.Held
	if held == nil {
		return
	}
	c.Held = nil
	if held.Hash != "" && held.Hash == string(hash) {
		held.Request.Model = c.Model
	}
	e := c.out.next(usage.KindRequest, held.Scope, held.Key)
	e.Time, e.TurnID = held.Time, held.TurnID
	e.Request = held.Request
	e.Context, e.RootTurnID = held.Context, ""
	e.Request.Fallback = held.Request.Model == ""
	c.out.emit(e)
	if !held.Compacted.IsZero() {
		c.compaction(held.Compacted, held.Request.Model)
	}
}

func (c *compactionCounter) compacted() error {
	c.compaction(c.Latest, c.currentModel())
	return nil
}

func (c *compactionCounter) compaction(at time.Time, model string) {
	// Codex's migration drops the records before a subagent's compaction. Without them the compaction has no stable key.
	unplaced := c.Session.Role != usage.RoleMain && c.Turn == 0 && len(c.RecentTotals) == 0
	if c.foreign() || unplaced {
		return
	}
	key := usage.NewKey("compaction", c.Session.ID, int64(c.Turn))
	if c.Turn == 0 {
		key = usage.NewKey("compaction", c.Session.ID+c.Part, c.PreviousTotal.Total())
	}
	e := c.out.next(usage.KindCompaction, usage.Numbered, key)
	e.Time = at
	e.Compaction = usage.Compaction{Model: model, Fallback: model == ""}
	c.out.emit(e)
}
