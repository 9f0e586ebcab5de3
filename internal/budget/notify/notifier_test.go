package notify

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

func TestANoticeStaysDueUntilItHasArrived(t *testing.T) {
	const failures = 8
	attempts := 0
	target := Target{Name: "test", send: func(context.Context, config.Notify, string) error {
		attempts++
		if attempts <= failures {
			return errors.New("down")
		}
		return nil
	}}
	dir := t.TempDir()
	for range 2 * failures {
		tellOfASpentBudget(t.Context(), target, dir)
	}
	if attempts != failures+1 {
		t.Errorf("%d attempts with %d failures", attempts, failures)
	}
}

func TestNoAttemptIsMadeBeforeRetryAfter(t *testing.T) {
	for header, want := range map[string]time.Duration{"": time.Second, "soon": time.Second, "45": 45 * time.Second} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		}))
		defer server.Close()
		now := time.Now()
		c := config.Default()
		c.Notify.Webhook = server.URL
		n := New(Targets[1], t.TempDir(), slog.New(slog.DiscardHandler), func() time.Time { return now })
		n.deliver(t.Context(), c.Notify, "text")
		again := n.Tell(t.Context(), View{Config: &c, OpenLedger: func() (*ledger.Ledger, error) { return nil, errors.New("it should wait") }})
		if got := again.Sub(now); got != want {
			t.Errorf("Retry-After: %s waits %s, want %s", header, got, want)
		}
	}
}

func TestAStopEndsAHangingTargetAndLeavesItsNoticeDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		tellOfASpentBudget(ctx, Target{Name: "test", send: func(ctx context.Context, _ config.Notify, _ string) error {
			<-ctx.Done()
			return ctx.Err()
		}}, dir)
		sent := 0
		tellOfASpentBudget(t.Context(), Target{Name: "test", send: func(context.Context, config.Notify, string) error {
			sent++
			return nil
		}}, dir)
		if took := time.Since(began); sent != 1 || took != 2*time.Second {
			t.Errorf("sent %d, after %s", sent, took)
		}
	})
}

func tellOfASpentBudget(ctx context.Context, target Target, dir string) {
	limit := query.NewBudget("budgets.day", "it", 1, query.Sum{Cost: 2e9})
	New(target, dir, slog.New(slog.DiscardHandler), time.Now).tellOf(ctx, config.Notify{At: []float64{100}}, limit, time.Now())
}
