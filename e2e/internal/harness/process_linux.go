package harness

import "syscall"

// A test that is interrupted or times out runs no cleanup, so the kernel ends its processes.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
