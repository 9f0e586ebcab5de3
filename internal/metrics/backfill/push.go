package backfill

import (
	"context"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/metrics/push"
)

// overloadRetries waits out a quarter of a minute of overload.
const overloadRetries = 6

// LiveIdentity is that of the push if there is one, and else that of a plain scrape config.
func LiveIdentity(ctx context.Context, c *config.Config) (push.Identity, error) {
	if c.OTLP.Endpoint != "" {
		return push.LastingIdentity(ctx, c)
	}
	id := push.Identity{}
	id.Relabel(push.DefaultJob, c.Listen)
	if c.Listen == config.ListenOff {
		id.Relabel("", config.Default().Listen)
	}
	return id, nil
}

// Push sends the samples, oldest first, and returns how many points arrived.
// After a failure, next is the time from which to go on.
func (s *Samples) Push(ctx context.Context, client *push.Client, progress Progress) (done int64, next time.Time, err error) {
	// The first request finds a wrong setting, which waiting does not mend.
	client.Retries = push.FinalRetries
	for batch, points := range s.Batches(push.MaxPoints) {
		if err := client.Push(ctx, batch...); err != nil {
			return done, batch[0].Time, err
		}
		client.Retries = overloadRetries
		done += int64(points)
		progress(done)
	}
	return done, time.Time{}, nil
}
