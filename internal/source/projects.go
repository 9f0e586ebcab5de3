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

// Projects is a Folder for an agent that files its logs by project, not by
// date, so that a new one can appear in many places. Its Fresh is not used.
type Projects struct {
	Folder
	// Folders returns the folders, relative to Dir, that hold each project's sessions.
	Folders func() []string
	// Children returns the folders, relative to Dir, in which a session's subagents would appear.
	Children func(Log) []string

	mu     sync.Mutex
	active []Log
}

// List implements Source.
func (p *Projects) List() Listing {
	listing := p.Folder.List()
	p.rank(listing.Logs)
	return listing
}

// ListNew implements Source.
func (p *Projects) ListNew(now time.Time) Listing {
	listing := p.list(p.changed(p.Folders(), now), false)
	var folders []string
	for _, log := range p.rank(listing.Logs) {
		if now.Sub(time.Unix(0, log.Stamp.ModTime)) < busyFor {
			folders = append(folders, p.Children(log)...)
		}
	}
	children := p.list(p.changed(folders, now), false)
	return Listing{Logs: append(listing.Logs, children.Logs...), Problems: append(listing.Problems, children.Problems...)}
}

func (p *Projects) changed(folders []string, now time.Time) []string {
	return slices.DeleteFunc(folders, func(folder string) bool {
		info, err := os.Stat(filepath.Join(p.Dir, folder))
		return err != nil || now.Sub(info.ModTime()) > freshFor
	})
}

// rank returns the most recently written logs of all that were ever listed.
func (p *Projects) rank(logs []Log) []Log {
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
