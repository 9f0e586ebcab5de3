package service

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/codex-exporter/codex-exporter/internal/launch"
)

// becomeTask closes the window that Windows opens for a logon task. The scheduler
// ends a task by killing its process, which must take the child with it.
func becomeTask() error {
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("FreeConsole").Call() // at worst the window stays
	return launch.TieChildren()
}

func hideConsole(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
