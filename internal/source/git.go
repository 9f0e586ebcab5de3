package source

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
)

// Locate is label.Locator's, for a source that has no line parser.
func Locate(remoteURL, dir string) (project, repo string) {
	var locator label.Locator
	locator.UseCheckouts(checkoutAt)
	return locator.Locate(remoteURL, dir)
}

// checkoutAt reads the git config of the checkout that a folder is in. It runs no program, and
// finds nothing for a folder that has gone, since the checkout above that may be another one.
func checkoutAt(dir string) label.Checkout {
	if !isLocalPath(dir) || !isDir(dir) {
		return label.Checkout{}
	}
	// A repository of dotfiles in the home folder is not the project of all that lies below.
	for dir = filepath.Clean(dir); dir != filepath.Dir(dir) && !label.IsHomeFolder(dir); dir = filepath.Dir(dir) {
		gitDir := filepath.Join(dir, ".git")
		if info, err := os.Stat(gitDir); err == nil {
			if !info.IsDir() {
				gitDir = linkedFolder(gitDir, "gitdir:")
			}
			return readCheckout(gitDir)
		}
	}
	return label.Checkout{}
}

// isLocalPath leaves out network shares: Windows would sign in to the host that a log names.
func isLocalPath(path string) bool {
	return filepath.IsAbs(path) && len(filepath.VolumeName(path)) <= len("C:")
}

func readCheckout(gitDir string) (checkout label.Checkout) {
	if gitDir == "" {
		return checkout
	}
	// A linked worktree shares the config of the main one.
	if common := linkedFolder(filepath.Join(gitDir, "commondir"), ""); common != "" {
		gitDir = common
		checkout.Main = strings.TrimSuffix(common, ".git")
		if strings.HasPrefix(filepath.Base(common), ".") {
			checkout.Main = filepath.Dir(common)
		}
	}
	checkout.Remote = remoteIn(string(ReadSmallFile(filepath.Join(gitDir, "config"))))
	return checkout
}

// linkedFolder returns the folder that a file names after a prefix, or nothing.
func linkedFolder(file, prefix string) string {
	target, found := strings.CutPrefix(string(ReadSmallFile(file)), prefix)
	target = strings.TrimSpace(target)
	if !found || target == "" {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	if !isLocalPath(target) {
		return ""
	}
	return filepath.Clean(target)
}

// remoteIn returns the URL of origin in a git config, else that of the first remote.
func remoteIn(config string) (first string) {
	var section string
	for line := range strings.Lines(config) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			section, line, _ = strings.Cut(strings.ToLower(line[1:]), "]")
		}
		key, value, _ := strings.Cut(line, "=")
		if !strings.HasPrefix(section, "remote ") || !strings.EqualFold(strings.TrimSpace(key), "url") {
			continue
		}
		if comment := strings.IndexAny(value, "#;"); comment >= 0 && !strings.Contains(value[comment:], "@") {
			value = value[:comment]
		}
		url := strings.Trim(value, " \t\"")
		if strings.HasSuffix(section, `"origin"`) {
			return url
		}
		first = cmp.Or(first, url)
	}
	return first
}

// ReadSmallFile returns up to 1 MiB of a file that adds to what a log says. A file that cannot be read is empty.
func ReadSmallFile(path string) []byte {
	file, err := OpenRegular(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<20)) // What was read may be enough.
	return text
}
