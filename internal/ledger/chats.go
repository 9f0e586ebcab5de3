package ledger

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// renameChats takes the words of a prompt out of a group. Revision 1 took the folder of a chat, which is named
// after its prompt, for its project. A retraction would leave that label in the counters, so the pieces are rewritten.
func (l *Ledger) renameChats(loaded []*piece.Piece, published []int64) error {
	if !slices.ContainsFunc(loaded, func(p *piece.Piece) bool { return p.Type == piece.Facts && p.Revision == 1 }) {
		return nil
	}
	chats, err := l.findChats(loaded)
	if err != nil || len(chats) == 0 {
		return err
	}
	others, err := l.pieces(published, nil)
	for _, p := range slices.Concat(loaded, others) {
		err = errors.Join(err, l.renameIn(p, chats))
	}
	return err
}

// findChats returns the sessions that a newer reading calls chats, or whose old labels show it.
func (l *Ledger) findChats(pieces []*piece.Piece) (chats []string, err error) {
	for _, p := range pieces {
		if p.Type != piece.Facts {
			continue
		}
		err = errors.Join(err, l.decoder.Facts(p.Records, func(fact *usage.Event) {
			session := fact.Session
			if fact.Kind == usage.KindSession && (session.Project == label.Chat || p.Revision == 1 && label.WasChat(session.Project, session.Originator)) {
				chats = append(chats, session.ID)
			}
		}))
	}
	return chats, err
}

// renameIn changes a piece, and its row, if one of the chats has another project in it.
func (l *Ledger) renameIn(p *piece.Piece, chats []string) (err error) {
	changed := false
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
	case p.Type == piece.Facts && p.Revision <= 1:
		err = l.decoder.Facts(p.Records, func(fact *usage.Event) {
			e := *fact
			e.Session = rename(e.Session)
			encoder.Fact(&e, e.Key)
		})
	case p.Type == piece.Published:
		err = l.decoder.Entries(p.Records, func(e *count.Entry) {
			e.Session = rename(e.Session)
			encoder.Entry(e)
		})
	}
	if err != nil || !changed {
		return err
	}
	renamed := piece.New(p.Type, p.Header, encoder.Bytes())
	p.Row, p.Records = renamed.Row, renamed.Records
	l.store.Put(store.Pieces, store.Row{ID: p.ID, Data: p.Row})
	if l.hasMirror() {
		l.mirror.Outdate()
	}
	if p.Type == piece.Published {
		l.state.Generation = rand.Int64() //nolint:gosec // It only has to differ, so that the counters are made anew.
	}
	return nil
}
