package run

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/launch"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/source/codex"
)

// homes are those of the command, and of any of its processes that has been given others.
type homes struct {
	of func(*source.Command) []source.Home
	// processes has one process for each setting of the variables that move a home. seen has those settings.
	processes []*source.Command
	seen      map[string]bool
}

func (h *homes) find() (found []source.Home) {
	for _, process := range h.processes {
		for _, home := range h.of(process) {
			if !slices.ContainsFunc(found, func(other source.Home) bool { return other.SameAs(&home) }) {
				found = append(found, home)
			}
		}
	}
	return found
}

// add reports whether a process may have a home that is new.
func (h *homes) add(m launch.Member) bool {
	process := &source.Command{Dir: m.Dir, Getenv: m.Getenv, UserHome: m.Getenv("HOME")}
	setting := []string{process.UserHome, codex.HomeFor(process)}
	for _, entry := range m.Env {
		name, _, _ := strings.Cut(entry, "=")
		if _, movesHome := agents.Variable(name); movesHome {
			setting = append(setting, entry)
		}
	}
	slices.Sort(setting)
	key := strings.Join(setting, "\x00")
	if len(m.Env) == 0 || h.seen[key] {
		return false
	}
	h.seen[key] = true
	h.processes = append(h.processes, process)
	return true
}

// followHomes has the next update search the homes that a script has set up for its agents.
func (m *Meter) followHomes(members []launch.Member) {
	for _, member := range members {
		if m.homes.add(member) {
			m.logs.swept = time.Time{}
		}
	}
}

// isAgent reports whether a process may still spend. Codex's daemon does not count, since it never exits.
func (m *Meter) isAgent(process launch.Member) bool {
	if slices.Contains(process.Args, "app-server") {
		return false
	}
	// The name comes second if an interpreter runs the program.
	for _, word := range process.Args[:min(len(process.Args), 2)] {
		if slices.ContainsFunc(agents.All(), func(a source.Agent) bool { return a.Name == filepath.Base(word) }) {
			return true
		}
	}
	return slices.ContainsFunc(m.logs.all, func(l *log) bool { return l.isWrittenBy(process) })
}
