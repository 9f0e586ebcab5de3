package notify

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/budget"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

const (
	attemptTime = 10 * time.Second
	// stopGrace lets an attempt that is under way end, so that a restart does not repeat it.
	stopGrace = time.Second
	// longestWait makes up for timers that stand still while the machine sleeps.
	longestWait = time.Minute
	// longestRetryAfter keeps one wrong answer from silencing a target for good.
	longestRetryAfter = 24 * time.Hour
)

// retries are the pauses after each failure in a row. The last one repeats.
var retries = []time.Duration{time.Second, 4 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute}

// View is what a running serve has at one moment.
type View struct {
	Config *config.Config
	// OpenLedger is nil until the first scan has ended.
	OpenLedger func() (*ledger.Ledger, error)
	// Changed is closed when the settings or the usage change.
	Changed <-chan struct{}
}

// Notifier tells one target. What it has told is kept in the state folder.
type Notifier struct {
	target Target
	logger *slog.Logger
	now    func() time.Time
	path   string
	told   budget.Memory
	// failures counts the attempts that failed in a row. None is made before retryAt.
	failures int
	retryAt  time.Time
}

// New returns a Notifier. There must be only one for each target and state folder.
func New(target Target, stateDir string, logger *slog.Logger, now func() time.Time) *Notifier {
	path := filepath.Join(stateDir, "notified-"+target.Name+".json")
	return &Notifier{target: target, logger: logger.With("target", target.Name), now: now, path: path, told: budget.Load(path)}
}

// Run tells the target until the context ends.
func (n *Notifier) Run(ctx context.Context, look func() View) {
	for ctx.Err() == nil {
		view := look()
		var later <-chan time.Time
		if again := n.Tell(ctx, view); !again.IsZero() {
			later = time.After(again.Sub(n.now()))
		}
		select {
		case <-ctx.Done():
		case <-view.Changed:
		case <-later:
		}
	}
}

// Tell sends what is due. A notice stays due until it has arrived. Since no log announces a
// reset or a retry, Tell returns when to call it again. That is zero if there is nothing to wait for.
func (n *Notifier) Tell(ctx context.Context, view View) (again time.Time) {
	c := view.Config
	if !n.target.isSet(c.Notify) || view.OpenLedger == nil {
		return time.Time{}
	}
	now := n.now().In(c.Timezone.Location)
	again = now.Add(longestWait)
	if now.Before(n.retryAt) {
		return earlier(again, n.retryAt)
	}
	limits, err := readLimits(view, now)
	if err != nil {
		n.logger.Warn("Cannot check the budgets; will try again", "err", err)
		return again
	}
	for _, limit := range limits {
		if !n.tellOf(ctx, c.Notify, limit, now) {
			return earlier(again, n.retryAt)
		}
		if limit.Ends.After(now) {
			again = earlier(again, limit.Ends)
		}
	}
	return again
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// tellOf reports whether nothing about the limit is still due.
func (n *Notifier) tellOf(ctx context.Context, c config.Notify, limit query.Limit, now time.Time) bool {
	levels := slices.Sorted(slices.Values(c.At))
	for ctx.Err() == nil {
		due := next(limit, levels, n.told, now)
		if due == nil {
			return true
		}
		if due.text != "" && !n.deliver(ctx, c, due.text) {
			return false
		}
		due.remember(n.told)
		n.save(now)
	}
	return false
}

func (n *Notifier) save(now time.Time) {
	if err := n.told.Save(n.path, now); err != nil {
		n.logger.Warn("Cannot record a notification, so a restart will repeat it", "err", err)
	}
}

// deliver makes one attempt, and after a failure sets the time of the next.
func (n *Notifier) deliver(ctx context.Context, c config.Notify, text string) bool {
	err := n.attempt(ctx, c, text)
	if err == nil {
		n.failures = 0
		return true
	}
	pause := retries[min(n.failures, len(retries)-1)]
	if answer, ok := errors.AsType[refusal](err); ok {
		pause = max(pause, min(answer.retryAfter, longestRetryAfter))
	}
	n.failures++
	n.retryAt = n.now().Add(pause)
	n.logger.Error("Cannot notify; will try again", "text", text, "after", pause, "err", err)
	return false
}

func (n *Notifier) attempt(ctx context.Context, c config.Notify, text string) error {
	sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), attemptTime)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })
	defer stop()
	return n.target.send(sending, c, text)
}
