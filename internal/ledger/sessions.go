package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// FindSession returns the session whose id is a text, or else the only one whose id starts or ends with it.
func (l *Ledger) FindSession(text string) (count.SessionID, error) {
	if err := l.Index(); err != nil {
		return count.SessionID{}, err
	}
	text = strings.Trim(strings.TrimSpace(text), "…")
	if text == "" {
		return count.SessionID{}, &NoSessionError{}
	}
	var exact, partial []count.SessionID
	err := l.scanGroups(store.NamesHave(text), func(b *storedGroup) error {
		for _, m := range b.Members {
			if m.ID == text {
				exact = append(exact, m.SessionID)
			} else if strings.HasPrefix(m.ID, text) || strings.HasSuffix(m.ID, text) {
				partial = append(partial, m.SessionID)
			}
		}
		return nil
	})
	if len(exact) == 0 {
		exact = partial
	}
	slices.SortFunc(exact, bySessionID)
	exact = slices.Compact(exact)
	if err != nil || len(exact) != 1 {
		return count.SessionID{}, cmp.Or(l.describe(err), error(&NoSessionError{Text: text, Matches: exact}))
	}
	return exact[0], nil
}

// NoSessionError says that a text names no session, or several.
type NoSessionError struct {
	Text    string
	Matches []count.SessionID
}

func (e *NoSessionError) Error() string {
	if len(e.Matches) == 0 {
		return fmt.Sprintf("no session's id starts or ends with %q; 'codex-exporter report session' lists them", e.Text)
	}
	ids := make([]string, len(e.Matches))
	for i, m := range e.Matches {
		ids[i] = human.Printable(m.ID)
	}
	return fmt.Sprintf("%q matches %d sessions; give more of one of %s", e.Text, len(ids), human.Some(ids, 10))
}

// Tree returns a session, and then its subagents at any depth.
func (l *Ledger) Tree(top count.SessionID) ([]count.SessionID, error) {
	if err := l.Index(); err != nil {
		return nil, err
	}
	tree, err := l.tree(top)
	return tree, l.describe(err)
}

func (l *Ledger) tree(top count.SessionID) ([]count.SessionID, error) {
	b, err := l.groupOfSession(top)
	if err != nil {
		return nil, err
	}
	// A subagent begins after its parent, so older groups need no look.
	below := map[string][]count.SessionID{}
	err = l.scanGroups(store.NamesHave("^").FromKey(b.First/millisPerDay), func(b *storedGroup) error {
		for _, m := range b.Members {
			if m.Agent == top.Agent && m.Above != "" {
				below[m.Above] = append(below[m.Above], m.SessionID)
			}
		}
		return nil
	})
	tree := []count.SessionID{top}
	for i := 0; i < len(tree); i++ {
		for _, id := range below[tree[i].ID] {
			if !slices.Contains(tree, id) {
				tree = append(tree, id)
			}
		}
	}
	return tree, err
}
