package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Member is one process of a Tree. Only Linux describes them.
type Member struct {
	// Env is the environment that the process was started with.
	Args, Env []string
	Dir       string

	pid int
}

// Getenv returns one of the process's variables.
func (m Member) Getenv(name string) string {
	for _, entry := range m.Env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// Writes reports whether the process has a file open for writing.
func (m Member) Writes(path string) bool {
	file, err := os.Stat(path)
	if err != nil {
		return false
	}
	links, _ := filepath.Glob(filepath.Join("/proc", strconv.Itoa(m.pid), "fd", "*")) // The pattern is sound.
	return slices.ContainsFunc(links, func(link string) bool {
		// A link's own mode says how the file was opened.
		opened, err := os.Lstat(link)
		if err != nil || opened.Mode()&0o200 == 0 {
			return false
		}
		target, err := os.Stat(link)
		return err == nil && os.SameFile(target, file)
	})
}
