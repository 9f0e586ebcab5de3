//go:build unix

package launch

import (
	"bufio"
	"io"
	"os/exec"
	"testing"
)

// The output ends only when every process has gone, since each holds the pipe.
func TestStopEndsWhatAScriptStartedThoughItIgnoresSignals(t *testing.T) {
	cmd := exec.Command("sh", "-c", `(trap '' INT TERM; echo ready; sleep 600; echo survived) & wait`)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(stdout)
	if _, err := lines.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	var tree Tree
	tree.SetRoot(cmd.Process)
	tree.Stop()
	if _, err := io.ReadAll(lines); err != nil {
		t.Error(err)
	}
	if err := cmd.Wait(); err == nil || err.Error() != "signal: interrupt" {
		t.Errorf("the script ended with %v, want the gentlest signal", err)
	}
}
