package serve

import (
	"log/slog"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

// homeFinder looks for the homes before each sweep, and logs once what it cannot read.
type homeFinder struct {
	env    config.Env
	logger *slog.Logger
	// missing has paths, and unread the names of agents. Each list is replaced, never changed, since the page keeps it.
	missing, unread []string
}

// update puts the homes in the ledger's view.
func (f *homeFinder) update(l *ledger.Ledger, c *config.Config) {
	found := agents.Find(c, f.env, l.Homes.KnownPaths)
	l.Homes.Set(found.Homes)

	var missing []string
	warn := func(message, path string, err error) {
		missing = append(missing, path)
		if !slices.Contains(f.missing, path) {
			f.logger.Warn(message, "path", path, "err", err)
		}
	}
	for _, home := range found.Missing {
		warn("Waiting for a home that does not exist yet", home.Path, home.Err)
	}
	for _, p := range found.Unreadable {
		warn("Cannot look for a home here", p.Path, p.Err)
	}
	slices.Sort(missing)
	f.missing = slices.Compact(missing)

	unread := agents.Unread(c, f.env)
	if len(unread) > 0 && !slices.Equal(unread, f.unread) {
		f.logger.Info(agents.UnreadNote(unread))
	}
	f.unread = unread
}
