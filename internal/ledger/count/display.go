package count

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// DeepestSubagent bounds a walk up a tree of sessions, since a damaged log could name a cycle.
const DeepestSubagent = 64

// SessionID names a session among those of all agents.
type SessionID struct{ Agent, ID string }

// IDOf names a session.
func IDOf(s *usage.Session) SessionID { return SessionID{s.Agent, s.ID} }

// RootOf names the top of a session's tree. The session must have its Root filled in.
func RootOf(s *usage.Session) SessionID { return SessionID{s.Agent, s.Root} }

// LacksRoot reports whether a session is a subagent that names only its parent.
func LacksRoot(s *usage.Session) bool {
	return s.Root == "" && s.Parent != "" && s.Role != usage.RoleMain
}

// Display gives entries the labels that output shows. A ledger keeps them as they were logged.
type Display struct {
	Settings
	// Parent returns the session that spawned one that lacks its root, else nothing.
	Parent func(SessionID) string

	// logged is the last session seen, and shown its stand-in.
	logged, shown *usage.Session
}

// Apply sets an entry's machine and its session's root, and masks the names that the user wants masked.
func (d *Display) Apply(e *Entry) {
	if e.Session != d.logged {
		s := *e.Session
		s.Root = d.root(&s)
		s.Project = d.mask(s.Project)
		s.Repo = d.mask(s.Repo)
		s.Branch = d.mask(s.Branch)
		s.Account = cmp.Or(s.Account, Unknown)
		d.logged, d.shown = e.Session, &s
	}
	e.Session = d.shown
	if e.Machine == "" {
		e.Machine = d.Machine
	}
}

func (d *Display) root(s *usage.Session) string {
	if !LacksRoot(s) {
		return cmp.Or(s.Root, s.ID)
	}
	root := s.Parent
	for range DeepestSubagent {
		parent := d.Parent(SessionID{s.Agent, root})
		if parent == "" {
			break
		}
		root = parent
	}
	return root
}

func (d *Display) mask(name string) string {
	switch {
	case d.HideProjects:
		return ""
	case name == "":
		return Unknown
	case d.HashProjects:
		return label.Hash(name, 6)
	}
	return name
}
