package ledger

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Home is a home that the ledger knows.
type Home struct {
	// Home has a Source only if the home is in view.
	source.Home
	Label string
	// Machine is set for another machine's home.
	Machine string

	note     homeNote
	counting group.Home
	logs     map[string]*Log
}

// homeNote is a stored format.
type homeNote struct {
	ID                           int64
	Agent, Path, RealPath, Label string
	// Served says that serve has fixed the label.
	Served bool `json:",omitzero"`
	// MovedTo is the id of the home that this one has become.
	MovedTo int64 `json:",omitzero"`
	// Machine and Ledger are the name and the id of where a merged home came from.
	Machine string `json:",omitzero"`
	Ledger  int64  `json:",omitzero"`
	// AssumeTier is that machine's setting. AsOf is the time of the file that gave it and the labels, in Unix milliseconds.
	AssumeTier string `json:",omitzero"`
	AsOf       int64  `json:",omitzero"`
}

// homes is all that a ledger knows, and those in view in the order given.
type homes struct {
	known, inView []*Home
	byID          map[int64]*Home
	logsLoaded    bool
}

// homeID depends on the path alone, so that facts find their home again if its note is lost.
func homeID(agent, path string) int64 { return int64(usage.NewKey("home "+agent, path)) }

// get follows moves. It returns nil for an unknown id.
func (hs *homes) get(id int64) *Home {
	h := hs.byID[id]
	// Notes from two ledgers could lead in a circle.
	for moves := 0; h != nil && h.note.MovedTo != 0 && moves < len(hs.byID); moves++ {
		h = hs.byID[h.note.MovedTo]
	}
	return h
}

func (hs *homes) resolve(id int64) *group.Home {
	if h := hs.get(id); h != nil {
		return &h.counting
	}
	return &group.Home{ID: id}
}

func (hs *homes) add(n homeNote) *Home {
	h := &Home{Home: source.Home{Agent: n.Agent, Path: n.Path}, Label: n.Label, Machine: n.Machine, note: n, logs: map[string]*Log{}}
	hs.known = append(hs.known, h)
	hs.byID[n.ID] = h
	return h
}

// find knows a home by its path, else by where that leads. It makes one if need be.
func (hs *homes) find(spec source.Home) *Home {
	realPath := resolve(spec.Path)
	for _, matches := range []func(*homeNote) bool{
		func(n *homeNote) bool { return n.MovedTo == 0 && n.Path == spec.Path },
		// The link that a home was known by may lead elsewhere by now.
		func(n *homeNote) bool {
			return n.MovedTo == 0 && realPath != "" && (n.RealPath == realPath || n.Path == realPath) && resolve(n.Path) == realPath
		},
		func(n *homeNote) bool { return realPath == "" && n.Path == spec.Path },
	} {
		for _, h := range hs.known {
			if h.Agent == spec.Agent && h.Machine == "" && matches(&h.note) && hs.get(h.note.ID) != nil {
				return hs.get(h.note.ID)
			}
		}
	}
	id := homeID(spec.Agent, spec.Path)
	for hs.byID[id] != nil {
		id++
	}
	return hs.add(homeNote{ID: id, Agent: spec.Agent, Path: spec.Path, RealPath: realPath})
}

// resolve returns where a path leads, or nothing if it does not exist.
func resolve(path string) string {
	if path == "" {
		return ""
	}
	realPath, _ := filepath.EvalSymlinks(path)
	return realPath
}

func (l *Ledger) loadHomes() error {
	l.homes = homes{byID: map[int64]*Home{}}
	for _, n := range l.sortedNotes() {
		if n.Home != nil {
			l.homes.add(*n.Home)
		}
	}
	l.SetHomes(l.specs)
	return nil
}

// Homes returns the homes in view, in the order given.
func (l *Ledger) Homes() []*Home { return l.homes.inView }

// KnownPaths returns the paths of an agent's homes that were ever read, and have not moved.
func (l *Ledger) KnownPaths(agent string) (paths []string) {
	for _, h := range l.homes.known {
		if h.Agent == agent && h.note.MovedTo == 0 && h.Machine == "" {
			paths = append(paths, h.Path)
		}
	}
	return paths
}

