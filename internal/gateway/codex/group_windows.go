package codex

import (
	"os/exec"
	"syscall"
)

// ownGroup keeps a console's Ctrl-C from Codex, so that the gateway can stop it in order.
func ownGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
