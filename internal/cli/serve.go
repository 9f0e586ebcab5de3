package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/serve"
)

// serveOptions are the flags of serve that are not settings.
type serveOptions struct {
	once bool
	demo bool
	serve.PushOptions
}

func serveCommand(a *app) *cobra.Command {
	var options serveOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Follow the logs, and serve or push the metrics",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return runServe(command.Context(), a, options) },
	}
	flags := command.Flags()
	a.bindListenFlags(flags)
	flags.BoolVar(&options.once, "once", false, "scan, push if the push is on, and exit")
	flags.BoolVar(&options.demo, "demo", false, "serve 30 days of made-up usage, from a temporary home and state")
	flags.BoolVar(&options.Ephemeral, "ephemeral", false, "with --once, for a job that starts with no state: push as a new instance, from zero")
	bindOTLPFlags(a, flags)
	bindRecordsFlag(a, flags)
	flags.BoolVar(&options.Resend, "resend-records", false, "send all records again, as for a new warehouse")
	return command
}

func runServe(ctx context.Context, a *app, options serveOptions) (err error) {
	if options.Ephemeral && !options.once {
		return usageErrorf("--ephemeral needs --once")
	}
	ctx, stop := untilStopped(ctx)
	defer stop()
	// Asked for early, since the default is to die.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	if options.Ephemeral {
		a.flags.AskForPush()
	}
	if options.demo {
		endDemo, demoErr := startDemo(ctx, a)
		if demoErr != nil {
			return demoErr
		}
		defer func() { err = errors.Join(err, endDemo()) }()
	}
	settings, err := loadForServe(ctx, a, options.once)
	if err != nil {
		return err
	}
	if options.once {
		return scanAndPush(ctx, a, settings, options.PushOptions)
	}
	reloader := serve.NewReloader(settings.Config, func() (serve.Settings, error) { return reloadForServe(a, settings.Config.StateDir) })
	l, err := a.openLedger(ctx, settings, ledger.Serve)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	env := a.env
	if options.demo {
		env = config.Env{} // The demo says nothing of the user's own logs.
	}
	server := serve.NewServer(l, settings, env, a.logger, a.now)
	return followLogs(ctx, a, server, settings.Config, options.PushOptions, func(ctx context.Context) { reloader.Run(ctx, server, hangups) })
}

// followLogs runs the server and all that serves it, until a signal or a failure.
func followLogs(ctx context.Context, a *app, server *serve.Server, c *config.Config, options serve.PushOptions, reload func(context.Context)) error {
	group, ctx := errgroup.WithContext(ctx)
	finishPushing, err := startPushing(ctx, a, server, c, options)
	if err != nil {
		return err
	}
	if c.Listen != config.ListenOff {
		listener, err := serve.Listen(ctx, c, a.logger)
		if err != nil {
			finishPushing()
			return err
		}
		group.Go(func() error {
			return serve.HTTP(ctx, listener, server.Handler(listener, a.demoDir != ""), c.Web.ConfigFile, a.logger)
		})
	}
	group.Go(func() error {
		server.Run(ctx)
		return nil
	})
	group.Go(func() error {
		reload(ctx)
		return nil
	})
	err = group.Wait()
	finishPushing()
	a.logger.Info("Stopped")
	return err
}
