package codex

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
)

// Rewind says that the file was rewritten or truncated, and that the next
// record is its first. If that is no longer the session_meta, the parser goes
// on with what it knows of the thread.
func (p *Parser) Rewind() { p.Rewound = true }

func (p *Parser) startOver(h *head, record []byte) {
	if !p.HasMeta || p.isOpening(h, record) {
		p.thread, p.forks.inherited = newThread(p.name), nil
		return
	}
	p.Rewound, p.Beheaded = false, true
}

// isOpening tells a file's first session_meta from an ancestor's or a repeated one.
func (p *Parser) isOpening(h *head, record []byte) bool {
	if string(h.kind) != "session_meta" {
		return false
	}
	p.rec.text = record
	id := p.rec.payloadField("id")
	if string(id) != p.Session.ID {
		return p.CopiedFrom == "" || label.FirstUUID(p.name) != p.Session.ID && string(id) != p.CopiedFrom
	}
	written, _ := timeOf(h.stamp, p.Latest)
	return !written.After(p.Began) || written.After(p.Latest)
}

// wasRead reports whether a record was read before its file lost its header. Only the
// time can tell: the records that would show it to be a copy or a repeat are gone.
func (p *Parser) wasRead(written time.Time) bool {
	// A copy can keep the times of the parent's records.
	return written.Before(p.Latest) && (!written.Before(p.Began) || p.CopiedFrom != "")
}
