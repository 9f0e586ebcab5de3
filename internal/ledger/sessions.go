package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Sessions finds sessions and their subagents, and forgets them.
type Sessions struct{ contents *contents }

// Find returns the session whose id is a text, or else the only one whose id starts or ends with the text.
func (s *Sessions) Find(text string) (count.SessionID, error) {
	c := s.contents
	if err := c.index(indexing{}); err != nil {
		return count.SessionID{}, err
	}
	text = strings.Trim(strings.TrimSpace(text), "…")
	if text == "" {
		return count.SessionID{}, &NoSessionError{}
	}
	var exact, partial []count.SessionID
	consider := func(id count.SessionID) {
		if id.ID == text {
			exact = append(exact, id)
		} else if strings.HasPrefix(id.ID, text) || strings.HasSuffix(id.ID, text) {
			partial = append(partial, id)
		}
	}
	err := c.scanGroups(store.NamesHave(text), func(g *storedGroup) error {
		for _, m := range g.Members {
			consider(m.SessionID)
		}
		return nil
	})
	if err == nil && len(exact)+len(partial) == 0 {
		// A session whose own log is gone is still known from its subagents.
		err = c.scanGroups(store.NamesHave(subagentMark), func(g *storedGroup) error {
			for _, m := range g.Members {
				consider(count.SessionID{Agent: m.Agent, ID: m.Above})
			}
			return nil
		})
	}
	if err != nil {
		return count.SessionID{}, c.describe(err)
	}
	matches := exact
	if len(exact) == 0 {
		matches = partial
	}
	slices.SortFunc(matches, bySessionID)
	matches = slices.Compact(matches)
	if len(matches) != 1 {
		return count.SessionID{}, &NoSessionError{Text: text, Matches: matches}
	}
	return matches[0], nil
}

func bySessionID(a, b count.SessionID) int {
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Agent, b.Agent))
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

// Tree returns a session, followed by its subagents at any depth.
func (s *Sessions) Tree(top count.SessionID) ([]count.SessionID, error) {
	if err := s.contents.index(indexing{}); err != nil {
		return nil, err
	}
	tree, err := s.contents.tree(top)
	return tree, s.contents.describe(err)
}

// Began returns the time of the first fact in a logged session's group. It is zero if there is none.
func (s *Sessions) Began(id count.SessionID) (time.Time, error) {
	c := s.contents
	if err := c.index(indexing{}); err != nil {
		return time.Time{}, err
	}
	g, err := c.group(piece.GroupKey(id.Agent, id.ID))
	if err != nil || g.Last == 0 {
		return time.Time{}, c.describe(err)
	}
	return time.UnixMilli(g.First), nil
}
