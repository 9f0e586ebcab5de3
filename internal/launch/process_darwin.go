package launch

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

// Inspect looks a process up.
func Inspect(pid int) Process {
	p := Process{PID: pid}
	if info, err := unix.SysctlKinfoProc("kern.proc.pid", pid); err == nil {
		p.Parent = int(info.Eproc.Ppid)
	}
	// The answer has the number of arguments, the program's path, some padding, the arguments and the variables.
	const countSize = 4
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < countSize {
		return p
	}
	_, rest, _ := strings.Cut(string(raw[countSize:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	p.Args = words[:min(int(binary.NativeEndian.Uint32(raw)), len(words))]
	return p
}
