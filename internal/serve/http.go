package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/exporter-toolkit/web"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
	page "github.com/codex-exporter/codex-exporter/internal/serve/web"
	"github.com/codex-exporter/codex-exporter/internal/serve/webconfig"
)

// A client that stalls is cut off after these. It never holds a lock meanwhile.
const (
	readTimeout  = 10 * time.Second
	writeTimeout = 30 * time.Second
	idleTimeout  = 5 * time.Minute
	stopTimeout  = 2 * time.Second
)

// Handler returns all routes, as they are served on a listener.
func (srv *Server) Handler(listener net.Listener, demo bool) http.Handler {
	allowed := func() []string { return srv.state.settings().Config.Web.AllowedHosts }
	pages := admit(srv.Refresh, srv.pages(demo))
	mux := srv.routes()
	if !isLoopback(listener) {
		mux.Handle("GET /", pages)
		return mux
	}
	mux.Handle("GET /", page.GuardHost(pages, allowed))
	return page.GuardBrowsers(mux, allowed)
}

// routes returns the routes for scrapers and probes.
func (srv *Server) routes() *http.ServeMux {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		exporter.NewCollector(srv.Snapshot),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	metrics := promhttp.HandlerFor(withoutDisabled(registry, srv.state), promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(srv.logger.Handler(), slog.LevelDebug), ErrorHandling: promhttp.ContinueOnError,
	})

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", admit(srv.Refresh, metrics))
	mux.HandleFunc("GET /-/healthy", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Healthy.\n") })
	mux.HandleFunc("GET /-/ready", func(w http.ResponseWriter, _ *http.Request) {
		if !srv.state.isReady() {
			http.Error(w, "The first scan has not ended.", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "Ready.\n")
	})
	return mux
}

// withoutDisabled applies metrics.disable to the Go and process metrics too.
func withoutDisabled(g prometheus.Gatherer, state *sharedState) prometheus.GathererFunc {
	return func() ([]*dto.MetricFamily, error) {
		families, err := g.Gather()
		c := state.settings().Config
		return slices.DeleteFunc(families, func(f *dto.MetricFamily) bool { return metrics.Disabled(c, f.GetName()) }), err
	}
}

// CheckWebConfig checks the TLS and password settings, if there are any.
func CheckWebConfig(c *config.Config) error {
	if err := webconfig.Check(c.Web.ConfigFile); err != nil {
		return config.Invalid(err)
	}
	return nil
}

// Listen opens the configured address, after checking the TLS and password settings.
func Listen(ctx context.Context, c *config.Config, logger *slog.Logger) (net.Listener, error) {
	if err := CheckWebConfig(c); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	encrypted, guarded := webconfig.Protection(c.Web.ConfigFile)
	if !isLoopback(listener) && (!encrypted || !guarded) {
		logger.Warn("Listening beyond loopback without both TLS and authentication: the network can see projects and spend; see --web.config.file",
			"address", listener.Addr().String())
	}
	scheme := "http"
	if encrypted {
		scheme = "https"
	}
	logger.Info("Listening", "url", scheme+"://"+listener.Addr().String()+"/")
	return listener, nil
}

// isLoopback reports whether only this machine can reach a listener.
func isLoopback(l net.Listener) bool {
	address, ok := l.Addr().(*net.TCPAddr)
	return ok && address.IP.IsLoopback()
}

// HTTP serves a handler until the context ends.
func HTTP(ctx context.Context, listener net.Listener, handler http.Handler, webConfig string, logger *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() {
		failed <- web.Serve(listener, server, &web.FlagConfig{WebConfigFile: &webConfig}, slog.New(warningsOnly{logger.Handler()}))
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // Only stalled clients are left.
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// warningsOnly drops the toolkit's announcements, which repeat ours.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
