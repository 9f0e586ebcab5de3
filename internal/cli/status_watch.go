package cli

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/cli/status"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/serve"
	"github.com/codex-exporter/codex-exporter/internal/source"
)

const (
	// watchTick is how often the pane may be drawn, and so how soon it follows a change of size.
	watchTick = time.Second
	// rereadEvery finds what a look at the recent logs cannot: a resumed old log, a merge, a new home.
	rereadEvery = 5 * time.Minute
)

// watcher reads the ledger only when a log has changed, and does not hold it open in between.
type watcher struct {
	app      *app
	settings serve.Settings

	spending *query.Spending
	sessions []*query.ActiveSession
	sources  []source.Source
	recent   source.Recent
	stamps   map[string]source.Stamp
	// nextLook keeps looking to 0.2% of a core, and reading to a tenth.
	nextLook, nextRead time.Time
}

func watchStatus(ctx context.Context, a *app, settings serve.Settings) error {
	ctx, stop := untilStopped(ctx)
	defer stop()
	w := watcher{app: a, settings: settings}
	if err := w.read(ctx); err != nil {
		return err
	}
	a.logger = slog.New(slog.DiscardHandler) // The first reading has given any warning, and more would spoil the pane.
	s := status.OpenScreen(a.rawStdout)
	defer s.Close()
	ticker := time.NewTicker(watchTick)
	defer ticker.Stop()
	for {
		if err := s.Draw(status.Pane{Summary: w.spending.Summary(), Sessions: w.sessions}); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := w.update(ctx); err != nil && ctx.Err() == nil {
			return err
		}
	}
}

func (w *watcher) update(ctx context.Context) error {
	began := time.Now()
	if began.Before(w.nextLook) {
		return nil
	}
	stamps := w.look()
	w.nextLook = began.Add(min(500*time.Since(began), 30*time.Second))
	if maps.Equal(stamps, w.stamps) && began.Before(w.nextRead) {
		return nil
	}
	w.stamps = stamps
	err := w.read(ctx)
	if rested := began.Add(10 * time.Since(began)); rested.After(w.nextLook) {
		w.nextLook = rested
	}
	return err
}

// look returns the stamps of the logs that may be in use.
func (w *watcher) look() map[string]source.Stamp {
	stamps := map[string]source.Stamp{}
	for _, s := range w.sources {
		for _, log := range s.ListRecent(w.recent).Logs {
			stamps[log.Path] = log.Stamp
		}
	}
	return stamps
}

func (w *watcher) read(ctx context.Context) error {
	now := w.app.now()
	w.nextRead = time.Now().Add(rereadEvery)
	var spending *query.Spending
	var sessions []*query.ActiveSession
	err := w.app.ask(ctx, w.settings, func(l *ledger.Ledger) (err error) {
		w.sources, w.recent = nil, source.Recent{Since: now.Add(-24 * time.Hour)}
		for _, home := range l.Homes.InView() {
			began, err := l.Intake.ActiveSince(home, w.recent.Since)
			if err != nil {
				return err
			}
			w.sources = append(w.sources, home.Source)
			w.recent.Began = append(w.recent.Began, began...)
		}
		if spending, err = query.ReadPresent(l, w.settings.Config, w.app.now); err != nil {
			return err
		}
		sessions, err = query.ReadActiveSessions(l, now)
		return err
	})
	if err == nil {
		w.spending, w.sessions = spending, sessions
	}
	return err
}
