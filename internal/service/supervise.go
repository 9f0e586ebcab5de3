package service

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
)

// The pause before a restart doubles from the first to the longest, while serve keeps failing.
const (
	firstPause   = time.Second
	longestPause = time.Minute
)

// Launch is what "service run" does for a Windows task.
type Launch struct {
	Args []string `json:"args"`
	Env  []Var    `json:"env"`
	Log  string   `json:"log"`
}

func (l Launch) encode() string {
	data, _ := json.MarshalIndent(l, "", "  ") // strings always encode
	return string(data) + "\n"
}

// ReadLaunch reads the file that Install wrote.
func ReadLaunch(path string) (Launch, error) {
	var launch Launch
	data, err := wholefile.Read(path)
	if err != nil {
		return launch, err
	}
	if err := json.Unmarshal(data, &launch); err != nil {
		return launch, fmt.Errorf("%s: %w; run \"service install\" again", path, err)
	}
	return launch, nil
}

// Supervise runs the program until it ends well or the context does, and starts it
// again after a failure. The scheduler's own RestartOnFailure covers only a task
// that could not be started. The log holds what happened since the task began.
func (l Launch) Supervise(ctx context.Context, program string) error {
	log, err := os.OpenFile(l.Log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	if err := becomeTask(); err != nil {
		fmt.Fprintf(log, "Ending the task may leave serve running: %v\n", err)
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		started := time.Now()
		err := l.command(ctx, program, log).Run()
		if err == nil || ctx.Err() != nil {
			return nil
		}
		if time.Since(started) > longestPause {
			pause = firstPause
		}
		fmt.Fprintf(log, "serve failed (%v), and starts again in %s\n", err, pause)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

func (l Launch) command(ctx context.Context, program string, log *os.File) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, l.Args...)
	cmd.Env = os.Environ()
	for _, v := range l.Env {
		cmd.Env = append(cmd.Env, v.String())
	}
	cmd.Stdout, cmd.Stderr = log, log
	// Windows has no such signal. There serve gets the logoff itself, and is killed after the delay.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	hideConsole(cmd)
	return cmd
}
