package cli

import (
	"context"
	"log/slog"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/pricefile"
	"github.com/codex-exporter/codex-exporter/internal/serve"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// loadForServe is load for a command that publishes. Counters keep the price at which a request
// was published, so the start waits for prices_url if it has never been fetched, or if no later fetch will come.
func loadForServe(ctx context.Context, a *app, once bool) (serve.Settings, error) {
	c, err := readServeConfig(a)
	if err != nil {
		return serve.Settings{}, err
	}
	a.logger = c.Log.Logger(a.stderr)
	if due, lacking := pricefile.Due(c, a.now()); lacking || due && once {
		serve.FetchPrices(ctx, c, a.now(), a.logger)
	}
	settings, err := withPricesOrLastGood(c, pricefile.LoadAndKeep, a.logger)
	if settings.PricesFault != nil {
		a.logger.Error("Cannot use the price file; using its last good copy until it is mended", "err", settings.PricesFault)
	}
	return settings, err
}

// reloadForServe reads the settings and the prices again.
func reloadForServe(a *app, stateDir string) (serve.Settings, error) {
	c, err := readServeConfig(a)
	if err != nil {
		return serve.Settings{}, err
	}
	inUse := *c
	inUse.StateDir = stateDir // A new state folder takes effect at the next start.
	prices, err := pricefile.LoadAndKeep(&inUse, a.logger)
	return serve.Settings{Config: c, Prices: prices}, err
}

// readServeSettings fails where a start of serve would, and also for a price file that has only a last good copy.
func readServeSettings(a *app) (serve.Settings, error) {
	s, err := a.readSettings()
	if err != nil {
		return s, err
	}
	return s, s.Config.CheckNotify()
}

// readServeConfig also checks what no other command needs.
func readServeConfig(a *app) (*config.Config, error) {
	c, err := a.readConfig()
	if err != nil {
		return nil, err
	}
	return c, c.CheckNotify()
}

// readSettingsOrLastGood is for the commands that must go on with a bad price file, so that a typo lifts no budget.
func readSettingsOrLastGood(a *app) (serve.Settings, error) {
	c, err := a.readConfig()
	if err != nil {
		return serve.Settings{}, err
	}
	return withPricesOrLastGood(c, pricefile.Load, c.Log.Logger(a.stderr))
}

// withPricesOrLastGood loads the prices. If that fails, it takes the last good copy of the user's file, and notes the fault.
func withPricesOrLastGood(c *config.Config, load func(*config.Config, *slog.Logger) (*pricing.Table, error), logger *slog.Logger) (serve.Settings, error) {
	prices, fault := load(c, logger)
	if fault == nil {
		return serve.Settings{Config: c, Prices: prices}, nil
	}
	prices, err := pricefile.LastGood(c, logger)
	if err != nil {
		return serve.Settings{}, config.Invalid(fault)
	}
	return serve.Settings{Config: c, Prices: prices, PricesFault: fault}, nil
}

// fetchPricesIfDue is for a push at the end of a job, which must not take longer than a limit.
func fetchPricesIfDue(ctx context.Context, a *app, c *config.Config, limit time.Duration) {
	if due, _ := pricefile.Due(c, a.now()); due {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		serve.FetchPrices(ctx, c, a.now(), a.logger)
	}
}
