package serve

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/pricing"
)

func newTestServer(t *testing.T, home string) *Server {
	return newServerWith(t, config.Default(), home)
}

func newServerWith(t *testing.T, c config.Config, home string) *Server {
	logger := slog.New(slog.DiscardHandler)
	c.Homes, c.SweepInterval = []config.Home{{Agent: "codex", Path: home}}, time.Hour
	c.StateDir = t.TempDir()
	c.Metrics.Disable = []string{"go_*"}
	l, err := ledger.Open(t.Context(), c.StateDir, ledger.Serve, ledger.NewView(&c, pricing.Default(), time.Now), logger)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return NewServer(l, Settings{Config: &c, Prices: pricing.Default()}, config.Env{}, logger, time.Now)
}

func get(srv *Server, path string) (status int, body string) {
	w := httptest.NewRecorder()
	srv.routes().ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w.Code, w.Body.String()
}

func requestsShown(srv *Server) (n float64) {
	for _, family := range srv.Snapshot().Families {
		for _, series := range family.Series {
			if family.Metric.Name == "codex.usage.requests" {
				n += series.Value
			}
		}
	}
	return n
}

// The clock of these tests stands still while anything works, so a slow machine cannot use up a scrape's wait.
func TestANewRequestIsInTheVeryNextScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home, first := t.TempDir(), synth.NewThread(1, time.Now())
		if err := first.AppendTurn(home, 1); err != nil {
			t.Fatal(err)
		}
		srv := newTestServer(t, home)
		if status, _ := get(srv, "/-/ready"); status != http.StatusServiceUnavailable {
			t.Errorf("ready before the first scan: %d", status)
		}
		if _, body := get(srv, "/metrics"); strings.Contains(body, "codex_usage_") || strings.Contains(body, "go_goroutines") ||
			!strings.Contains(body, "codex_exporter_ready 0") {
			t.Errorf("before the first scan:\n%s", body)
		}

		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { srv.Run(ctx) })
		defer running.Wait()
		defer stop()
		<-srv.Ready()
		for i, thread := range []*synth.Thread{first, synth.NewThread(2, time.Now()), first} {
			if err := thread.AppendTurn(home, 1); err != nil {
				t.Fatal(err)
			}
			if status, _ := get(srv, "/metrics"); status != http.StatusOK || requestsShown(srv) != float64(i+2) {
				t.Errorf("scrape %d: status %d, %v requests", i, status, requestsShown(srv))
			}
		}
	})
}

func TestAScrapeWaits250MillisecondsForABusyReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := t.TempDir()
		srv := newTestServer(t, home)
		if err := synth.NewThread(1, time.Now()).AppendTurn(home, 1); err != nil {
			t.Fatal(err)
		}
		if err := srv.Scan(t.Context()); err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		if _, body := get(srv, "/metrics"); time.Since(began) != 250*time.Millisecond || !strings.Contains(body, "codex_usage_requests_total") {
			t.Errorf("after %v:\n%s", time.Since(began), body)
		}
	})
}
