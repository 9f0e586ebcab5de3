package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
)

const (
	program   = "codex-exporter"
	envPrefix = "CODEX_EXPORTER_"
	fileName  = "config.yaml"
	// systemDirVariable moves Env.SystemDir.
	systemDirVariable = envPrefix + "SYSTEM_DIR"
)

// Env is the process's surroundings. The zero Env is an empty environment.
type Env struct {
	Getenv func(string) string
	// Home is the user's home folder, or empty.
	Home string
	// GOOS chooses the default folders; empty is the running system.
	GOOS string
	// SystemDir is the folder of the config file for all users, or empty.
	SystemDir string
}

// OS is the operating system, named as by runtime.GOOS.
func (e Env) OS() string { return cmp.Or(e.GOOS, runtime.GOOS) }

// OSEnv returns the surroundings of this process.
func OSEnv() Env {
	home, _ := os.UserHomeDir() // Load says so if it needs a home and there is none
	return Env{Getenv: os.Getenv, Home: home, SystemDir: systemDir(runtime.GOOS, os.Getenv("ProgramData"))}
}

func systemDir(goos, programData string) string {
	switch goos {
	case "windows":
		return cmp.Or(programData, `C:\ProgramData`) + `\` + program
	case "darwin":
		return "/Library/Application Support/" + program
	}
	return "/etc/" + program
}

// SystemFile is where the config file for all users is looked for, or empty.
func (e Env) SystemFile() string {
	dir, err := e.absolute(cmp.Or(e.get(systemDirVariable), e.SystemDir), "")
	if dir == "" || err != nil {
		return ""
	}
	return filepath.Join(dir, fileName)
}

// EnvName returns the environment variable of a setting, given its dotted key.
func EnvName(key string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

func (e Env) get(name string) string {
	if e.Getenv == nil {
		return ""
	}
	return strings.TrimSpace(e.Getenv(name))
}

// DefaultFile is where the config file is looked for; empty without a home folder.
func (e Env) DefaultFile() string {
	if dir := e.folder("XDG_CONFIG_HOME", "APPDATA", "AppData/Roaming", ".config"); dir != "" {
		return filepath.Join(dir, fileName)
	}
	return ""
}

// StateDir returns the state folder for when the settings cannot be loaded, or nothing.
func (e Env) StateDir() string { return cmp.Or(e.get(EnvName("state_dir")), e.stateDir()) }

func (e Env) stateDir() string {
	return e.folder("XDG_STATE_HOME", "LOCALAPPDATA", "AppData/Local", ".local/state")
}

// folder returns the program's folder of one kind. The XDG variable holds on
// every system, unless it is relative: the specification calls that invalid.
func (e Env) folder(xdgVar, windowsVar, windowsDir, unixDir string) string {
	if dir := e.get(xdgVar); filepath.IsAbs(dir) {
		return filepath.Join(dir, program)
	}
	under := unixDir
	switch e.OS() {
	case "windows":
		if dir := e.get(windowsVar); dir != "" {
			return filepath.Join(dir, program)
		}
		under = windowsDir
	case "darwin":
		under = "Library/Application Support"
	}
	if e.Home == "" {
		return ""
	}
	return filepath.Join(e.Home, filepath.FromSlash(under), program)
}

// absolute expands a leading ~ or variable, as no shell has seen a path in a
// file or a service definition, and counts a relative path from base.
func (e Env) absolute(path, base string) (string, error) {
	if strings.HasPrefix(path, "${") {
		var err error
		if path, err = e.expand(path); err != nil {
			return "", err
		}
	}
	first, rest := path, ""
	if i := strings.IndexAny(path, `/\`); i >= 0 {
		first, rest = path[:i], path[i:]
	}
	switch {
	case path == "":
		return "", nil
	case first == "~" && e.Home == "":
		return "", errors.New("there is no home folder for ~ to stand for")
	case first == "~":
		path = e.Home + rest
	case strings.HasPrefix(first, "~"):
		return "", errors.New("only ~/ is expanded, so write the folder out")
	case strings.HasPrefix(first, "$"), len(first) > 2 && first[0] == '%' && first[len(first)-1] == '%':
		name := strings.Trim(first, "${}%")
		if e.get(name) == "" {
			return "", fmt.Errorf("the environment variable %s is not set", name)
		}
		path = e.get(name) + rest
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return filepath.Abs(path)
}

// reference matches ${NAME} and ${NAME:-default}. A default may hold references that have no braces in their own defaults.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(\w+)(:-(?:[^{}]|\{[^{}]*\})*)?\}`)
})

// expand replaces each reference to a variable, so that one file serves many machines, and holds no secret.
func (e Env) expand(s string) (expanded string, err error) {
	expanded = reference().ReplaceAllStringFunc(s, func(ref string) string {
		parts := reference().FindStringSubmatch(ref)
		name := parts[1]
		if value := e.get(name); value != "" {
			return value
		}
		fallback, hasDefault := strings.CutPrefix(parts[2], ":-")
		if !hasDefault {
			err = fmt.Errorf("the environment variable %s is not set; set it, or write ${%[1]s:-default}", name)
			return ""
		}
		value, fallbackErr := e.expand(fallback)
		err = cmp.Or(err, fallbackErr)
		return value
	})
	return expanded, err
}
