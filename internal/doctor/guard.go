package doctor

import (
	"github.com/codex-exporter/codex-exporter/internal/budget/hooks"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/source"
)

// checkGuard finds installed hooks that will not hold the budgets. Missing hooks are no problem: a budget may be only for notify.
func (e *Exam) checkGuard(homes []source.Home) check {
	c := check{name: "guard"}
	if e.Config.Budgets == (config.Budgets{}) {
		return c
	}
	sites, _, err := hooks.HomeSites(e.Config, e.Env, homes)
	if err != nil {
		c.add(Problem, "Cannot read the hooks: %v", err)
	}
	levels := map[hooks.Level]Level{hooks.Working: OK, hooks.Missing: Note, hooks.Broken: Problem, hooks.Idle: Problem}
	for _, site := range sites {
		state := site.Check()
		c.add(levels[state.Level], "%s", state.Text).Advice = state.Advice
	}
	return c
}
