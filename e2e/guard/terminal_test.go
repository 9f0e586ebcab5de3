package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

// terminal is a tmux server of the test's own, with one window.
type terminal struct {
	machine
	socket string
}

// openTerminal runs a shell script in a terminal.
func (m machine) openTerminal(script string) terminal {
	m.editCodexConfig("[features]", fmt.Sprintf(
		"[projects.%q]\ntrust_level = \"trusted\"\n[notice.model_migrations]\n%q = %q\n[features]", m.Dir, harness.CodexModel, codeModeModel))
	// A socket's path must be short.
	dir, err := os.MkdirTemp("", "tmux")
	harness.Must(m.t, err)
	m.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	term := terminal{m, filepath.Join(dir, "socket")}
	server := m.Start(harness.Tool(m.t, "tmux"), "-S", term.socket, "-f", os.DevNull, "-D")
	server.Await(func() error {
		_, err := os.Stat(term.socket)
		return err
	})
	// The window's programs end by the hangup that the server's end brings.
	m.t.Cleanup(func() { server.Stop() })
	term.tmux("new-session", "-d", "-x", "250", "-y", "60", "-c", m.Dir, "sh", "-c", script+"; exec cat")
	return term
}

func (term terminal) tmux(args ...string) string {
	return term.Run(harness.Tool(term.t, "tmux"), append([]string{"-S", term.socket}, args...)...)
}

func (term terminal) await(text string) {
	term.t.Helper()
	harness.Eventually(term.t, func() error {
		if screen := term.tmux("capture-pane", "-p", "-J"); !strings.Contains(screen, text) {
			return fmt.Errorf("the screen lacks %q:\n%s", text, screen)
		}
		return nil
	})
}

// enter pastes a line. Keys that are typed this fast would be taken for a paste, and Enter for a part of it.
func (term terminal) enter(line string) {
	term.tmux("set-buffer", line)
	term.tmux("paste-buffer", "-p")
	term.await(line)
	term.tmux("send-keys", "Enter")
}

// startDaemon runs what the terminal UI would start by itself, without the copy of Codex that it makes first.
func (m machine) startDaemon() {
	daemon := m.Start(harness.Tool(m.t, "codex"), "app-server", "--listen", "unix://")
	m.t.Cleanup(func() {
		if socket, err := filepath.EvalSymlinks(m.controlSocket()); err == nil {
			_ = os.Remove(socket)
		}
	})
	daemon.Await(func() error {
		_, err := os.Stat(m.controlSocket())
		return err
	})
}

func (m machine) controlSocket() string {
	return filepath.Join(m.CodexHome, "app-server-control", "app-server-control.sock")
}

func TestTheTerminalUIWithItsDaemonIsInterrupted(t *testing.T) {
	m := newMachine(t, "budgets: {month: 2}")
	m.trust()
	m.runAway()
	m.startDaemon()
	term := m.openTerminal("codex Loop.")
	term.await("Conversation interrupted")
	term.await("Hook · codex-exporter: " + reason)

	m.RunExporter("guard", "pause")
	letPass()
	m.wantRequests(2)
	m.api.SetHook(m.priced)
	term.enter("Go on.")
	m.awaitRequests(3)

	m.RunExporter("guard", "resume")
	m.configure("budgets: {month: 5}")
	term.await("Done.")
	term.enter("/goal Never stop.")
	term.await("Goal paused")
	term.await("$5.00 of $5.00")
	m.wantRequests(5)
}

func TestTheDaemonsSubagentsAreInterruptedToo(t *testing.T) {
	m := newMachine(t, "budgets: {session: 5}")
	m.trust()
	m.runAway()
	m.startDaemon()
	term := m.openTerminal("codex 'Delegate. [[spawn=a]]'")
	term.await("Conversation interrupted")
	letPass()
	m.awaitNoHook()
	if n := m.turnRequests(); n < 5 || n > 6 {
		t.Errorf("%d requests", n)
	}
}

func TestTheTerminalUIWithoutADaemonIsHeld(t *testing.T) {
	m := newMachine(t, "budgets: {month: 2}")
	m.trust()
	m.runAway()
	term := m.openTerminal("codex --no-daemon Loop.")
	m.awaitRequests(2)
	term.await("If it stays, a limit is reached")
	letPass()
	m.wantRequests(2)

	m.api.SetHook(m.priced)
	m.RunExporter("guard", "pause")
	term.await("Done.")
	m.wantRequests(3)

	m.RunExporter("guard", "resume")
	m.configure("budgets: {month: 4}")
	m.runAway()
	term.enter("Loop again.")
	m.awaitRequests(4)
	letPass()
	term.await("If it stays, a limit is reached")
	term.tmux("send-keys", "Escape")
	term.await("Hook · codex-exporter: This month's budget is spent: $4.00 of $4.00")
	m.awaitNoHook()
	m.wantRequests(4)
}
