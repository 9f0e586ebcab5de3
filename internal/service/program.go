package service

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/codex-exporter/codex-exporter/internal/source"
)

// ErrTemporary says that this program lies in a folder that will be deleted.
var ErrTemporary = errors.New("a cache that will be deleted")

// temporaryFolder matches the caches of go run, npx, pnpm dlx, yarn dlx and bunx, and fnm's folder for one shell.
const temporaryFolder = `/(go-build[^/]*|_npx|pnpm(-cache)?/dlx|dlx-\d+|bunx-\d+-[^/]+|fnm_multishells)/`

// LastingProgram returns the path by which a service or a hook should start this program.
// With ErrTemporary it still returns the path.
func LastingProgram() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	return lastingPath(program, name, os.Args[0])
}

// lastingPath prefers a name that leads to the program. A package manager keeps such
// a link through an upgrade, and deletes the versioned file that it led to.
func lastingPath(program string, names ...string) (string, error) {
	temporary := regexp.MustCompile(temporaryFolder)
	if temporary.MatchString(filepath.ToSlash(program)) {
		return program, fmt.Errorf("this program is %s, in %w; install it for good, as with 'npm install -g' or 'go install', and use that one", program, ErrTemporary)
	}
	for _, name := range names {
		link, err := exec.LookPath(name)
		if err == nil {
			link, err = filepath.Abs(link)
		}
		if err == nil && source.SameFile(link, program) && !temporary.MatchString(filepath.ToSlash(link)) {
			return link, nil
		}
	}
	return program, nil
}
