package ledger

import (
	"encoding/json"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// publisher passes the new publications of one group after another to the counters.
type publisher struct {
	contents *contents
	caps     *count.Caps
	add      func(*count.Publication)
	// labelSet is the id of the metadata with the constant labels, or 0 if there are none.
	labelSet int64
}

func newPublisher(c *contents, caps *count.Caps, add func(*count.Publication)) *publisher {
	pub := &publisher{contents: c, caps: caps, add: add}
	if len(c.view.Labels) > 0 {
		text, _ := json.Marshal(c.view.Labels) // Strings cannot fail.
		pub.labelSet = int64(usage.NewKey("labels", text))
	}
	return pub
}

func (pub *publisher) stamp() group.Stamp {
	return group.Stamp{Sequence: pub.contents.state.Sequence, LabelSet: pub.labelSet}
}

// publish passes on a group's draft with its labels as they are shown. It returns the pieces to store, which have the labels as they were logged.
func (pub *publisher) publish(g *group.Group, draft []*piece.Piece) ([]*piece.Piece, error) {
	c := pub.contents
	// The labels are stored once, since they would be too long and too many for each piece.
	if c.serves && pub.labelSet != 0 && c.metadata[pub.labelSet] == nil {
		c.putMetadata(metadata{ID: pub.labelSet, Labels: c.view.Labels})
	}
	g.Unpublished = slices.DeleteFunc(slices.Clone(g.Unpublished), c.homes.isInView)
	var hasCapped bool
	err := c.reader.EachPublication(draft, func(p *count.Publication) {
		pub.show(p)
		hasCapped = hasCapped || p.Capped != 0
		if c.homes.isOwn(p.HomeID) {
			pub.caps.Mask(&p.Entry, p.Capped)
			pub.add(p)
		}
	})
	if err != nil || !hasCapped {
		return draft, err
	}
	return pub.withCaps(draft)
}

// show gives a publication its labels as they are shown, and decides which of them are capped. Asked again, it decides the same.
func (pub *publisher) show(p *count.Publication) {
	pub.contents.outgoing.apply(&p.Entry)
	if !p.Retracts {
		p.Capped = pub.caps.Decide(&p.Entry, pub.contents.view.MaxLabelValues)
	}
}

// withCaps writes a draft again, with the labels that are capped.
func (pub *publisher) withCaps(draft []*piece.Piece) ([]*piece.Piece, error) {
	builder := piece.NewBuilder()
	builder.Begin(piece.Published, draft[0].Header)
	err := pub.contents.reader.EachPublication(draft, func(p *count.Publication) {
		logged := p.Session
		pub.show(p)
		p.Session = logged
		builder.Publication(p)
	})
	return builder.Take(), err
}
