//go:build !linux && !darwin && !windows

package launch

// Inspect can tell nothing of a process here.
func Inspect(pid int) Process { return Process{PID: pid} }
