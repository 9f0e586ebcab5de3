//go:build !linux

package launch

// Tell does nothing: only Linux lets one process write to the stderr of another.
func (Process) Tell(string) {}

// KeepOrphans does nothing. A job of Windows keeps them anyway, and other systems cannot.
func (*Tree) KeepOrphans() (release func()) { return func() {} }

// Members returns nothing: only Linux tells what a process has open.
func (*Tree) Members() []Member { return nil }
