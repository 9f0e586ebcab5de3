//go:build unix

package launch

import (
	"os"
	"slices"
	"syscall"
	"time"
)

// stopStep is how long processes have to act on one signal before they get a firmer one.
const stopStep = 300 * time.Millisecond

// Tree is a process and those below it. They stay in our process group, as a terminal needs.
type Tree struct {
	root *os.Process
	// adopts says that orphans become our children. earlier are the children that we had before the root.
	adopts  bool
	earlier []int
}

// SetRoot takes the process that has just started.
func (t *Tree) SetRoot(root *os.Process) { t.root = root }

// pids lists the processes that are in the tree now.
func (t *Tree) pids() []int {
	children := childrenByParent()
	if !t.adopts {
		return append(descendants(children, t.root.Pid), t.root.Pid)
	}
	self := os.Getpid()
	children[self] = slices.DeleteFunc(children[self], func(pid int) bool { return slices.Contains(t.earlier, pid) || t.reap(pid) })
	return descendants(children, self)
}

// reap collects an orphan that has exited. The root's status is for the one who started it.
func (t *Tree) reap(pid int) bool {
	if pid == t.root.Pid {
		return false
	}
	reaped, _ := syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
	return reaped == pid
}

// Stop interrupts the processes, then terminates, and then kills those that are left.
func (t *Tree) Stop() {
	// A process is remembered, since it may leave the tree when its parent exits.
	alive := map[int]*os.Process{t.root.Pid: t.root}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		signalAll(alive, 0)
		t.addMembers(alive)
		signalAll(alive, signal)
		for deadline := time.Now().Add(stopStep); len(alive) > 0 && time.Now().Before(deadline); {
			time.Sleep(stopStep / 15)
			signalAll(alive, 0)
		}
	}
}

// signalAll forgets the processes that have gone. Signal 0 only checks that.
func signalAll(processes map[int]*os.Process, signal syscall.Signal) {
	for pid, process := range processes {
		if err := process.Signal(signal); err != nil {
			delete(processes, pid)
		}
	}
}

func (t *Tree) addMembers(processes map[int]*os.Process) {
	var found []int
	if t.adopts {
		found = t.pids()
	} else {
		children := childrenByParent()
		for pid := range processes {
			found = append(found, descendants(children, pid)...)
		}
	}
	for _, pid := range found {
		if processes[pid] == nil && pid != t.root.Pid {
			processes[pid], _ = os.FindProcess(pid) // It cannot fail on Unix.
		}
	}
}

// descendants takes the processes that it finds out of children.
func descendants(children map[int][]int, pid int) (found []int) {
	own := children[pid]
	delete(children, pid)
	for _, child := range own {
		found = append(found, child)
		found = append(found, descendants(children, child)...)
	}
	return found
}
