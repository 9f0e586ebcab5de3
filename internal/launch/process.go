package launch

import (
	"os"
	"runtime"
)

// Process is what the system tells of a running process. A field that it does not tell is empty.
type Process struct {
	PID, Parent int
	Args        []string
}

// Interrupt does what Ctrl-C does. Windows cannot interrupt one process alone, so there the process is ended.
func (p Process) Interrupt() {
	process, err := os.FindProcess(p.PID)
	if err != nil {
		return
	}
	signal := os.Interrupt
	if runtime.GOOS == "windows" {
		signal = os.Kill
	}
	_ = process.Signal(signal) // It may just have exited.
}
