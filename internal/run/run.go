// Package run relays a command and records its stream. It can also follow the
// command's own usage, to sum it up, to tag it, and to stop it at a limit.
package run

import (
	"context"
	"log/slog"
	"os/exec"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/run/relay"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/spool"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Run is one metered command.
type Run struct {
	Command *source.Command
	Formats []source.Format
	Spool   *spool.Writer
	// Now dates the events that have no time.
	Now    func() time.Time
	Logger *slog.Logger

	// Meter is nil if only the stream is to be recorded. Tags and Limit need one.
	Meter *Meter
	Tags  usage.Tags
	// Limit is in USD. 0 is none.
	Limit float64
	// Hooked says that guard's hooks will report the requests of a Codex that writes no log.
	Hooked bool
}

// Do runs the command to its end. The Summary is nil without a Meter. An error means that the command did not start.
func (r *Run) Do(ctx context.Context, cmd *exec.Cmd) (exit relay.Exit, summary *Summary, err error) {
	recorder := newRecorder(r)
	w := &watch{Run: r, recorder: recorder}
	through := relay.Relay{Observe: recorder.observe}
	ui := findTerminalUI(cmd, r.Command.Args)
	through.Terminal = ui != nil
	if r.Meter != nil {
		w.warnOfCommand(ui != nil)
		ui.leaveDaemonOut(ctx, cmd)
		through.Started = w.start
		// Without a stream, "codex exec" names its session on stderr.
		through.Stderr = ui == nil && !slices.Contains(r.Command.Args, "--json")
	}
	if r.Limit > 0 {
		defer w.tree.KeepOrphans()()
		through.Exited = w.commandExited
	}
	exit, err = through.Run(cmd)
	if err != nil {
		return exit, nil, err
	}
	if exit.Unobserved != nil {
		r.Logger.Warn("Some of the command's usage may be missing", "err", exit.Unobserved)
	}
	ended := recorder.end()
	if r.Meter != nil {
		summary = w.finish(ctx, exit)
	}
	if w.stopped {
		ui.restore()
	}
	// A recorder that is stuck may hold the spool.
	if !ended {
		return exit, summary, nil
	}
	if err := r.Spool.Close(); err != nil {
		r.Logger.Warn("Cannot record the command's usage", "err", err)
	}
	return exit, summary, nil
}
