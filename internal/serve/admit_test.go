package serve

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestRequestsWaitForAPlace(t *testing.T) {
	for _, c := range []struct {
		each     time.Duration
		answered int64
	}{
		{time.Second / 100, 600},
		{7 * time.Second, 3 * 2}, // Places are free at 0, 7 and 14 seconds, and the wait ends at 20.
	} {
		synctest.Test(t, func(t *testing.T) {
			var inFlight, answered, refused atomic.Int64
			handler := admit(func(context.Context) {}, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				if n := inFlight.Add(1); n > 2 {
					t.Errorf("%d requests are in flight", n)
				}
				time.Sleep(c.each)
				inFlight.Add(-1)
				answered.Add(1)
			}))
			var clients sync.WaitGroup
			for range 600 {
				clients.Go(func() {
					w := httptest.NewRecorder()
					handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
					if w.Code == http.StatusServiceUnavailable {
						refused.Add(1)
					}
				})
			}
			clients.Wait()
			if answered.Load() != c.answered || refused.Load() != 600-c.answered {
				t.Errorf("at %v each, %d were answered and %d refused", c.each, answered.Load(), refused.Load())
			}
		})
	}
}

// stalled is a client that reads nothing for a minute.
type stalled struct{ http.ResponseWriter }

func (stalled) Write(p []byte) (int, error) {
	time.Sleep(time.Minute)
	return len(p), nil
}

func TestSomeStalledClientsHoldUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		routes := newTestServer(t, t.TempDir()).routes()
		var clients sync.WaitGroup
		defer clients.Wait()
		for range 31 {
			clients.Go(func() {
				routes.ServeHTTP(stalled{httptest.NewRecorder()}, httptest.NewRequest(http.MethodGet, "/metrics", nil))
			})
		}
		synctest.Wait()
		began := time.Now()
		if status, _ := ask(routes, "/metrics"); status != http.StatusOK || time.Since(began) != 0 {
			t.Errorf("status %d after %v", status, time.Since(began))
		}
	})
}
