package ledger

import (
	"encoding/json"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// publisher turns the changes of one group after another into publications.
type publisher struct {
	contents *contents
	caps     *count.Caps
	add      func(*count.Publication)
	builder  *piece.Builder
	// labelSet is the id of the metadata with the constant labels, or 0 if there are none.
	labelSet int64
}

func newPublisher(c *contents, caps *count.Caps, add func(*count.Publication)) *publisher {
	pub := &publisher{contents: c, caps: caps, add: add, builder: piece.NewBuilder()}
	if len(c.view.Labels) > 0 {
		text, _ := json.Marshal(c.view.Labels) // Strings cannot fail.
		pub.labelSet = int64(usage.NewKey("labels", text))
	}
	return pub
}

// publish returns the pieces with a group's new publications. If sums is set, the group's facts are added to it.
func (pub *publisher) publish(g *group.Group, pieces []*piece.Piece, sums *group.Sums) ([]*piece.Piece, error) {
	c := pub.contents
	published, err := c.reader.PublishedTotals(pieces)
	if err != nil {
		return nil, err
	}
	// The labels are stored once, since they would be too long and too many for each piece.
	if c.serves && pub.labelSet != 0 && c.metadata[pub.labelSet] == nil {
		c.putMetadata(metadata{ID: pub.labelSet, Labels: c.view.Labels})
	}
	header := piece.Header{Group: g.Key}
	for _, p := range pieces {
		if p.Type == piece.Published {
			header.Index = max(header.Index, p.Index+1)
		}
	}
	pub.builder.Begin(piece.Published, header)
	difference := group.NewDifference(published, pub.emit)
	err = c.reader.CountWithContext(pieces, (*group.Home).Publishes, func(e *count.Entry) {
		if sums != nil {
			sums.Add(e)
		}
		difference.Add(e, c.homes.isOwn(e.HomeID))
	})
	difference.Finish()
	g.Unpublished = slices.DeleteFunc(slices.Clone(g.Unpublished), c.homes.isInView)
	return pub.builder.Take(), err
}

// emit stores a publication with its labels as they were logged, and passes it on with its labels as they are shown.
func (pub *publisher) emit(p *count.Publication) {
	c := pub.contents
	p.Sequence = c.state.Sequence
	p.LabelSet = pub.labelSet
	p.TurnID = "" // No counter needs it.
	logged := p.Session
	c.outgoing.apply(&p.Entry)
	if !p.Retracts {
		p.Capped = pub.caps.Decide(&p.Entry, c.view.MaxLabelValues)
	}
	shown := p.Session
	p.Session = logged
	pub.builder.Publication(p)
	if c.homes.isOwn(p.HomeID) {
		p.Session = shown
		pub.caps.Mask(&p.Entry, p.Capped)
		pub.add(p)
	}
}
