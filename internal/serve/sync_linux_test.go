package serve

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

// Linux refuses to sync /dev/null. With that in the WAL's place, an error shows that the call was made.
func TestWhatWasPublishedIsForcedToTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := t.TempDir()
		srv := newTestServer(t, home)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { srv.Run(ctx) })
		defer running.Wait()
		defer stop()
		synctest.Wait()

		wal := filepath.Join(srv.state.Config.StateDir, "ledger.db-wal")
		err := errors.Join(os.Remove(wal), os.Symlink(os.DevNull, wal), synth.NewThread(1, time.Now()).AppendTurn(home, 3))
		if err != nil || srv.health.saveErrors.Load() != 0 {
			t.Fatal(err, srv.health.saveErrors.Load())
		}
		get(srv, "/metrics")
		synctest.Wait()
		if requestsShown(srv) != 3 || srv.health.saveErrors.Load() != 1 {
			t.Errorf("%v requests were published, and %d syncs of them tried", requestsShown(srv), srv.health.saveErrors.Load())
		}
	})
}
