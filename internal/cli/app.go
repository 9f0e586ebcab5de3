// Package cli is the command line: one file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/internal/version"
)

// Exit statuses.
const (
	exitFailure = 1
	exitUsage   = 2
	// exitLimitReached is for status --check.
	exitLimitReached = 3
)

// app is the surroundings of a command: streams, environment, clock, flags, logger, settings and the ledger.
// A command adds no method to it. It is plain functions that take an *app, or a small type that holds one.
type app struct {
	stdin io.Reader
	// While a command runs, stdout and stderr escape what could harm a terminal. The raw ones do not.
	stdout, stderr       io.Writer
	rawStdout, rawStderr io.Writer

	env   config.Env
	now   func() time.Time
	flags config.Flags
	// logger is set by load.
	logger *slog.Logger
	// demoDir is set while serve runs a demo.
	demoDir string
}

// exitStatus ends the program with a status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageErrorf is an error of the command line, for which the status is 2.
func usageErrorf(format string, args ...any) error {
	return config.Invalid(fmt.Errorf(format, args...))
}

// untilStopped returns a context that ends at Ctrl-C, or when a service manager stops the program.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// Main runs the program, and returns its exit status.
func Main() int {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, env: config.OSEnv(), now: time.Now}
	return a.run(context.Background(), os.Args[1:])
}

func (a *app) run(ctx context.Context, args []string) int {
	a.rawStdout, a.rawStderr = a.stdout, a.stderr
	a.stdout, a.stderr = human.SafeWriter(a.stdout), human.SafeWriter(a.stderr)
	root := rootCommand(a)
	root.SetArgs(args)
	// Cobra checks flags and arguments before this hook, so any earlier error is one of usage.
	understood := false
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	command, err := root.ExecuteContextC(ctx)
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	}
	fmt.Fprintf(a.stderr, "codex-exporter: %v\n", err)
	if !understood {
		fmt.Fprintf(a.stderr, "See '%s --help'.\n", command.CommandPath())
	}
	if command.Annotations[failsOpen] != "" {
		return 0
	}
	if !understood || errors.Is(err, config.ErrInvalid) {
		return exitUsage
	}
	return exitFailure
}

func rootCommand(a *app) *cobra.Command {
	// With no command, the program serves.
	root := serveCommand(a)
	root.Use = "codex-exporter"
	root.Short = "Exact token and cost metrics from the logs of Codex and other coding agents"
	root.Long = root.Short + ".\n\nWith no command it serves them, as 'codex-exporter serve' does."
	root.Version = version.String()
	root.Args = nil
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.SetVersionTemplate("codex-exporter {{.Version}}\n")
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.flags.Register(root.PersistentFlags())
	addGroup(root, "Ask where the money and the quota went:", statusCommand(a), statusLineCommand(a), explainCommand(a), reportCommand(a), eventsCommand(a))
	addGroup(root, "Limit the spending:", guardCommand(a), runCommand(a))
	addGroup(root, "Serve and send:", serveCommand(a), serviceCommand(a), backfillCommand(a), exportCommand(a))
	addGroup(root, "Check and maintain:", doctorCommand(a), reconcileCommand(a), pricesCommand(a), ledgerCommand(a))
	return root
}

// needsCommand is the RunE of a command that only holds others.
func needsCommand(command *cobra.Command, _ []string) error {
	var names []string
	for _, sub := range command.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	return usageErrorf("%s needs a command: %s", command.Name(), strings.Join(names, ", "))
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}
