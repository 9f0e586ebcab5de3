package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/pricefile"
	"github.com/codex-exporter/codex-exporter/internal/serve"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

// load reads the settings and the prices, and sets up the logger.
func (a *app) load() (serve.Settings, error) {
	s, err := a.readSettings()
	if err == nil {
		a.logger = s.Config.Log.Logger(a.stderr)
	}
	return s, err
}

func (a *app) readConfig() (*config.Config, error) {
	c, err := config.Load(a.flags, a.env)
	if err == nil && a.demoDir != "" {
		c, err = demoConfig(a, &c)
	}
	if err != nil {
		return nil, err
	}
	return &c, agents.Check(&c)
}

func (a *app) readSettings() (serve.Settings, error) {
	c, err := a.readConfig()
	if err != nil {
		return serve.Settings{}, err
	}
	prices, err := pricefile.Load(c, c.Log.Logger(a.stderr))
	if err != nil {
		return serve.Settings{}, config.Invalid(err)
	}
	return serve.Settings{Config: c, Prices: prices}, nil
}

// findHomes returns the configured homes. A named home must exist.
func (a *app) findHomes(c *config.Config, known func(agent string) []string) ([]source.Home, error) {
	found := agents.Find(c, a.env, known)
	for _, home := range found.Missing {
		if home.Named {
			return nil, fmt.Errorf("cannot read the home %s: %w (homes are set by %s)", home.Path, cmp.Or(errors.Unwrap(home.Err), home.Err), c.Origin("homes"))
		}
		a.logger.Info("There is no home here yet", "path", home.Path)
	}
	if found.IsEmpty() {
		a.logger.Info("No agent has left logs here; to look at made-up ones, run: codex-exporter serve --demo")
	}
	for _, p := range found.Unreadable {
		a.logger.Warn("Cannot look for a home here", "path", p.Path, "err", p.Err)
	}
	return found.Homes, nil
}

// unreadAgents names the agents whose logs are not read. A choice in the config file needs no reminder, unless a budget depends on it.
func (a *app) unreadAgents(c *config.Config) []string {
	if c.Origin("agents").Source == config.FromFile && c.Budgets == (config.Budgets{}) {
		return nil
	}
	return agents.Unread(c, a.env)
}

func (a *app) noteAgentsOff(c *config.Config) {
	if names := a.unreadAgents(c); len(names) > 0 {
		a.logger.Info(agents.UnreadNote(names))
	}
}

func (a *app) view(s serve.Settings) ledger.View { return ledger.NewView(s.Config, s.Prices, a.now) }

func (a *app) openLedger(ctx context.Context, s serve.Settings, mode ledger.Mode) (*ledger.Ledger, error) {
	return ledger.Open(ctx, s.Config.StateDir, mode, a.view(s), a.logger)
}

// ask is how every command but serve gets its answer. It catches the ledger up, on
// disk if it can take the lock, and calls question. That may be called again, and must then start afresh.
func (a *app) ask(ctx context.Context, s serve.Settings, question func(*ledger.Ledger) error) error {
	return a.askIn(ctx, s, ledger.Report, question)
}

func (a *app) askIn(ctx context.Context, s serve.Settings, mode ledger.Mode, question func(*ledger.Ledger) error) error {
	l, err := a.openLedger(ctx, s, mode)
	if err != nil {
		return err
	}
	err = a.catchUp(ctx, s, l, func() error { return question(l) })
	if err == nil {
		a.warnOfLosses(l)
		a.backUpIfDue(l)
	}
	return errors.Join(err, l.Close())
}

func (a *app) backUpIfDue(l *ledger.Ledger) {
	if l.Writes() && l.Backups.Due() {
		a.warnOf(l.Backups.Make(), "Cannot back up the ledger")
	}
}

// catchUp puts the configured homes in a ledger's view, reads their logs, and calls then.
func (a *app) catchUp(ctx context.Context, s serve.Settings, l *ledger.Ledger, then func() error) error {
	homes, err := a.findHomes(s.Config, l.Homes.KnownPaths)
	if err != nil {
		return err
	}
	l.Homes.Set(homes)
	if err := l.Recover(l.Backups.CatchUp(false)); err != nil {
		return err
	}
	return follow.New(l, a.logger).CatchUp(ctx, then)
}

func (a *app) warnOfLosses(l *ledger.Ledger) {
	if losses := l.Repairs.Losses(); len(losses) > 0 && l.Fault() == nil {
		a.logger.Warn("The ledger has had a loss; see 'codex-exporter ledger check'", "loss", losses[len(losses)-1].String())
	}
}

func (a *app) warnOf(err error, message string) {
	if err != nil {
		a.logger.Warn(message, "err", err)
	}
}