// SetHomes chooses the homes in view. A home that is given twice counts as given first.
func (l *Ledger) SetHomes(specs []source.Home) {
	var inView []*Home
	for _, spec := range specs {
		h := l.homes.find(spec)
		// A path that a home has left must not take the place of its new one.
		left := h.Path != spec.Path && resolve(spec.Path) == ""
		if !left && !slices.Contains(inView, h) {
			h.Name, h.AssumeTier = spec.Name, spec.AssumeTier
			h.Source = spec.Source
			inView = append(inView, h)
		}
	}
	l.label(inView)
	l.specs = specs
	l.homes.inView = inView
	changed := l.reader == nil
	for _, h := range l.homes.known {
		rank := slices.Index(inView, h) + 1
		n := h.note
		n.Label = h.Label
		n.Served = n.Served || rank > 0 && l.mode == Serve && l.fault == nil
		if n != h.note {
			l.saveHome(h, n)
		}
		counting := group.Home{ID: n.ID, Label: h.Label, Machine: h.Machine, AssumeTier: cmp.Or(n.AssumeTier, h.AssumeTier), Rank: rank, Served: n.Served}
		counting.Unmerged = h.Machine != "" && l.isUnmerged(n.Ledger)
		counting.Merged = h.Machine != "" && !counting.Unmerged
		changed = changed || counting != h.counting
		h.counting = counting
	}
	if changed {
		l.applyView()
	}
}

func (l *Ledger) saveHome(h *Home, n homeNote) {
	h.note = n
	h.Label, h.Machine = n.Label, n.Machine
	l.putNote(note{ID: n.ID, Home: &n})
}

// label names the homes in view that serve has not named. What a report chose
// holds for later reports, but does not bind serve.
func (l *Ledger) label(inView []*Home) {
	rivals := slices.DeleteFunc(slices.Clone(l.homes.known), func(h *Home) bool { return h.note.MovedTo != 0 || h.Machine != "" })
	taken := map[string]bool{}
	for _, h := range rivals {
		taken[h.Label] = taken[h.Label] || h.note.Served
	}
	open := slices.DeleteFunc(slices.Clone(inView), func(h *Home) bool { return h.note.Served })
	rank := func(h *Home) int {
		switch {
		case h.Label != "" && l.mode != Serve:
			return 0
		case h.Name != "":
			return 1
		}
		return 2
	}
	slices.SortStableFunc(open, func(a, b *Home) int { return rank(a) - rank(b) })
	for _, h := range open {
		name := h.Label
		if rank(h) > 0 {
			name = h.Home.Label()
		}
		usedByReports := h.Label == "" && l.mode != Serve && slices.ContainsFunc(rivals, func(o *Home) bool { return o.Label == name })
		if taken[name] || usedByReports {
			name = h.DistinctLabel(name)
		}
		h.Label = name
		taken[name] = true
	}
}

// loggedSince is for group.View.
func (l *Ledger) loggedSince() map[int64]int64 {
	since := map[int64]int64{}
	for id, s := range l.state.Homes {
		if h := l.homes.get(id); s.LoggedSince != 0 && h != nil && h.Machine == "" && (h.counting.InView() || h.note.Served || l.specs == nil) {
			key := piece.GroupKey(h.Agent, "")
			since[key] = min(cmp.Or(since[key], s.LoggedSince), s.LoggedSince)
		}
	}
	return since
}

// History describes what the ledger holds of one home.
type History struct {
	Agent, Path, Label string
	// Machine is set for another machine's home.
	Machine string
	InView  bool
	// Last is the time of the newest fact.
	Last time.Time
}

// Histories lists the homes of which the ledger has facts, in view or not.
func (l *Ledger) Histories() (histories []History) {
	last := map[*Home]int64{}
	for id, s := range l.state.Homes {
		h := l.homes.get(id)
		last[h] = max(last[h], s.Last)
	}
	for _, h := range l.homes.known {
		if last[h] > 0 && !h.counting.Unmerged {
			histories = append(histories, History{
				Agent: h.Agent, Path: h.Path, Label: h.Label, Machine: h.Machine, InView: h.counting.InView(), Last: time.UnixMilli(last[h]),
			})
		}
	}
	return histories
}

// Skipped counts, by reason, the records that were ever skipped in the homes in view.
func (l *Ledger) Skipped() map[string]int64 {
	skipped := map[string]int64{}
	for id, s := range l.state.Homes {
		if l.homes.resolve(id).Rank > 0 {
			for reason, n := range s.Skipped {
				skipped[reason] += n
			}
		}
	}
	return skipped
}
