package ledger

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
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

	stored   homeMetadata
	counting group.Home
	logs     map[string]*Log
}

// isHere reports whether a home is this machine's, and has not moved.
func (h *Home) isHere() bool { return h.stored.MovedTo == 0 && h.Machine == "" }

// homeMetadata is a stored format.
type homeMetadata struct {
	ID                           int64
	Agent, Path, RealPath, Label string
	// Served says that serve has had the home in view, and so has fixed its label.
	Served bool `json:",omitzero"`
	// MovedTo is the id of the home that this one has become.
	MovedTo int64 `json:",omitzero"`
	// Machine and Ledger are the name and the id of the ledger from which a merged home came.
	Machine string `json:",omitzero"`
	Ledger  int64  `json:",omitzero"`
	// AssumeTier is that machine's setting. AsOf is the time of the file that gave it and the labels, in Unix milliseconds.
	AssumeTier string `json:",omitzero"`
	AsOf       int64  `json:",omitzero"`
}

// Homes knows every home that the ledger has had, and which of them are in view: those that the settings name.
type Homes struct {
	contents *contents
	// specs are the homes that Set was given.
	specs         []source.Home
	known, inView []*Home
	byID          map[int64]*Home
	// logsLoaded says that each home's logs are all in memory.
	logsLoaded bool
}

// homeID depends on the path alone, so that facts find their home again if its metadata is lost.
func homeID(agent, path string) int64 { return int64(usage.NewKey("home "+agent, path)) }

func (hs *Homes) load() {
	*hs = Homes{contents: hs.contents, specs: hs.specs, byID: map[int64]*Home{}}
	for _, m := range hs.contents.sortedMetadata() {
		if m.Home != nil {
			hs.add(*m.Home)
		}
	}
	hs.Set(hs.specs)
}

func (hs *Homes) add(m homeMetadata) *Home {
	h := &Home{Home: source.Home{Agent: m.Agent, Path: m.Path}, Label: m.Label, Machine: m.Machine, stored: m, logs: map[string]*Log{}}
	hs.known = append(hs.known, h)
	hs.byID[m.ID] = h
	return h
}

func (hs *Homes) save(h *Home, m homeMetadata) {
	h.stored = m
	h.Label, h.Machine = m.Label, m.Machine
	hs.contents.putMetadata(metadata{ID: m.ID, Home: &m})
}

// get returns the home with an id, or the one that it has moved to. It returns nil for an unknown id.
func (hs *Homes) get(id int64) *Home {
	h := hs.byID[id]
	// Moves from two ledgers could lead in a circle.
	for moves := 0; h != nil && h.stored.MovedTo != 0 && moves < len(hs.byID); moves++ {
		h = hs.byID[h.stored.MovedTo]
	}
	return h
}

// resolve is get for counting. An unknown home is not in view.
func (hs *Homes) resolve(id int64) *group.Home {
	if h := hs.get(id); h != nil {
		return &h.counting
	}
	return &group.Home{ID: id}
}

// isInView reports whether a home's usage is in reports. That of a merged home is.
func (hs *Homes) isInView(id int64) bool { return hs.resolve(id).InView() }

// isOwn reports whether a home is this machine's and in view, so that its usage is in the metrics and the records.
func (hs *Homes) isOwn(id int64) bool { return hs.resolve(id).Rank > 0 }

// IsMerged reports whether an entry is from another machine.
func (hs *Homes) IsMerged(e *count.Entry) bool { return hs.resolve(e.HomeID).Merged }

// relabel gives a stored entry its home as that now is, and reports whether the home is in view.
func (hs *Homes) relabel(e *count.Entry) (inView bool) {
	h := hs.resolve(e.HomeID)
	e.HomeID, e.Home = h.ID, h.Label
	e.Machine = h.Machine
	return h.InView()
}

// find knows a home by its path, or else by where the path leads. It adds a home that it does not know.
func (hs *Homes) find(spec source.Home) *Home {
	realPath := realPathOf(spec.Path)
	for _, matches := range []func(*homeMetadata) bool{
		func(m *homeMetadata) bool { return m.MovedTo == 0 && m.Path == spec.Path },
		// The link that a home was known by may lead elsewhere by now.
		func(m *homeMetadata) bool {
			return m.MovedTo == 0 && realPath != "" && (m.RealPath == realPath || m.Path == realPath) && realPathOf(m.Path) == realPath
		},
		func(m *homeMetadata) bool { return realPath == "" && m.Path == spec.Path },
	} {
		for _, h := range hs.known {
			if h.Agent == spec.Agent && h.Machine == "" && matches(&h.stored) && hs.get(h.stored.ID) != nil {
				return hs.get(h.stored.ID)
			}
		}
	}
	id := homeID(spec.Agent, spec.Path)
	for hs.byID[id] != nil {
		id++
	}
	return hs.add(homeMetadata{ID: id, Agent: spec.Agent, Path: spec.Path, RealPath: realPath})
}

