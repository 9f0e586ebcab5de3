package mirror

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// appendAt is how many bytes a Copier holds back.
const appendAt = 128 << 10

// Copier appends to a File what the totals need of some pieces. It is for one goroutine.
type Copier struct {
	file    *File
	builder *piece.Builder
	// source is the header of the piece that is being copied, without what differs among the pieces of one log.
	source piece.Header
	short  usage.Event
	rows   []byte
}

// NewCopier returns a Copier, which must be flushed.
func NewCopier(f *File) *Copier { return &Copier{file: f, builder: piece.NewBuilder()} }

// Begin comes before the facts of a piece. Withdrawn keys are copied whole, or a repair would bring back what was corrected.
func (c *Copier) Begin(p *piece.Piece) {
	if p.Type == piece.Withdrawn {
		c.rows = append(c.rows, p.Row...)
		return
	}
	h := piece.Header{Group: p.Group, Home: p.Home, Log: p.Log, Revision: p.Revision, Since: p.Since, Streamed: p.Streamed, Mirrored: true}
	if h != c.source {
		c.source = h
		h.Index = p.Index
		c.builder.Begin(piece.Facts, h)
	}
	c.collect()
	if len(c.rows) >= appendAt {
		c.write()
	}
}

// See takes a fact of that piece.
func (c *Copier) See(fact *usage.Event) {
	switch fact.Kind {
	case usage.KindRequest:
		// These two are in no total, and would make the mirror a third larger.
		c.short = *fact
		c.short.TurnID = ""
		c.short.Request.ContextUsed = 0
		c.builder.Fact(&c.short, fact.Key)
	case usage.KindFinalCount, usage.KindRun, usage.KindCompaction: // They bear on requests, and are rare.
		c.builder.Fact(fact, fact.Key)
	default:
	}
}

// Flush appends all that was held back.
func (c *Copier) Flush() {
	c.builder.Close()
	c.collect()
	c.write()
}

func (c *Copier) collect() {
	for _, p := range c.builder.Pieces {
		c.rows = append(c.rows, p.Row...)
	}
	c.builder.Pieces = nil
}

func (c *Copier) write() {
	if len(c.rows) > 0 {
		c.file.append(c.rows)
		c.rows = c.rows[:0]
	}
}
