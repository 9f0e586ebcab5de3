package launch

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Tree is a process and those that it starts, held in a job object.
type Tree struct {
	root *os.Process
	job  windows.Handle
}

// SetRoot takes the process that has just started. If Windows refuses the job, the tree is that process alone.
func (t *Tree) SetRoot(root *os.Process) {
	t.root = root
	t.job, _ = windows.CreateJobObject(nil, nil)
	_ = root.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(t.job, windows.Handle(process)) })
}

// Stop ends the processes at once. Windows can interrupt only all that share a console, the user's shell included.
func (t *Tree) Stop() {
	_ = windows.TerminateJobObject(t.job, 1) // Either may find nothing left to end.
	_ = t.root.Kill()
}

// TieChildren makes the processes that this one starts from now on end with it, however it ends.
func TieChildren() error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	return windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}
