package query

import (
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Titles holds the agents' own names for sessions, by id. They come from prompts,
// so they are read to be shown to the user, and go into nothing that is stored or sent.
type Titles map[string]string

// ReadTitles reads the titles in a ledger's homes. It returns none unless the setting show_titles is on.
func ReadTitles(c *config.Config, l *ledger.Ledger) Titles {
	if !c.ShowTitles {
		return nil
	}
	const longest = 60
	titles := Titles{}
	for _, agent := range agents.All() {
		for _, home := range l.Homes.InView() {
			if home.Agent != agent.Name || agent.Titles == nil {
				continue
			}
			for id, title := range agent.Titles(home.Path) {
				titles[id] = human.Clip(strings.Join(strings.Fields(title), " "), longest)
			}
		}
	}
	return titles
}