// realPathOf returns where a path leads, or nothing if it does not exist.
func realPathOf(path string) string {
	if path == "" {
		return ""
	}
	realPath, _ := filepath.EvalSymlinks(path)
	return realPath
}

// InView returns this machine's homes in view, in the order given.
func (hs *Homes) InView() []*Home { return hs.inView }

// KnownPaths returns the paths of an agent's homes that were ever read, and have not moved.
func (hs *Homes) KnownPaths(agent string) (paths []string) {
	for _, h := range hs.known {
		if h.Agent == agent && h.isHere() {
			paths = append(paths, h.Path)
		}
	}
	return paths
}

// Set chooses the homes in view. A home that is given twice counts as it was given first.
func (hs *Homes) Set(specs []source.Home) {
	c := hs.contents
	hs.specs, hs.inView = specs, nil
	for _, spec := range specs {
		h := hs.find(spec)
		// The settings may still name the path that a home has moved from. That must not replace its new path.
		hasLeft := h.Path != spec.Path && realPathOf(spec.Path) == ""
		if !hasLeft && !slices.Contains(hs.inView, h) {
			h.Name, h.AssumeTier = spec.Name, spec.AssumeTier
			h.Source = spec.Source
			hs.inView = append(hs.inView, h)
		}
	}
	hs.chooseLabels()
	changed := c.reader == nil
	for _, h := range hs.known {
		rank := slices.Index(hs.inView, h) + 1
		m := h.stored
		m.Label = h.Label
		m.Served = m.Served || rank > 0 && c.serves && c.onDisk()
		if m != h.stored {
			hs.save(h, m)
		}
		counting := group.Home{ID: m.ID, Label: h.Label, Machine: h.Machine, AssumeTier: cmp.Or(m.AssumeTier, h.AssumeTier), Rank: rank, Served: m.Served}
		counting.Unmerged = h.Machine != "" && c.isUnmerged(m.Ledger)
		counting.Merged = h.Machine != "" && !counting.Unmerged
		changed = changed || counting != h.counting
		h.counting = counting
	}
	if changed {
		c.applyView()
	}
}

// chooseLabels gives a label to each home in view that serve has not labelled.
// A label that a report chose holds for later reports, but does not bind serve.
func (hs *Homes) chooseLabels() {
	serves := hs.contents.serves
	rivals := slices.DeleteFunc(slices.Clone(hs.known), func(h *Home) bool { return !h.isHere() })
	taken := map[string]bool{}
	for _, h := range rivals {
		taken[h.Label] = taken[h.Label] || h.stored.Served
	}
	const keepsLabel, hasName, hasFolder = 0, 1, 2
	priority := func(h *Home) int {
		switch {
		case h.Label != "" && !serves:
			return keepsLabel
		case h.Name != "":
			return hasName
		}
		return hasFolder
	}
	unlabelled := slices.DeleteFunc(slices.Clone(hs.inView), func(h *Home) bool { return h.stored.Served })
	slices.SortStableFunc(unlabelled, func(a, b *Home) int { return priority(a) - priority(b) })
	for _, h := range unlabelled {
		name := h.Label
		if priority(h) != keepsLabel {
			name = h.Home.Label()
		}
		usedByReports := h.Label == "" && !serves && slices.ContainsFunc(rivals, func(o *Home) bool { return o.Label == name })
		if taken[name] || usedByReports {
			name = h.DistinctLabel(name)
		}
		h.Label = name
		taken[name] = true
	}
}

// loggedSince returns the LoggedSince of a group.View.
func (hs *Homes) loggedSince() map[int64]int64 {
	since := map[int64]int64{}
	for id, s := range hs.contents.state.Homes {
		if h := hs.get(id); s.LoggedSince != 0 && h != nil && h.Machine == "" && (h.counting.InView() || h.stored.Served || hs.specs == nil) {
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
func (hs *Homes) Histories() (histories []History) {
	last := map[*Home]int64{}
	for id, s := range hs.contents.state.Homes {
		h := hs.get(id)
		last[h] = max(last[h], s.Last)
	}
	for _, h := range hs.known {
		if last[h] > 0 && !h.counting.Unmerged {
			histories = append(histories, History{
				Agent: h.Agent, Path: h.Path, Label: h.Label, Machine: h.Machine, InView: h.counting.InView(), Last: time.UnixMilli(last[h]),
			})
		}
	}
	return histories
}

// Skipped counts, by reason, the records that were ever skipped in the homes in view.
func (hs *Homes) Skipped() map[string]int64 {
	skipped := map[string]int64{}
	for id, s := range hs.contents.state.Homes {
		if hs.isOwn(id) {
			for reason, n := range s.Skipped {
				skipped[reason] += n
			}
		}
	}
	return skipped
}
