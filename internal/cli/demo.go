package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

const (
	demoName = "demo"
	// demoPace is the time between the made-up requests.
	demoPace = 6 * time.Second
)

// startDemo puts a made-up home and a temporary state in place of the user's,
// for all settings read from now on. stop removes them.
func startDemo(ctx context.Context, a *app) (stop func() error, err error) {
	users, err := config.Load(a.flags, a.env)
	if err != nil {
		return nil, err
	}
	a.logger = users.Log.Logger(a.stderr)
	if a.demoDir, err = os.MkdirTemp("", "codex-exporter-demo-"); err != nil {
		return nil, fmt.Errorf("cannot make the demo's folder: %w", err)
	}
	c, err := demoConfig(a, &users)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(a.demoDir))
	}
	if users.Pushes() && !c.Pushes() {
		a.logger.Warn("The demo is not pushed to the configured endpoint; name one with --otlp-endpoint if you want that")
	}
	demo, err := synth.NewDemo(c.Homes[0].Path, synth.Options{End: a.now().In(c.Timezone.Location)})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot write the demo: %w", err), os.RemoveAll(a.demoDir))
	}
	a.logger.Warn("This is a demo: all usage is made up, and is removed on exit", "home", c.Homes[0].Path, "state", c.StateDir)

	ctx, cancel := context.WithCancel(ctx)
	var writer sync.WaitGroup
	logger := a.logger
	writer.Go(func() { playDemo(ctx, demo, a.now, logger) })
	return func() error {
		cancel()
		writer.Wait()
		return os.RemoveAll(a.demoDir)
	}, nil
}

func playDemo(ctx context.Context, demo *synth.Demo, now func() time.Time, logger *slog.Logger) {
	ticker := time.NewTicker(demoPace)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if err := demo.Step(now()); err != nil {
				logger.Error("Cannot add to the demo, so it stands still", "err", err)
				return
			}
		}
	}
}

// demoConfig starts from the defaults and this command's flags, and takes from the user's settings only
// how to listen and log. So no setting, present or future, can mix made-up usage with real usage.
func demoConfig(a *app, users *config.Config) (config.Config, error) {
	c, err := config.LoadFlagsOnly(a.flags, a.env)
	if err != nil {
		return c, err
	}
	if (c.OTLP.Enabled || c.OTLP.Records) && !c.Pushes() {
		return c, usageErrorf("the demo takes no endpoint from your settings or variables; name one with --otlp-endpoint")
	}
	c.Listen = users.Listen
	c.Web = users.Web
	c.Log = users.Log

	c.Agents = []string{"codex"}
	c.Homes = []config.Home{{Agent: "codex", Name: demoName, Path: filepath.Join(a.demoDir, "home")}}
	c.StateDir = filepath.Join(a.demoDir, "state")
	c.Budgets = config.Budgets{Day: 20, Week: 80, Month: 350}
	labels := map[string]string{"team": demoName, "user": demoName}
	maps.Copy(labels, c.Labels.Constant)
	c.Labels.Constant = labels
	return c, nil
}
