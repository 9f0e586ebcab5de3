package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// openShared adds FILE_SHARE_DELETE, without which Codex could not archive an open log.
func openShared(path string) (*os.File, error) {
	name, err := syscall.UTF16PtrFromString(extended(path))
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	const share = syscall.FILE_SHARE_READ | syscall.FILE_SHARE_WRITE | syscall.FILE_SHARE_DELETE
	handle, err := syscall.CreateFile(name, syscall.GENERIC_READ, share, nil, syscall.OPEN_EXISTING, syscall.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// extended lifts the limit of 260 characters from a path on a drive.
func extended(path string) string {
	if abs, err := filepath.Abs(path); err == nil && !strings.HasPrefix(abs, `\\`) {
		return `\\?\` + abs
	}
	return path
}

func inode(fs.FileInfo) uint64 { return 0 }
