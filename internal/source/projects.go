package source

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// freshFor is how long after a folder's last new entry ListNew looks into it.
	freshFor = 5 * time.Minute
	// busyFor is how long after a session's last line it may still start a subagent.
	busyFor = time.Hour
	// maxActive is the number of logs whose subagents are looked for.
	maxActive = 32
)

// projects finds the new logs of an agent that files them by project, not by date, so that one can appear in many places.
type projects struct {
	// folders returns the folders, relative to the home, that hold each project's sessions.
	folders func() []string
	// children is Layout.Children.
	children func(home string, session Log) []string

	mu     sync.Mutex
	active []Log
}

func (p *projects) listNew(f *Folder, now time.Time) Listing {
	listing := f.list(changed(f.Dir, p.folders(), now), false)
	var folders []string
	for _, log := range p.rank(listing.Logs) {
		if p.children != nil && now.Sub(time.Unix(0, log.Stamp.ModTime)) < busyFor {
			folders = append(folders, p.children(f.Dir, log)...)
		}
	}
	children := f.list(changed(f.Dir, folders, now), false)
	return Listing{Logs: append(listing.Logs, children.Logs...), Problems: append(listing.Problems, children.Problems...)}
}

func changed(dir string, folders []string, now time.Time) []string {
	return slices.DeleteFunc(folders, func(folder string) bool {
		info, err := os.Stat(filepath.Join(dir, folder))
		return err != nil || now.Sub(info.ModTime()) > freshFor
	})
}

// rank returns the most recently written logs of all that were ever listed.
func (p *projects) rank(logs []Log) []Log {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := slices.Concat(logs, p.active)
	slices.SortFunc(all, func(a, b Log) int { return cmp.Compare(b.Stamp.ModTime, a.Stamp.ModTime) })
	p.active = nil
	for _, log := range all {
		if len(p.active) == maxActive {
			break
		}
		if !slices.ContainsFunc(p.active, func(l Log) bool { return l.Name == log.Name }) {
			p.active = append(p.active, log)
		}
	}
	return p.active
}
