//go:build unix

package source

import (
	"io/fs"
	"os"
	"syscall"
)

// openShared does not block if a pipe has taken the file's place since it was listed.
func openShared(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
