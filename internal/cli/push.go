package cli

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/metrics/push"
	"github.com/codex-exporter/codex-exporter/internal/serve"
)

const (
	// lastPushRetries is for a push that no other will follow.
	lastPushRetries = 2
	// Together these stay within the 10 seconds that service managers commonly allow for a stop.
	lastScanTime = 2 * time.Second
	lastPushTime = 5 * time.Second

	needsEndpoint = "needs somewhere to push; pass --otlp-endpoint or set OTEL_EXPORTER_OTLP_ENDPOINT"
)

// bindOTLPFlags adds the flags of a command that pushes.
func (a *app) bindOTLPFlags(flags *pflag.FlagSet) {
	a.flags.Bind(flags, "otlp", "otlp.enabled", "push to the endpoint in OTEL_EXPORTER_OTLP_ENDPOINT")
	a.flags.Bind(flags, "otlp-endpoint", "otlp.endpoint", "`URL` to push to by OTLP, such as http://localhost:4318")
	a.flags.Bind(flags, "otlp-protocol", "otlp.protocol", "`PROTOCOL` of the push: http/protobuf or grpc")
}

// bindRecordsFlag is for a command that publishes.
func (a *app) bindRecordsFlag(flags *pflag.FlagSet) {
	a.flags.Bind(flags, "otlp-records", "otlp.records", "also send each request as an OTLP log record")
}

// pushOptions are the flags of a push that are not settings.
type pushOptions struct {
	ephemeral, resend bool
	// within, if set, is how long a single push may take, retries included.
	within time.Duration
}

// pushers are the senders that have an endpoint. The others are nil.
type pushers struct {
	metrics *push.Client
	records *push.Records
}

// warnOfUnusedSettings says which of the push's settings and standard variables have no effect.
func (a *app) warnOfUnusedSettings(c *config.Config) {
	for _, notice := range c.Unused() {
		a.logger.Log(context.Background(), notice.Level, notice.Text)
	}
	for _, fault := range c.IgnoredVariables() {
		a.logger.Warn("Ignoring a variable that may be meant for another program", "err", fault)
	}
}

// checkPush fails if a flag asks for a push that has no endpoint. If another source asks, it only warns.
func (a *app) checkPush(c *config.Config, options pushOptions) error {
	a.warnOfUnusedSettings(c)
	recordsLackEndpoint := c.OTLP.Records && c.ForRecords() == nil
	pushLacksEndpoint := c.OTLP.Enabled && !c.Pushes()
	switch {
	case options.ephemeral && !c.Pushes():
		return usageErrorf("--ephemeral %s", needsEndpoint)
	case options.resend && c.ForRecords() == nil:
		return usageErrorf("--resend-records needs --otlp-records, and an endpoint")
	case recordsLackEndpoint && c.Origin("otlp.records").Source == config.FromFlag:
		return usageErrorf("--otlp-records %s", needsEndpoint)
	case pushLacksEndpoint && c.Origin("otlp.enabled").Source == config.FromFlag:
		return usageErrorf("--otlp %s", needsEndpoint)
	case pushLacksEndpoint:
		a.logger.Warn("Nothing is pushed: otlp.enabled " + needsEndpoint)
	case recordsLackEndpoint:
		a.logger.Warn("No records are sent: otlp.records " + needsEndpoint)
	}
	return nil
}

func (a *app) newPushers(ctx context.Context, c *config.Config, options pushOptions) (p pushers, err error) {
	if err := a.checkPush(c, options); err != nil || !c.Pushes() {
		return p, err
	}
	forRecords := c.ForRecords()
	id := push.UniqueIdentity(c)
	if !options.ephemeral {
		id, err = push.LastingIdentity(ctx, c)
	}
	if err == nil && c.OTLP.Endpoint != "" {
		p.metrics, err = push.New(c, id, a.logger)
	}
	if err == nil && forRecords != nil {
		p.records, err = push.NewRecords(forRecords, id, a.logger)
	}
	if err != nil {
		return pushers{}, err
	}
	if p.records != nil {
		p.records.Resend = options.resend
	}
	return p, nil
}

