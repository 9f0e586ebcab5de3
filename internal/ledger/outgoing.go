package ledger

import (
	"cmp"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/text/wildcard"
	"github.com/codex-exporter/codex-exporter/usage"
)

// unlisted stands for the project, repository and branch of work that labels.repos does not list.
const unlisted = "other"

// outgoing is a count.Display for what leaves the machine: metrics and records.
type outgoing struct {
	display *count.Display
	// repos are the patterns of labels.repos.
	repos []string

	// logged is the last session seen, and shown its stand-in.
	logged, shown *usage.Session
}

// apply is Display.Apply that also withholds the names of unlisted work.
func (o *outgoing) apply(e *count.Entry) {
	logged := e.Session
	o.display.Apply(e)
	if len(o.repos) == 0 || o.display.HideProjects {
		return
	}
	if logged != o.logged {
		o.logged, o.shown = logged, e.Session
		if !o.lists(logged) {
			s := *e.Session
			s.Project, s.Repo, s.Branch = unlisted, unlisted, unlisted
			o.shown = &s
		}
	}
	e.Session = o.shown
}

// lists goes by the project where the log names no repository, as most agents' logs do not.
func (o *outgoing) lists(s *usage.Session) bool {
	name := cmp.Or(s.Repo, s.Project)
	return slices.ContainsFunc(o.repos, func(pattern string) bool { return wildcard.MatchFold(pattern, name) })
}
