package cli

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/serve"
)

const needsEndpoint = "needs somewhere to push; pass --otlp-endpoint or set OTEL_EXPORTER_OTLP_ENDPOINT"

// bindOTLPFlags adds the flags of a command that pushes.
func bindOTLPFlags(a *app, flags *pflag.FlagSet) {
	a.flags.Bind(flags, "otlp", "otlp.enabled", "push to the endpoint in OTEL_EXPORTER_OTLP_ENDPOINT")
	a.flags.Bind(flags, "otlp-endpoint", "otlp.endpoint", "`URL` to push to by OTLP, such as http://localhost:4318")
	a.flags.Bind(flags, "otlp-protocol", "otlp.protocol", "`PROTOCOL` of the push: http/protobuf or grpc")
}

// bindRecordsFlag is for a command that publishes.
func bindRecordsFlag(a *app, flags *pflag.FlagSet) {
	a.flags.Bind(flags, "otlp-records", "otlp.records", "also send each request as an OTLP log record")
}

// warnOfUnusedSettings says which of the push's settings and standard variables have no effect.
func warnOfUnusedSettings(a *app, c *config.Config) {
	for _, notice := range c.Unused() {
		a.logger.Log(context.Background(), notice.Level, notice.Text)
	}
	for _, fault := range c.IgnoredVariables() {
		a.logger.Warn("Ignoring a variable that may be meant for another program", "err", fault)
	}
}

// checkPush fails if a flag asks for a push that has no endpoint. If another source asks, it only warns.
func checkPush(a *app, c *config.Config, options serve.PushOptions) error {
	warnOfUnusedSettings(a, c)
	recordsLackEndpoint := c.OTLP.Records && c.ForRecords() == nil
	pushLacksEndpoint := c.OTLP.Enabled && !c.Pushes()
	switch {
	case options.Ephemeral && !c.Pushes():
		return usageErrorf("--ephemeral %s", needsEndpoint)
	case options.Resend && c.ForRecords() == nil:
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

func newPusher(ctx context.Context, a *app, c *config.Config, options serve.PushOptions) (serve.Pusher, error) {
	if err := checkPush(a, c, options); err != nil {
		return serve.Pusher{}, err
	}
	return serve.NewPusher(ctx, c, options, a.logger)
}

// scanAndPush reads the logs as serve does, and pushes once if there is an
// endpoint. It fails with ledger.ErrServing if a serve has the state folder.
func scanAndPush(ctx context.Context, a *app, settings serve.Settings, options serve.PushOptions) (err error) {
	pusher, err := newPusher(ctx, a, settings.Config, options)
	if err != nil {
		return err
	}
	l, err := a.openLedger(ctx, settings, ledger.Serve)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if options.Ephemeral && l.Counters.HasPublished() {
		a.logger.Warn("This state folder has served or pushed before, and --ephemeral sends that usage again under a new instance",
			"dir", settings.Config.StateDir)
	}
	server := serve.NewServer(l, settings, a.env, a.logger, a.now)
	if err := server.ScanOnce(ctx); err != nil {
		return err
	}
	defer server.NotifyOnce(ctx)
	return pusher.Once(ctx, server)
}

// afterRun bounds the push that holds up a finished job, unless the user has chosen a timeout.
func afterRun(c *config.Config, ephemeral bool) serve.PushOptions {
	if c.Origin("otlp.timeout").Source != config.FromDefault {
		return serve.PushOptions{Ephemeral: ephemeral, Within: c.OTLP.Timeout}
	}
	return serve.PushOptions{Ephemeral: ephemeral, Within: serve.LastPushTime}
}

// startPushing starts a Pusher. A fault in variables that may be meant for another program does not keep serve from serving.
func startPushing(ctx context.Context, a *app, server *serve.Server, c *config.Config, options serve.PushOptions) (finish func(), err error) {
	pusher, err := newPusher(ctx, a, c, options)
	if err == nil {
		return pusher.Start(ctx, server), nil
	}
	if c.EndpointIsShared() && c.Listen != config.ListenOff && !options.Resend {
		a.logger.Error("Cannot push to the endpoint in the environment; serving without the push", "err", err)
		return func() {}, nil
	}
	return nil, err
}
