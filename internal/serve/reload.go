package serve

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/pricefile"
)

// After a failed fetch, the pause doubles from priceCheck up to lastPriceRetry.
const (
	priceCheck     = time.Minute
	lastPriceRetry = time.Hour
)

var errOtherEndpoint = errors.New("the push has been turned off or has another endpoint; restart to apply that")

// Reloader gives a Server new settings when their files change, or when it is asked to. It also fetches prices_url daily.
type Reloader struct {
	load func() (Settings, error)
	// config is the last one that was loaded.
	config atomic.Pointer[config.Config]
	// loaded describes the files at the last load, and seen at the last look.
	loaded, seen []fileStamp
}

// fileStamp tells whether a file has changed. It has only the path of a file that is missing.
type fileStamp struct {
	path           string
	size, modified int64
	mode           os.FileMode
}

// NewReloader must be called soon after the settings were read.
func NewReloader(c *config.Config, load func() (Settings, error)) *Reloader {
	r := &Reloader{load: load}
	r.config.Store(c)
	r.loaded = r.stamps()
	return r
}

// Run goes on until the context ends.
func (r *Reloader) Run(ctx context.Context, srv *Server, requests <-chan os.Signal) {
	var fetching sync.WaitGroup
	defer fetching.Wait()
	reloaded := make(chan struct{}, 1)
	fetching.Go(func() { r.keepPricesCurrent(ctx, srv, reloaded) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-requests:
		case <-time.After(r.config.Load().SweepInterval):
			if !r.filesHaveChanged() {
				continue
			}
		}
		r.loaded = r.stamps()
		srv.reload(ctx, r.loadChecked)
		nudge(reloaded)
	}
}

// filesHaveChanged waits until two looks agree, so that a file is not read while it is being written or replaced.
func (r *Reloader) filesHaveChanged() bool {
	before := r.seen
	r.seen = r.stamps()
	return slices.Equal(before, r.seen) && !slices.Equal(r.seen, r.loaded)
}

func (r *Reloader) stamps() (stamps []fileStamp) {
	c := r.config.Load()
	for _, path := range slices.Concat(c.Paths, pricefile.Paths(c)) {
		stamp := fileStamp{path: path}
		if info, err := os.Stat(path); err == nil {
			stamp = fileStamp{path, info.Size(), info.ModTime().UnixNano(), info.Mode()}
		}
		stamps = append(stamps, stamp)
	}
	return stamps
}

// loadChecked refuses settings that are meant for another endpoint, or for none. The push goes on
// until the next start, and must not carry the agents and repositories that the old settings kept from it.
func (r *Reloader) loadChecked() (Settings, error) {
	s, err := r.load()
	if err != nil {
		return s, err
	}
	old := r.config.Load()
	if old.Pushes() && (s.Config.OTLP.Endpoint != old.OTLP.Endpoint || old.ForRecords() != nil && s.Config.ForRecords() == nil) {
		return s, errOtherEndpoint
	}
	next := *s.Config
	next.StateDir = old.StateDir
	r.config.Store(&next)
	return s, nil
}

// keepPricesCurrent looks at the clock often, since a timer of a day stands still while a laptop sleeps.
// It only stores the list; Run then finds the file changed.
func (r *Reloader) keepPricesCurrent(ctx context.Context, srv *Server, reloaded <-chan struct{}) {
	for pause := priceCheck; ; {
		c := r.config.Load()
		if due, _ := pricefile.Due(c, srv.now()); due && !FetchPrices(ctx, c, srv.now(), srv.logger) {
			pause = min(2*pause, lastPriceRetry)
		} else {
			pause = priceCheck
		}
		select {
		case <-ctx.Done():
			return
		case <-reloaded:
		case <-time.After(pause):
		}
	}
}

// FetchPrices fetches prices_url, logs the outcome, and reports whether it worked.
func FetchPrices(ctx context.Context, c *config.Config, now time.Time, logger *slog.Logger) bool {
	fetch, err := pricefile.Update(ctx, c, now)
	switch {
	case err == nil:
		logger.Info("Fetched the prices", "url", fetch.Address)
	case !errors.Is(ctx.Err(), context.Canceled):
		logger.Error("Cannot update the prices; keeping the ones that are here", "err", err)
	}
	return err == nil
}
