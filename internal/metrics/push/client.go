// Package push sends snapshots and records to an OTLP endpoint.
package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/proto"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/config"
)

const (
	// FinalRetries is for a push that no other will follow.
	FinalRetries = 2

	firstRetryWait = 250 * time.Millisecond
	// mostPatience is the longest that a request waits for an endpoint that has asked for a pause, and
	// mostPause the longest pause that is believed.
	mostPatience = time.Minute
	mostPause    = time.Hour
)

// sender sends the requests of one signal to one endpoint. It is not safe for concurrent use.
type sender struct {
	// Retries is how often a request is sent again while the endpoint is unavailable, each time after twice the wait.
	Retries int

	target   *target
	identity Identity
	logger   *slog.Logger
	// connection is nil before the first request and after a failed one.
	connection connection
	// busy is the last answer that asked for a pause, which ends at notBefore.
	busy      error
	notBefore time.Time
}

func newSender(c *config.Config, signal signal, id Identity, logger *slog.Logger) (sender, error) {
	t, err := newTarget(c, signal)
	if err == nil && hasCertificates(&t.OTLP) && !t.encrypted() {
		logger.Warn("The OTLP certificates are not used, because the endpoint is not https", "endpoint", t.String())
	}
	return sender{target: t, identity: id, logger: logger}, err
}

// Endpoint is where the requests go, without credentials.
func (s *sender) Endpoint() string { return s.target.String() }

// Close drops the connection. A later request makes a new one.
func (s *sender) Close() {
	if s.connection != nil {
		s.connection.close()
		s.connection = nil
	}
}

func (s *sender) send(ctx context.Context, request proto.Message) error {
	var err error
	for attempt := range s.Retries + 1 {
		wait := time.Until(s.notBefore)
		if attempt > 0 {
			s.logger.Debug("Will try the push again", "err", err)
			wait = max(wait, firstRetryWait<<(attempt-1))
		}
		if wait > 0 && !sleep(ctx, wait) {
			return cmp.Or(err, s.busy)
		}
		err = s.sendOnce(ctx, request)
		if err == nil || failureOf(err).verdict != unavailable {
			break
		}
	}
	return err
}

// sleep gives up at once if the wait would outlast the context, or mostPatience.
func sleep(ctx context.Context, wait time.Duration) (slept bool) {
	deadline, hasDeadline := ctx.Deadline()
	if wait > mostPatience || hasDeadline && time.Until(deadline) < wait {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}

func (s *sender) sendOnce(ctx context.Context, request proto.Message) error {
	if s.connection == nil {
		connection, err := s.target.connect()
		if err != nil {
			return s.describe(failure{verdict: refused, cause: err.Error()})
		}
		s.connection = connection
	}
	ctx, cancel := context.WithTimeout(ctx, s.target.Timeout)
	defer cancel()
	err := s.connection.send(ctx, request)
	if err == nil {
		return nil
	}
	f := failureOf(err)
	if f.verdict == partial && f.rejected == 0 {
		s.logger.Debug("The endpoint accepted the push with a warning", "warning", s.target.secrets.hide(f.cause))
		return nil
	}
	if f.verdict == unavailable {
		// After a sleep the connection may be dead, and gRPC would wait minutes to redial.
		s.Close()
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			f.cause = "Timeout exceeded: " + f.cause
		}
	}
	err = s.describe(f)
	if f.wait > 0 {
		s.busy = err
		s.notBefore = time.Now().Add(min(f.wait, mostPause))
	}
	return err
}

// describe names the endpoint in a failure, and takes out any secret.
func (s *sender) describe(f failure) error {
	cause := s.target.secrets.hide(f.cause)
	f.cause = fmt.Sprintf("cannot push to %s over %s: %s", s.target, s.target.Protocol, cause)
	if f.wait > 0 {
		f.cause += fmt.Sprintf("; it asks for a pause of %s", f.wait.Round(time.Millisecond))
	}
	return &f
}

// Client pushes metrics.
type Client struct{ sender }

// New checks the settings, which must have an endpoint, and reads the certificates. It sends nothing.
func New(c *config.Config, id Identity, logger *slog.Logger) (*Client, error) {
	s, err := newSender(c, metricsSignal, id, logger)
	if err != nil {
		return nil, err
	}
	if c.OTLP.WantsDelta {
		logger.Warn("Delta temporality was asked for, but the push is always cumulative, so that a failed push loses nothing; " +
			"for a delta backend, push through a Collector with the cumulativetodelta processor")
	}
	return &Client{s}, nil
}

// Check sends a request with no points, to learn whether the endpoint accepts pushes.
func Check(ctx context.Context, c *config.Config, logger *slog.Logger) error {
	client, err := New(c, configuredIdentity(c), logger)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.sendMetrics(ctx, nil)
}

// Push sends snapshots in their order, in as few requests as their size allows. A request that is
// refused does not hold back those after it, but an endpoint that is unavailable ends the push.
func (c *Client) Push(ctx context.Context, snapshots ...*exporter.Snapshot) error {
	var first error
	for batch := range batches(snapshots, MaxPoints) {
		err := c.sendMetrics(ctx, exporter.OTLPMetrics(batch...))
		if isUnavailable(err) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// PushFromZero sends the counters at zero, and then the snapshot: a single sample shows no increase.
func (c *Client) PushFromZero(ctx context.Context, s *exporter.Snapshot) error {
	zeros, totals := fromZero(s)
	err := c.Push(ctx, zeros)
	if isUnavailable(err) {
		return err
	}
	return cmp.Or(c.Push(ctx, totals), err)
}

func isUnavailable(err error) bool { return err != nil && failureOf(err).verdict == unavailable }

func (c *Client) sendMetrics(ctx context.Context, batch []*metrics.Metric) error {
	all := &metrics.ResourceMetrics{Resource: c.identity.resource()}
	if len(batch) > 0 {
		all.ScopeMetrics = []*metrics.ScopeMetrics{{Scope: &common.InstrumentationScope{Name: DefaultJob}, Metrics: batch}}
	}
	return c.send(ctx, &collector.ExportMetricsServiceRequest{ResourceMetrics: []*metrics.ResourceMetrics{all}})
}
