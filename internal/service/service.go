// Package service registers the exporter with the user's own service manager:
// systemd, launchd or the Windows Task Scheduler. None of it needs root.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/codex-exporter/codex-exporter/internal/atomicfile"
)

const (
	name        = "codex-exporter"
	description = "Token and cost metrics from Codex session logs"
)

// ErrNotInstalled says that there is no service to remove or ask about.
var ErrNotInstalled = errors.New("the service is not installed")

// Spec is what the service runs. Paths in it are absolute.
type Spec struct {
	Program string
	Args    []string
	Env     []Var
}

// Host is the machine and the user that a service belongs to.
type Host struct {
	OS   string // as runtime.GOOS
	Home string
	// User is the numeric user id on macOS, and DOMAIN\name on Windows.
	User   string
	Getenv func(string) string
	// Run runs a command of the service manager; see Exec.
	Run func(ctx context.Context, program string, args ...string) (string, error)
}

// Status is what the service manager says of an installed service.
type Status struct {
	Running bool
	// Detail is the state in the manager's own words.
	Detail string
}

// File is a file that Install writes.
type File struct {
	Path, Content string
	encoding      encoding.Encoding // nil is UTF-8
}

// manager is one system's way of keeping a program running.
type manager interface {
	// Path is the file that holds the service's definition.
	Path() string
	// Logs is the command or file that shows the service's log.
	Logs() string
	// files returns the definition, then any file that it refers to.
	files(Spec) []File
	// start loads the definition, replacing a service that is running.
	start(context.Context) error
	// stop ends the service and makes the manager forget it.
	stop(context.Context) error
	status(context.Context) (Status, error)
}

// Service is the exporter's service on one host.
type Service struct{ manager }

// New returns the service of a host, installed or not.
func New(host Host) (Service, error) {
	switch host.OS {
	case "linux":
		return Service{systemd{host}}, nil
	case "darwin":
		return Service{launchd{host}}, nil
	case "windows":
		return Service{scheduler{host}}, nil
	}
	return Service{}, fmt.Errorf("no service manager is known for %q, only for linux, darwin and windows", host.OS)
}

// Files returns the unit, property list or task that runs spec, then any file
// that it refers to.
func (s Service) Files(spec Spec) ([]File, error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	return s.files(spec), nil
}

// Install starts the service, now and at each login. It replaces an earlier one.
func (s Service) Install(ctx context.Context, spec Spec) error {
	files, err := s.Files(spec)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := file.write(); err != nil {
			return err
		}
	}
	if err := s.start(ctx); err != nil {
		return fmt.Errorf("wrote %s, but could not start it: %w", s.Path(), err)
	}
	return nil
}

// Uninstall stops and removes the service. The definition goes even if the
// manager cannot be reached, so that a failed Install can be undone.
func (s Service) Uninstall(ctx context.Context) error {
	if err := s.checkInstalled(); err != nil {
		return err
	}
	stopErr := s.stop(ctx)
	for _, file := range s.files(Spec{}) {
		if err := os.Remove(file.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(stopErr, err)
		}
	}
	if stopErr != nil {
		return fmt.Errorf("removed %s, but could not stop the service: %w", s.Path(), stopErr)
	}
	return nil
}

// Status asks the manager about the service.
func (s Service) Status(ctx context.Context) (Status, error) {
	if err := s.checkInstalled(); err != nil {
		return Status{}, err
	}
	return s.status(ctx)
}

func (s Service) checkInstalled() error {
	_, err := os.Stat(s.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNotInstalled
	}
	return err
}

// check refuses text that XML cannot hold, and that would end a line of a unit.
func (s Spec) check() error {
	isText := func(text string) bool {
		return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
	}
	const cause = "has a control character or is not UTF-8, which a service definition cannot hold"
	for _, arg := range append([]string{s.Program}, s.Args...) {
		if !isText(arg) {
			return fmt.Errorf("%q %s", arg, cause)
		}
	}
	for _, v := range s.Env {
		if !isText(v.String()) {
			return fmt.Errorf("the variable %q %s", v.Name, cause)
		}
	}
	return nil
}

// write replaces the file whole with one that only its owner can read:
// the environment in a definition may hold a token.
func (f File) write() error {
	content, err := cmp.Or(f.encoding, encoding.Nop).NewEncoder().String(f.Content)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(f.Path, []byte(content), 0o600)
}

// Exec runs a program from PATH and returns its stdout. An error holds its stderr.
func Exec(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w", strings.Join(cmd.Args, " "), err)
		if complaint := strings.TrimSpace(stderr.String()); complaint != "" {
			err = fmt.Errorf("%w: %s", err, complaint)
		}
	}
	return string(stdout), err
}
