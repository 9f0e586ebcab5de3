package launch

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

// Inspect looks a process up.
func Inspect(pid int) Process {
	p := Process{PID: pid}
	if process, err := procfs.NewProc(pid); err == nil {
		stat, _ := process.Stat() // It may just have exited.
		p.Parent = stat.PPID
		p.Args, _ = process.CmdLine()
	}
	return p
}

// Tell writes a line to the stderr of a process. That cannot work if its stderr is a socket.
func (p Process) Tell(line string) {
	stderr, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", p.PID), os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return
	}
	defer stderr.Close()
	if info, err := stderr.Stat(); err == nil && info.Mode().IsRegular() {
		// The process writes on from its own position in the file, so leave room for its last words.
		line = strings.Repeat(" ", 512) + "\n" + line
	}
	fmt.Fprintln(stderr, line)
}