// last pushes for the last time. Metrics and records go side by side, so that neither uses up the other's time.
func (p pushers) last(ctx context.Context, server *serve.Server, options pushOptions) error {
	if options.within > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, options.within)
		defer cancel()
	}
	var (
		sending                sync.WaitGroup
		errMetrics, errRecords error
	)
	if p.records != nil {
		defer p.records.Close()
		p.records.Retries = lastPushRetries
		sending.Go(func() { errRecords = p.records.Send(ctx, server) })
	}
	if p.metrics != nil {
		defer p.metrics.Close()
		p.metrics.Retries = lastPushRetries
		if options.ephemeral {
			errMetrics = p.metrics.PushFromZero(ctx, server.Snapshot())
		} else {
			errMetrics = p.metrics.Push(ctx, server.Snapshot())
		}
	}
	sending.Wait()
	return errors.Join(errMetrics, errRecords)
}

// scanAndPush reads the logs as serve does, and pushes once if there is an
// endpoint. It fails with ledger.ErrServing if a serve has the state folder.
func (a *app) scanAndPush(ctx context.Context, settings serve.Settings, options pushOptions) (err error) {
	p, err := a.newPushers(ctx, settings.Config, options)
	if err != nil {
		return err
	}
	l, err := a.openLedger(ctx, settings, ledger.Serve)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if options.ephemeral && l.HasPublished() {
		a.logger.Warn("This state folder has served or pushed before, and --ephemeral sends that usage again under a new instance",
			"dir", settings.Config.StateDir)
	}
	server := serve.NewServer(l, settings, a.env, a.logger, a.now)
	if err := server.ScanOnce(ctx); err != nil {
		return err
	}
	defer server.NotifyOnce(ctx)
	if err := p.last(ctx, server, options); err != nil {
		return err
	}
	if p.metrics != nil {
		a.logger.Info("Pushed", "endpoint", p.metrics.Endpoint())
	}
	if p.records != nil {
		a.logger.Info("Sent the records", "endpoint", p.records.Endpoint())
	}
	return nil
}

// afterRun bounds the push that holds up a finished job, unless the user has chosen a timeout.
func afterRun(c *config.Config, ephemeral bool) pushOptions {
	if c.Origin("otlp.timeout").Source != config.FromDefault {
		return pushOptions{ephemeral: ephemeral, within: c.OTLP.Timeout}
	}
	return pushOptions{ephemeral: ephemeral, within: lastPushTime}
}

// startPushing pushes until the context ends, if there is an endpoint. Call
// finish after that, once the server's Run has returned, to push a last time.
func (a *app) startPushing(ctx context.Context, server *serve.Server, c *config.Config, options pushOptions) (finish func(), err error) {
	p, err := a.newPushers(ctx, c, options)
	if err != nil && c.EndpointIsShared() && c.Listen != config.ListenOff && !options.resend {
		a.logger.Error("Cannot push to the endpoint in the environment; serving without the push", "err", err)
		err = nil
	}
	if p == (pushers{}) {
		return func() {}, err
	}
	ctx, stop := context.WithCancel(ctx)
	var pushing sync.WaitGroup
	if p.metrics != nil {
		a.logger.Info("Pushing", "endpoint", p.metrics.Endpoint(), "protocol", c.OTLP.Protocol, "interval", c.OTLP.Interval)
		server.ExpectPushes()
		pushing.Go(func() { p.metrics.Run(ctx, server) })
	}
	if p.records != nil {
		a.logger.Info("Sending records", "endpoint", p.records.Endpoint())
		server.ExpectRecords()
		pushing.Go(func() { p.records.Run(ctx, server) })
	}
	return func() {
		stop()
		pushing.Wait()
		if server.IsReady() {
			a.pushLast(context.WithoutCancel(ctx), p, server)
		}
	}, nil
}

// pushLast only logs a failure: the ledger keeps the usage, and the next start pushes it.
func (a *app) pushLast(ctx context.Context, p pushers, server *serve.Server) {
	scanning, cancel := context.WithTimeout(ctx, lastScanTime)
	defer cancel()
	if err := server.Scan(scanning); err != nil {
		a.logger.Warn("Cannot check the logs before the last push", "err", err)
	}
	if err := p.last(ctx, server, pushOptions{within: lastPushTime}); err != nil {
		a.logger.Warn("The last push failed; the next start will send its usage", "err", err)
	}
}
