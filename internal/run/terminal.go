package run

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/codex-exporter/codex-exporter/internal/source/codex"
)

const (
	noDaemonFlag = "--no-daemon"
	helpWait     = 10 * time.Second
	// plainModes undoes what the UI asks of a terminal: the other screen, a hidden cursor, colours,
	// the reports of pastes, focus and the mouse, and the two extended codings of keys.
	plainModes = "\x1b[?1049l\x1b[?25h\x1b[0m\x1b[?2004l\x1b[?1004l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1007l\x1b[<u\x1b[>4;0m\n"
)

// terminalUI is Codex's own interface, which needs the terminal and prints no stream. Its methods do nothing on nil.
type terminalUI struct {
	terminal *os.File
	before   *term.State
	// program and args are the command's words.
	program, args []string
}

// findTerminalUI returns nil for any other command, and if there is no terminal.
func findTerminalUI(cmd *exec.Cmd, words []string) *terminalUI {
	terminal, isFile := cmd.Stdout.(*os.File)
	if !isFile {
		return nil
	}
	before, err := term.GetState(int(terminal.Fd()))
	if err != nil {
		return nil
	}
	n, isUI := codex.TerminalUI(words)
	if !isUI {
		return nil
	}
	return &terminalUI{terminal: terminal, before: before, program: words[:n], args: words[n:]}
}

// leaveDaemonOut has the UI do its work itself. In the shared daemon that work could neither be told from others' nor stopped.
func (ui *terminalUI) leaveDaemonOut(ctx context.Context, cmd *exec.Cmd) {
	choosesServer := func(arg string) bool { return arg == noDaemonFlag || strings.HasPrefix(arg, "--remote") }
	if ui == nil || runtime.GOOS != "linux" || slices.ContainsFunc(ui.args, choosesServer) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, helpWait)
	defer cancel()
	// A release that has no daemon refuses the flag.
	help, _ := exec.CommandContext(ctx, ui.program[0], slices.Concat(ui.program[1:], []string{"--help"})...).Output() //nolint:gosec // It is the user's command.
	if bytes.Contains(help, []byte(noDaemonFlag)) {
		cmd.Args = slices.Concat(ui.program, []string{noDaemonFlag}, ui.args)
	}
}

// restore mends the terminal, which the UI leaves raw when a signal ends it.
func (ui *terminalUI) restore() {
	if ui == nil {
		return
	}
	_ = term.Restore(int(ui.terminal.Fd()), ui.before) // The terminal may have gone.
	_, _ = ui.terminal.WriteString(plainModes)
}
