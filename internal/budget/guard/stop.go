package guard

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/launch"
	"github.com/codex-exporter/codex-exporter/internal/source/codex"
)

const (
	// holdInterval is how often a held hook looks whether it may end.
	holdInterval = time.Second
	// promptWait is how long an interrupted exec has to end, before its prompt is refused in the usual way.
	promptWait = 4 * time.Second
)

// Stopper keeps Codex from sending a request, which no output of a hook can do.
// Codex waits for the hook before each request, and kills the hook when its turn is interrupted.
type Stopper struct {
	Hook Hook
	// Home is that of the Codex that calls.
	Home string
	// Output is the hook's stdout.
	Output io.Writer
	// Released reports whether the user has let the work go on.
	Released func() bool
}

// Stop interrupts the turn where that is safe, and holds the request until it is killed or released.
// The terminal UI without its daemon, and an editor's app-server, die of a signal. So those are only held.
func (s *Stopper) Stop(ctx context.Context, reason string) {
	caller := Caller()
	isExec := codex.IsExec(caller.Args)
	if s.Hook.Event == PromptEvent {
		if !isExec {
			return
		}
		// The output refuses the prompt, but exec would then exit 0 and give no reason.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, promptWait)
		defer cancel()
	}
	switch {
	case isExec:
		caller.Tell(reason)
		caller.Interrupt()
	case isDaemon(caller):
		// A daemon's turn outlives its terminal, so a later pause would start it with nobody there.
		_ = interruptInDaemon(ctx, s.Home, s.Hook) // If this fails, the hold does the job.
	}
	s.hold(ctx)
}

// hold also ends when Codex has gone, which shows as a failed write. Codex ignores white space in a hook's output.
func (s *Stopper) hold(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(holdInterval):
		}
		if _, err := io.WriteString(s.Output, " "); err != nil || s.Released() {
			return
		}
	}
}

// Caller returns the process that started this hook. It passes over the shell that reads the hook's command, and no other.
func Caller() launch.Process {
	parent := launch.Inspect(os.Getppid())
	if n := len(parent.Args); n > 2 && strings.Contains(parent.Args[n-1], " guard") && isCommandFlag(parent.Args[n-2]) {
		return launch.Inspect(parent.Parent)
	}
	return parent
}

func isCommandFlag(arg string) bool {
	return slices.Contains([]string{"-c", "-lc", "/c", "-command"}, strings.ToLower(arg))
}

// isDaemon reports whether an app-server takes its clients from a socket. An editor's takes one, on its stdin.
func isDaemon(caller launch.Process) bool {
	return codex.IsAppServer(caller.Args) && slices.ContainsFunc(caller.Args, func(arg string) bool { return strings.Contains(arg, "unix://") })
}

// IsRelayed reports whether run or the gateway reads an app-server's stream.
// The stream shows each request, with labels that a hook is not told.
func IsRelayed(caller launch.Process) bool {
	if !codex.IsAppServer(caller.Args) || isDaemon(caller) {
		return false
	}
	// A launcher, such as npm's, has the same arguments.
	for p := caller; slices.Contains(p.Args, "app-server"); {
		p = launch.Inspect(p.Parent)
		if len(p.Args) > 0 && slices.Contains([]string{"codex-exporter", "codex-gateway"}, strings.TrimSuffix(filepath.Base(p.Args[0]), ".exe")) {
			return true
		}
	}
	return false
}
