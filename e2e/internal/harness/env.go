package harness

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Env is one user's machine: a temporary home, and an environment that takes
// nothing but PATH from the real one.
type Env struct {
	Home      string
	CodexHome string // Home/.codex; it does not exist until something writes to it
	Dir       string // the working directory: a project named "acme" with a README.md
	// Vars is the whole environment of the commands made from now on.
	Vars map[string]string

	t testing.TB
}

// NewEnv makes an Env that is removed when the test ends.
func NewEnv(t testing.TB) *Env {
	t.Helper()
	home := t.TempDir()
	e := &Env{Home: home, CodexHome: filepath.Join(home, ".codex"), Dir: filepath.Join(home, "acme"), t: t}
	e.Vars = map[string]string{
		"PATH":            os.Getenv("PATH"),
		"HOME":            home,
		"CODEX_HOME":      e.CodexHome,
		"XDG_CONFIG_HOME": filepath.Join(home, ".config"),
		"XDG_CACHE_HOME":  filepath.Join(home, ".cache"),
		"XDG_DATA_HOME":   filepath.Join(home, ".local", "share"),
		"XDG_STATE_HOME":  filepath.Join(home, ".local", "state"),
		"TZ":              "UTC",
		"LANG":            "C.UTF-8",
	}
	WriteFile(t, filepath.Join(e.Dir, "README.md"), "# Acme\n")
	return e
}

// UseGo lets the go command use the real caches and settings from this Env.
func (e *Env) UseGo() {
	e.t.Helper()
	names := []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN", "CGO_ENABLED"}
	output, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	Must(e.t, err)
	for i, value := range strings.Split(string(output), "\n")[:len(names)] {
		e.Vars[names[i]] = value
	}
	// Telemetry would write to the home from a process that outlives the test.
	e.Run("go", "telemetry", "off")
}

// Command prepares a command in this Env, for Run or Start.
func (e *Env) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = e.Dir
	for _, name := range slices.Sorted(maps.Keys(e.Vars)) {
		cmd.Env = append(cmd.Env, name+"="+e.Vars[name])
	}
	return cmd
}

// Run runs a program that must succeed, and returns its stdout.
func (e *Env) Run(program string, args ...string) string {
	e.t.Helper()
	return Run(e.t, e.Command(program, args...))
}

// Start starts a program in the background.
func (e *Env) Start(program string, args ...string) *Process {
	e.t.Helper()
	return Start(e.t, e.Command(program, args...))
}
