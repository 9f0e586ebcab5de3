package serve

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// madeAtOnce bounds the answers that are being made, which takes far more memory than sending one.
	madeAtOnce = 2
	// heldAtOnce also counts those that are being sent. It takes that many stalled clients to hold up another.
	heldAtOnce = 32
	// placeTimeout leaves a request that has waited for a place some time to be answered.
	placeTimeout = writeTimeout - 10*time.Second
)

// admit calls refresh before each request, and bounds the requests in flight.
// Each handler has places of its own, so slow pages keep no scrape waiting.
func admit(refresh func(context.Context), next http.Handler) http.Handler {
	held := semaphore.NewWeighted(heldAtOnce)
	making := semaphore.NewWeighted(madeAtOnce)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refresh(r.Context())
		ctx, cancel := context.WithTimeout(r.Context(), placeTimeout)
		defer cancel()
		answer := &buffered{ResponseWriter: w}
		answered := false
		inPlace(ctx, held, func() {
			inPlace(ctx, making, func() {
				next.ServeHTTP(answer, r)
				answered = true
			})
			_, _ = answer.body.WriteTo(w) // It fails only if the client has gone.
		})
		if !answered {
			w.Header().Set("Retry-After", "5")
			http.Error(w, "Too many requests are being answered. Try again.", http.StatusServiceUnavailable)
		}
	})
}

// inPlace does some work once a place is free, unless the context ends first.
func inPlace(ctx context.Context, places *semaphore.Weighted, work func()) {
	if places.Acquire(ctx, 1) == nil {
		defer places.Release(1)
		work()
	}
}

// buffered keeps an answer's body, so that making it never waits for the client.
type buffered struct {
	http.ResponseWriter
	body bytes.Buffer
}

func (b *buffered) Write(p []byte) (int, error) { return b.body.Write(p) }
