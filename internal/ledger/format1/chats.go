package format1

import (
	"errors"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Revision is the parser revision of all facts of format 1.
const Revision = 1

// A chat's folder is named after its first prompt, and format 1 took that folder for the project.
// A retraction would leave those words in the counters, so such facts and publications are rewritten.

// FindChats returns the ids of the chats among some pieces, if any of the pieces is from format 1.
func FindChats(d *piece.Decoder, pieces []*piece.Piece) (chats []string, err error) {
	if !slices.ContainsFunc(pieces, func(p *piece.Piece) bool { return p.Type == piece.Facts && p.Revision == Revision }) {
		return nil, nil
	}
	for _, p := range pieces {
		if p.Type != piece.Facts {
			continue
		}
		err = errors.Join(err, d.Facts(p.Records, func(fact *usage.Event) {
			s := fact.Session
			if fact.Kind == usage.KindSession && (s.Project == label.Chat || p.Revision == Revision && label.WasChat(s.Project, s.Originator)) {
				chats = append(chats, s.ID)
			}
		}))
	}
	return chats, err
}

// RenameChats gives some sessions the project label.Chat within a piece, and reports whether that changed the piece.
func RenameChats(d *piece.Decoder, p *piece.Piece, chats []string) (changed bool, err error) {
	rename := func(old *usage.Session) *usage.Session {
		if old.Project == label.Chat || old.Project == "" || !slices.Contains(chats, old.ID) {
			return old
		}
		changed = true
		renamed := *old
		renamed.Project = label.Chat
		return &renamed
	}
	encoder := piece.NewEncoder()
	switch {
	case p.Type == piece.Facts && p.Revision <= Revision:
		err = d.FactsWithContext(p.Records, func(fact *usage.Event) {
			e := *fact
			e.Session = rename(e.Session)
			encoder.Fact(&e, e.Key)
		})
	case p.Type == piece.Published:
		err = d.Publications(p.Records, func(pub *count.Publication) {
			pub.Session = rename(pub.Session)
			encoder.Publication(pub)
		})
	}
	if err != nil || !changed {
		return false, err
	}
	renamed := piece.New(p.Type, p.Header, encoder.Bytes())
	p.Row, p.Records = renamed.Row, renamed.Records
	return true, nil
}
