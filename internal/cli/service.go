package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/serve"
	"github.com/codex-exporter/codex-exporter/internal/service"
)

func serviceCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "service",
		Short: "Keep the exporter running as a service of your own, without root",
		Args:  cobra.NoArgs,
		RunE:  needsCommand,
	}
	command.AddCommand(
		serviceInstallCommand(a),
		serviceAction(a, "uninstall", "Stop the service and remove it; the ledger stays", uninstallService),
		serviceAction(a, "status", "Say whether the service runs; exit 1 if it does not", serviceStatus),
		&cobra.Command{
			Use:    "run FILE",
			Short:  "Be the service, as the Windows task asks",
			Hidden: true,
			Args:   cobra.ExactArgs(1),
			RunE:   func(command *cobra.Command, args []string) error { return runService(command.Context(), args[0]) },
		},
	)
	return command
}

func serviceAction(a *app, name, short string, action func(context.Context, *app, service.Service) error) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
		s, err := service.ForUser(a.env)
		if err != nil {
			return err
		}
		return action(command.Context(), a, s)
	}}
}

func serviceInstallCommand(a *app) *cobra.Command {
	var dryRun bool
	command := serviceAction(a, "install", "Start serve now and at each login, with these flags and your CODEX_HOME",
		func(ctx context.Context, a *app, s service.Service) error {
			c, spec, err := serviceSpec(a)
			if err != nil {
				return err
			}
			if dryRun {
				return printService(a, s, spec)
			}
			return installService(ctx, a, s, spec, c)
		})
	command.Flags().BoolVar(&dryRun, "dry-run", false, "print the service's definition, and change nothing")
	serveCommand(a).Flags().VisitAll(func(flag *pflag.Flag) {
		if config.IsSetting(flag) {
			command.Flags().AddFlag(flag)
		}
	})
	return command
}

// serviceSpec checks the settings and prices first, because a service that
// cannot start says so only in its log.
func serviceSpec(a *app) (config.Config, service.Spec, error) {
	if _, err := readServeSettings(a); err != nil {
		return config.Config{}, service.Spec{}, err
	}
	c, pinned, err := config.Pin(a.flags, a.env)
	if err != nil {
		return c, service.Spec{}, err
	}
	a.logger = c.Log.Logger(a.stderr)
	if err := checkPush(a, &c, serve.PushOptions{}); err != nil {
		return c, service.Spec{}, err
	}
	if err := serve.CheckWebConfig(&c); err != nil {
		return c, service.Spec{}, err
	}
	program, err := service.LastingProgram()
	if errors.Is(err, service.ErrTemporary) {
		err = nil // A dry run may show it. installService refuses it.
	}
	return c, service.Spec{
		Program: program,
		Args:    append([]string{"serve"}, pinned.Args...),
		Env:     service.KeptEnv(pinned.Env, os.Environ()),
	}, err
}

func printService(a *app, s service.Service, spec service.Spec) error {
	files, err := s.Files(spec.Redacted())
	for _, file := range files {
		fmt.Fprintf(a.stderr, "Would write %s:\n", file.Path)
		if _, err := fmt.Fprint(a.stdout, file.Content); err != nil {
			return err
		}
	}
	return err
}

func installService(ctx context.Context, a *app, s service.Service, spec service.Spec, c config.Config) error {
	if _, err := service.LastingProgram(); err != nil {
		return err
	}
	if err := s.Install(ctx, spec); err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "Installed and started.\nDefinition: %s\nLog:        %s\n", s.Path(), s.Logs())
	if c.Listen != config.ListenOff {
		fmt.Fprintf(a.stdout, "Address:    %s\n", c.Listen)
	}
	return nil
}

func uninstallService(ctx context.Context, a *app, s service.Service) error {
	switch err := s.Uninstall(ctx); {
	case errors.Is(err, service.ErrNotInstalled):
		fmt.Fprintln(a.stdout, "The service is not installed.")
	case err != nil:
		return err
	default:
		fmt.Fprintln(a.stdout, "Stopped and removed. The ledger and the config are kept.")
	}
	return nil
}

func serviceStatus(ctx context.Context, a *app, s service.Service) error {
	status, err := s.Status(ctx)
	if errors.Is(err, service.ErrNotInstalled) {
		fmt.Fprintln(a.stdout, "The service is not installed; 'codex-exporter service install' does that.")
		return exitStatus(exitFailure)
	} else if err != nil {
		return err
	}
	state := "running"
	if !status.Running {
		state, err = "not running ("+status.Detail+")", exitStatus(exitFailure)
	}
	fmt.Fprintf(a.stdout, "The service is %s.\nDefinition: %s\nLog:        %s\n", state, s.Path(), s.Logs())
	return err
}

func runService(ctx context.Context, path string) error {
	launch, err := service.ReadLaunch(path)
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, stop := untilStopped(ctx)
	defer stop()
	return launch.Supervise(ctx, program)
}
