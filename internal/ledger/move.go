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
func (l *Ledger) Move(name, dir string) (History, error) {
	var labels []string
	var named []*Home
	for _, h := range l.homes.known {
		if h.note.MovedTo != 0 || h.Path == "" || h.Machine != "" {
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
	to := l.homes.find(source.Home{Agent: from.Agent, Path: dir})
	if to == from {
		return History{}, fmt.Errorf("%s is in %s already", from.Label, dir)
	}
	if err := l.move(from, to); err != nil {
		return History{}, l.describe(err)
	}
	return History{Agent: from.Agent, Path: from.Path, Label: from.Label}, l.describe(l.commit())
}

func (l *Ledger) move(from, to *Home) error {
	if err := l.LoadLogs(); err != nil {
		return err
	}
	l.advance()
	l.state.OwnChanged = l.state.Sequence
	for _, log := range from.logs {
		l.dropLog(log)
	}
	moved := to.note
	moved.Label = from.Label
	moved.Served = moved.Served || from.note.Served
	l.saveHome(to, moved)
	left := from.note
	left.MovedTo = moved.ID
	l.saveHome(from, left)
	l.counters.valid = false
	l.SetHomes(l.specs)
	return nil
}

// noticeMoves takes a new home that holds sessions of a home whose folder is gone for that home, moved.
func (l *Ledger) noticeMoves() error {
	for _, to := range l.homes.inView {
		if s := l.state.Homes[to.note.ID]; s != nil && s.Filed || to.Path == "" || len(l.fresh.order) == 0 {
			continue
		}
		from, err := l.formerly(to)
		if err == nil && from != nil {
			l.logger.Info("A home has moved; it keeps its label and its history", "home", from.Label, "from", from.Path, "to", to.Path)
			err = l.move(from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) formerly(to *Home) (*Home, error) {
	gone := slices.DeleteFunc(slices.Clone(l.homes.known), func(h *Home) bool {
		if h.Agent != to.Agent || h.note.MovedTo != 0 || h.Machine != "" || h.Path == "" {
			return true
		}
		_, err := os.Stat(h.Path)
		return !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
	})
	if len(gone) == 0 {
		return nil, nil
	}
	for _, key := range l.fresh.order {
		if !slices.ContainsFunc(l.fresh.byGroup[key], func(p *piece.Piece) bool { return p.Home == to.note.ID }) {
			continue
		}
		b, err := l.group(key)
		if err != nil {
			return nil, err
		}
		// Logs that name no session have nothing in common.
		if !slices.ContainsFunc(b.Members, func(m group.Member) bool { return m.ID != count.Unknown }) {
			continue
		}
		for _, id := range b.Homes {
			if h := l.homes.get(id); slices.Contains(gone, h) {
				return h, nil
			}
		}
	}
	return nil, nil
}
