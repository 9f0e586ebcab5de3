package launch

import (
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// childrenByParent passes over the processes that cannot be looked at.
func childrenByParent() map[int][]int {
	children := map[int][]int{}
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], process.PID)
		}
	}
	return children
}

// KeepOrphans keeps a process in the tree after its parent has exited, until release is called. Call it before the root starts.
func (t *Tree) KeepOrphans() (release func()) {
	t.earlier = childrenByParent()[os.Getpid()]
	t.adopts = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil
	return func() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) }
}

// Members describes the processes of the tree, as far as they can be looked at.
func (t *Tree) Members() (members []Member) {
	for _, pid := range t.pids() {
		process, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		m := Member{pid: pid}
		m.Args, _ = process.CmdLine()
		m.Env, _ = process.Environ()
		m.Dir, _ = process.Cwd()
		members = append(members, m)
	}
	return members
}
