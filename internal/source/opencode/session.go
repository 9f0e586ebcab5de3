package opencode

import (
	"cmp"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

type session struct {
	usage.Session
	created   time.Time
	announced bool
}

// sessionInfo is what OpenCode stores of a session, in a row or in a file.
type sessionInfo struct {
	parent, dir, version string
	created              time.Time
}

// sessions has those that one read has met.
type sessions struct {
	agent string
	byID  map[string]*session
}

func newSessions(agent string) sessions { return sessions{agent, map[string]*session{}} }

// get returns a session. It looks up one that it has not met, and those above it.
func (known sessions) get(id string, lookUp func(id string) (sessionInfo, error)) (*session, error) {
	if s := known.byID[id]; s != nil {
		return s, nil
	}
	info, err := lookUp(id)
	s := &session{created: info.created, Session: usage.Session{
		Agent: known.agent, ID: label.Clean(id), Role: usage.RoleMain, Version: label.Clean(info.version),
	}}
	s.Project, s.Repo = source.Locate("", info.dir)
	known.byID[id] = s
	if !s.created.IsZero() {
		s.Started = s.created.UnixMilli()
	}
	if err != nil || info.parent == "" {
		return s, err
	}
	above, err := known.get(info.parent, lookUp)
	s.Role = usage.RoleSubagent
	s.Parent = above.ID
	s.Root = cmp.Or(above.Root, above.ID)
	return s, err
}
