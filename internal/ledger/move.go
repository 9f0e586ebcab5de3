package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/source"
)

// Move says that a home, named by its label or its old path, is now in another folder. It keeps its label and its history.
func (hs *Homes) Move(name, dir string) (History, error) {
	var labels []string
	var named []*Home
	for _, h := range hs.known {
		if !h.isHere() || h.Path == "" {
			continue
		}
		labels = append(labels, h.Label)
		if h.Label == name || h.Path == filepath.Clean(name) {
			named = append(named, h)
		}
	}
	switch {
	case len(named) == 0:
		return History{}, fmt.Errorf("the ledger has no home called %q; it has %s", name, cmp.Or(strings.Join(labels, ", "), "none"))
	case len(named) > 1:
		return History{}, fmt.Errorf("%q is both %s and %s; name the home by its path", name, named[0].Path, named[1].Path)
	}
	from := named[0]
	if _, err := os.Stat(dir); err != nil {
		return History{}, fmt.Errorf("cannot move %s there: %w", from.Label, err)
	}
	to := hs.find(source.Home{Agent: from.Agent, Path: dir})
	if to == from {
		return History{}, fmt.Errorf("%s is in %s already", from.Label, dir)
	}
	c := hs.contents
	if err := hs.move(from, to); err != nil {
		return History{}, c.describe(err)
	}
	return History{Agent: from.Agent, Path: from.Path, Label: from.Label}, c.describe(c.commit())
}

func (hs *Homes) move(from, to *Home) error {
	if err := hs.loadLogs(); err != nil {
		return err
	}
	hs.contents.advanceOwn()
	for _, log := range from.logs {
		hs.dropLog(log)
	}
	arrived := to.stored
	arrived.Label = from.Label
	arrived.Served = arrived.Served || from.stored.Served
	hs.save(to, arrived)
	left := from.stored
	left.MovedTo = arrived.ID
	hs.save(from, left)
	hs.contents.epoch++
	hs.Set(hs.specs)
	return nil
}

// noticeMoves looks for a new home that holds sessions of a home whose folder is gone. That is the same home, moved.
func (hs *Homes) noticeMoves() error {
	c := hs.contents
	for _, to := range hs.inView {
		if s := c.state.Homes[to.stored.ID]; s != nil && s.HasFacts || to.Path == "" || len(c.unindexed.order) == 0 {
			continue
		}
		from, err := hs.formerHomeOf(to)
		if err == nil && from != nil {
			c.logger.Info("A home has moved; it keeps its label and its history", "home", from.Label, "from", from.Path, "to", to.Path)
			err = hs.move(from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// formerHomeOf returns a home that is gone, and that had one of a new home's sessions. It returns nil if there is none.
func (hs *Homes) formerHomeOf(to *Home) (*Home, error) {
	c := hs.contents
	gone := slices.DeleteFunc(slices.Clone(hs.known), func(h *Home) bool {
		if h.Agent != to.Agent || !h.isHere() || h.Path == "" {
			return true
		}
		_, err := os.Stat(h.Path)
		return !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
	})
	if len(gone) == 0 {
		return nil, nil
	}
	for _, key := range c.unindexed.order {
		if !slices.ContainsFunc(c.unindexed.byGroup[key], func(p *piece.Piece) bool { return p.Home == to.stored.ID }) {
			continue
		}
		g, err := c.group(key)
		if err != nil {
			return nil, err
		}
		// Logs that name no session share a group, but that proves nothing.
		if !slices.ContainsFunc(g.Members, func(m group.Member) bool { return m.ID != count.Unknown }) {
			continue
		}
		for _, id := range g.Homes {
			if h := hs.get(id); slices.Contains(gone, h) {
				return h, nil
			}
		}
	}
	return nil, nil
}
