package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/launch"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/run"
	"github.com/codex-exporter/codex-exporter/internal/serve"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/source/spool"
	"github.com/codex-exporter/codex-exporter/parser"
)

// A shell's statuses for a command that does not start.
const (
	exitCannotRun = 126
	exitNotFound  = 127
)

// exitOverLimit is the status of a run that has reached its --max-cost.
const exitOverLimit = 122

const pushTurnWait = time.Minute

type runOptions struct {
	watchOptions
	// labelled says that --label was given.
	ephemeral, labelled bool
	// stateDir is the flag as given, for when the settings do not load.
	stateDir string
}

func runCommand(a *app) *cobra.Command {
	var options runOptions
	command := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG]...",
		Short: "Run an agent, and meter the protocol that it speaks",
		Long: `Run an agent, and meter the protocol that it speaks: codex exec --json,
codex app-server, ACP, or another agent's JSON stream.

Input, output, signals and the exit status pass through unchanged. Usage is kept
in the state folder, and counts for threads that have no log, as ephemeral ones.`,
		Example: `  codex-exporter run --summary --max-cost 2 --tag job=nightly -- codex exec "Fix the tests"
  codex-exporter run -- codex app-server`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageErrorf("run needs a command, as in: codex-exporter run -- codex exec --json PROMPT")
			}
			options.stateDir = command.Flag("state-dir").Value.String()
			options.labelled = command.Flags().Changed("label")
			if err := options.parse(command.Flags()); err != nil {
				return err
			}
			return runMetered(command.Context(), a, &options, args)
		},
	}
	flags := command.Flags()
	// All from the command's name on is the command's, with or without the dashes.
	flags.SetInterspersed(false)
	options.bind(flags)
	bindOTLPFlags(a, flags)
	bindRecordsFlag(a, flags)
	flags.BoolVar(&options.ephemeral, "ephemeral", false, "push as a new instance that starts from zero, for a machine whose state is thrown away")
	return command
}

// runMetered ends as the command did. Whatever fails on our side is only logged.
func runMetered(ctx context.Context, a *app, options *runOptions, args []string) error {
	if options.ephemeral {
		a.flags.AskForPush()
	}
	c := runConfig(a, options.stateDir)
	if options.labelled && (!options.ephemeral || source.HasAny(c.StateDir, ledger.FileName)) {
		a.logger.Warn("--label goes on all the usage that this machine has ever had, not just this run's; for this run alone, use --tag")
	}
	child := exec.Command(args[0], args[1:]...) //nolint:gosec // Running it is the point.
	if errors.Is(child.Err, exec.ErrDot) {
		child.Err = nil // The user's PATH says so, and a shell would follow it.
	}
	launch.Protect(child)
	child.Stdin = a.stdin
	child.Stdout, child.Stderr = a.rawStdout, a.rawStderr

	command := describeCommand(a, child.Args, c.StateDir, a.now())
	r := run.Run{
		Command: command, Formats: agents.Formats(), Spool: spool.NewWriter(c.StateDir, a.now), Now: a.now, Logger: a.logger,
		Tags: options.tags, Limit: options.limit, Hooked: options.limit > 0 && isHooked(a, command),
	}
	if options.wanted() {
		r.Meter = newMeter(a, c, command)
	}
	file := openSummaryFile(a, options.summaryFile)
	defer file.Close()
	exit, summary, err := r.Do(ctx, child)
	if err != nil {
		return cannotRun(a, args[0], err)
	}
	if summary != nil {
		printSummary(a, summary, &options.watchOptions, file)
	}
	a.warnOf(pushAfterRun(ctx, a, c, options.ephemeral), "Cannot push; the usage is kept in the state folder")
	if summary != nil && summary.Limit.Spent() {
		return exitStatus(exitOverLimit)
	}
	exit.Repeat()
	return exitStatus(exit.Code)
}

// runConfig falls back on the defaults: a typo in the config must not take an editor's agent away.
func runConfig(a *app, stateDir string) *config.Config {
	c, err := config.Load(a.flags, a.env)
	if err != nil {
		c = config.Default()
		c.StateDir = cmp.Or(stateDir, a.env.StateDir())
	}
	if c.Log.Level == "info" {
		c.Log.Level = "warn" // Stderr is the command's.
	}
	a.logger = c.Log.Logger(a.stderr)
	if err != nil {
		a.logger.Warn("Cannot use the settings; running the command with the defaults", "state_dir", c.StateDir, "err", err)
	}
	return &c
}

func describeCommand(a *app, args []string, stateDir string, started time.Time) *source.Command {
	dir, _ := os.Getwd() // Without one there is no project.
	return &source.Command{
		Args: args, Dir: dir, Getenv: a.env.Getenv, UserHome: a.env.Home, Started: started,
		Earlier: func(session string, emit parser.Emit) { spool.Replay(stateDir, session, emit) },
	}
}

func cannotRun(a *app, name string, err error) error {
	cause, status := errors.Unwrap(err), exitCannotRun
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		status = exitNotFound
	}
	if errors.Is(err, exec.ErrNotFound) {
		cause = errors.New("command not found; install it, or give its full path")
	}
	fmt.Fprintf(a.stderr, "codex-exporter: cannot run %s: %v\n", name, cmp.Or(cause, err))
	return exitStatus(status)
}

// pushAfterRun leaves the push to a serve that has the state folder. Runs that
// end together take turns, or one would take the other for such a serve.
func pushAfterRun(ctx context.Context, a *app, c *config.Config, ephemeral bool) error {
	if !c.Pushes() && !ephemeral {
		return checkPush(a, c, serve.PushOptions{})
	}
	fetchPricesIfDue(ctx, a, c, afterRun(c, ephemeral).Within)
	settings, err := a.readSettings()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(settings.Config.StateDir, 0o700); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, pushTurnWait)
	defer cancel()
	turn := flock.New(filepath.Join(settings.Config.StateDir, "run.lock"))
	if _, err := turn.TryLockContext(waiting, 50*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another run's push: %w", err)
	}
	defer turn.Close()
	if err := scanAndPush(ctx, a, settings, afterRun(settings.Config, ephemeral)); !errors.Is(err, ledger.ErrServing) {
		return err
	}
	return nil
}
