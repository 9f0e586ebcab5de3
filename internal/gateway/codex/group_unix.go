//go:build unix

package codex

import (
	"os/exec"
	"syscall"
)

// ownGroup keeps a terminal's Ctrl-C from Codex, so that the gateway can stop it in order.
func ownGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
