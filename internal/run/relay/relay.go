// Package relay runs a command in place of this process, and shows an observer
// the lines that pass. The bytes are copied as they come, whatever they are;
// the observer gets its own copy, and neither its speed nor its failure reaches
// the command.
package relay

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"time"
)

const (
	chunkSize = 64 << 10
	// lingering is how long the end of the output is waited for once the command has
	// exited. A process that it left behind may hold the pipe open for ever.
	lingering = time.Second
)

// Exit is how a command ended.
type Exit struct {
	// Code is 128 plus the signal's number if a signal ended it.
	Code   int
	Signal os.Signal
	// Unobserved says why the observer missed lines, if it did.
	Unobserved error
}

// Relay says who looks on.
type Relay struct {
	Observe Observer
	// Stderr shows the observer that too. It is then a pipe for the command.
	Stderr bool
	// Terminal leaves the command its stdout, which the observer then does not see.
	Terminal bool
	// Exited, if set, is called when the command has exited. The relay goes on until the result is closed, or a signal ends it.
	Exited func() <-chan struct{}
	// Started, if set, is called once the command runs.
	Started func(*os.Process)
}

// Run runs cmd with its Stdin, Stdout and Stderr, and passes on the signals that
// this process gets meanwhile. It closes Stdin and Stdout when the command has
// closed its own. An error means that the command did not start.
func (r Relay) Run(cmd *exec.Cmd) (Exit, error) {
	// On Linux the command is tied to the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	signals := catchSignals()
	defer signal.Stop(signals)

	stdin := cmd.Stdin
	var p pipes
	defer p.close()
	if err := p.start(cmd, !r.Terminal, r.Stderr); err != nil {
		return Exit{}, err
	}
	if r.Started != nil {
		r.Started(cmd.Process)
	}
	t := newTap(r.Observe, patience)
	for _, pump := range slices.Concat(p.in, p.out) {
		go pump.run(t)
	}
	wait(cmd, signals, stdin)
	if r.Exited != nil {
		linger(r.Exited(), signals)
	}
	drain(p.out, signals)
	exit := exitOf(cmd.ProcessState)
	exit.Unobserved = t.close()
	return exit, nil
}

// pipes stand between the command and this process's streams.
type pipes struct {
	in, out []*pump
	// ours and theirs are the two ends.
	ours, theirs []io.Closer
}

// start leaves a terminal as the command's own stdin: it holds no protocol.
func (p *pipes) start(cmd *exec.Cmd, withStdout, withStderr bool) (err error) {
	defer func() { closeAll(p.theirs) }()
	if stdin := cmd.Stdin; stdin != nil && !isDevice(stdin) {
		cmd.Stdin = nil
		toChild, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		p.in = append(p.in, newPump(Sent, toChild, stdin))
		p.ours = append(p.ours, toChild)
	}
	if withStdout {
		err = p.intercept(Printed, &cmd.Stdout)
	}
	if err == nil && withStderr {
		err = p.intercept(Logged, &cmd.Stderr)
	}
	if err != nil {
		return err
	}
	cmd.WaitDelay = lingering
	tieToParent(cmd)
	return cmd.Start()
}

func (p *pipes) intercept(direction Direction, output *io.Writer) error {
	fromChild, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	p.out = append(p.out, newPump(direction, *output, fromChild))
	p.ours = append(p.ours, fromChild)
	p.theirs = append(p.theirs, childEnd)
	*output = childEnd
	return nil
}

func (p *pipes) close() { closeAll(p.ours) }

func closeAll(ends []io.Closer) {
	for _, end := range ends {
		_ = end.Close() // A pump may have closed it.
	}
}

func isDevice(r io.Reader) bool {
	file, ok := r.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func linger(until <-chan struct{}, signals <-chan os.Signal) {
	for {
		select {
		case <-until:
			return
		case s := <-signals:
			if asksToEnd(s) {
				return
			}
		}
	}
}

func wait(cmd *exec.Cmd, signals <-chan os.Signal, stdin io.Reader) {
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		close(exited)
	}()
	for {
		select {
		case <-exited:
			return
		case s := <-signals:
			if passesOn(s, stdin) {
				_ = cmd.Process.Signal(s) // It may just have exited.
			}
		}
	}
}
