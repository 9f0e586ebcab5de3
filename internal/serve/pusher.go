package serve

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/metrics/push"
)

// Together these stay within the 10 seconds that service managers commonly allow for a stop.
const (
	lastScanTime = 2 * time.Second
	LastPushTime = 5 * time.Second
)

// PushOptions are the choices of a push that are not settings.
type PushOptions struct {
	// Ephemeral pushes as a new instance, from zero.
	Ephemeral bool
	// Resend starts over with the first record.
	Resend bool
	// Within, if set, is how long a single push may take, retries included.
	Within time.Duration
}

// Pusher sends a Server's metrics and records by OTLP.
type Pusher struct {
	// metrics and records are each nil without an endpoint.
	metrics *push.Client
	records *push.Records
	otlp    config.OTLP
	options PushOptions
	logger  *slog.Logger
}

// NewPusher checks the settings, and sends nothing. If the push is off, the Pusher does nothing.
func NewPusher(ctx context.Context, c *config.Config, options PushOptions, logger *slog.Logger) (p Pusher, err error) {
	p = Pusher{otlp: c.OTLP, options: options, logger: logger}
	if !c.Pushes() {
		return p, nil
	}
	id := push.UniqueIdentity(c)
	if !options.Ephemeral {
		if id, err = push.LastingIdentity(ctx, c); err != nil {
			return Pusher{}, err
		}
	}
	if c.OTLP.Endpoint != "" {
		if p.metrics, err = push.New(c, id, logger); err != nil {
			return Pusher{}, err
		}
	}
	if forRecords := c.ForRecords(); forRecords != nil {
		if p.records, err = push.NewRecords(forRecords, id, logger); err != nil {
			return Pusher{}, err
		}
		p.records.Resend = options.Resend
	}
	return p, nil
}

// Once makes a single push, for a Server that does not Run.
func (p Pusher) Once(ctx context.Context, server *Server) error {
	if err := p.pushAndClose(ctx, server, p.options.Within); err != nil {
		return err
	}
	if p.metrics != nil {
		p.logger.Info("Pushed", "endpoint", p.metrics.Endpoint())
	}
	if p.records != nil {
		p.logger.Info("Sent the records", "endpoint", p.records.Endpoint())
	}
	return nil
}

// Start pushes until the context ends. Call finish once the server's Run has returned, to push a last time.
func (p Pusher) Start(ctx context.Context, server *Server) (finish func()) {
	if p.metrics == nil && p.records == nil {
		return func() {}
	}
	ctx, stop := context.WithCancel(ctx)
	box := outbox{Server: server, running: true}
	var pushing sync.WaitGroup
	if p.metrics != nil {
		p.logger.Info("Pushing", "endpoint", p.metrics.Endpoint(), "protocol", p.otlp.Protocol, "interval", p.otlp.Interval)
		server.health.pushes.Store(true)
		pushing.Go(func() { p.metrics.Run(ctx, box) })
	}
	if p.records != nil {
		p.logger.Info("Sending records", "endpoint", p.records.Endpoint())
		server.health.sendsRecords.Store(true)
		pushing.Go(func() { p.records.Run(ctx, box) })
	}
	return func() {
		stop()
		pushing.Wait()
		if server.state.isReady() {
			p.pushAtStop(context.WithoutCancel(ctx), server)
		}
	}
}

// pushAtStop only logs a failure: the ledger keeps the usage, and the next start pushes it.
func (p Pusher) pushAtStop(ctx context.Context, server *Server) {
	scanning, cancel := context.WithTimeout(ctx, lastScanTime)
	defer cancel()
	if err := server.Scan(scanning); err != nil {
		p.logger.Warn("Cannot check the logs before the last push", "err", err)
	}
	if err := p.pushAndClose(ctx, server, LastPushTime); err != nil {
		p.logger.Warn("The last push failed; the next start will send its usage", "err", err)
	}
}

// pushAndClose sends metrics and records side by side, so that neither uses up the other's time.
func (p Pusher) pushAndClose(ctx context.Context, server *Server, limit time.Duration) error {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	var (
		sending                sync.WaitGroup
		errMetrics, errRecords error
	)
	if p.records != nil {
		defer p.records.Close()
		p.records.Retries = push.FinalRetries
		sending.Go(func() { errRecords = p.records.Send(ctx, outbox{Server: server}) })
	}
	if p.metrics != nil {
		defer p.metrics.Close()
		p.metrics.Retries = push.FinalRetries
		if p.options.Ephemeral {
			errMetrics = p.metrics.PushFromZero(ctx, server.Snapshot())
		} else {
			errMetrics = p.metrics.Push(ctx, server.Snapshot())
		}
	}
	sending.Wait()
	return errors.Join(errMetrics, errRecords)
}
