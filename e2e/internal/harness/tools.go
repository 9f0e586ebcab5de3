// Package harness runs the project's binaries and the real programs around
// them. Whatever a test starts gets a clean environment, listens on loopback
// only, and ends with the test.
package harness

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

// Tool returns the path of a program from .ci/install-tools. A missing program
// fails the test: a skip would pass unseen.
func Tool(t testing.TB, name string) string {
	t.Helper()
	cache, _ := os.UserCacheDir()
	path := filepath.Join(cmp.Or(os.Getenv("CODEX_EXPORTER_TOOLS"), filepath.Join(cache, "codex-exporter-tools")), "bin", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s is not installed; run .ci/install-tools %[1]s (%v)", name, err)
	}
	return path
}

// Root returns the path of a file in the checkout, or of the checkout itself.
func Root(t testing.TB, elements ...string) string {
	t.Helper()
	dir, err := os.Getwd()
	Must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".ci", "install-tools")); err == nil {
			return filepath.Join(append([]string{dir}, elements...)...)
		}
	}
	t.Fatal("the test is not running inside a checkout")
	return ""
}

// builds holds a func() error for each binary, shared by all tests of a package.
var builds sync.Map

// Binary builds cmd/NAME from the checkout, once a run, and returns its path.
func Binary(t testing.TB, name string) string {
	t.Helper()
	root := Root(t)
	path := filepath.Join(root, "bin", "e2e", name)
	once, _ := builds.LoadOrStore(name, sync.OnceValue(func() error { return build(root, name, path) }))
	Must(t, once.(func() error)())
	return path
}

// build locks out other test packages, which then find the binary up to date.
func build(root, name, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if output, err := exec.Command("go", "build", "-C", root, "-o", path, "./cmd/"+name).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", name, err, bytes.TrimSpace(output))
	}
	return nil
}
