package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/codex-exporter/codex-exporter/internal/text/yamlfile"
)

// ErrInvalid matches, with errors.Is, every error of Load.
var ErrInvalid = errors.New("bad configuration")

type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{e.error, ErrInvalid} }

// Invalid marks err as a fault of the configuration, and keeps its message.
func Invalid(err error) error { return invalidError{err} }

// Load gathers the settings. A flag beats the environment, which beats the
// user's file, which beats the system's file, which beats the default.
func Load(flags Flags, env Env) (Config, error) {
	c, err := loadFor(flags, env, signalMetrics)
	if err == nil && c.OTLP.Records {
		var logs Config
		logs, err = loadFor(flags, env, signalLogs)
		c.otel.logs = &logs
	}
	c.narrowAgents()
	return c, err
}

func loadFor(flags Flags, env Env, signal string) (Config, error) {
	l := newLoader(flags, env)
	l.c.otel.signal = signal
	return l.run(
		l.readSystemFile,
		func() error {
			return l.withEndpoint(FromFile, func() error { return l.readUserFile(flags.configFile) })
		},
		func() error { return l.withEndpoint(FromEnv, l.readEnv) },
		func() error { return l.withEndpoint(FromFlag, l.readFlags) },
		l.applySwitch,
		l.readOTel,
		func() error { return l.nameCodexHomes(flags.codexHomes) },
		l.expandLabels,
		l.fillStateDir,
	)
}

// LoadFlagsOnly lays the flags over the defaults. It reads neither the file nor
// any setting's variable, and leaves the homes and the state folder to the caller.
func LoadFlagsOnly(flags Flags, env Env) (Config, error) {
	l := newLoader(flags, env)
	c, err := l.run(l.readFlags)
	if c.OTLP.Records {
		c.otel.logs = l.c
	}
	return c, err
}

type loader struct {
	c      *Config
	env    Env
	given  []given
	fields []field
	// asksForPush is that of Flags.
	asksForPush bool
	// ownVariables has, by key, the text of each of the program's own variables that is in force.
	ownVariables map[string]string
	// base is the folder from which relative paths count: the file's while it is read.
	base string
	// source is that of the file that is being read.
	source Source
}

func newLoader(flags Flags, env Env) *loader {
	c := Default()
	c.origins = map[string]Origin{}
	return &loader{c: &c, env: env, given: flags.given, fields: fieldsOf(&c), asksForPush: flags.asksForPush, ownVariables: map[string]string{}}
}

// run takes the steps in order, and checks the result.
func (l *loader) run(steps ...func() error) (Config, error) {
	for _, step := range append(steps, l.c.validate) {
		if err := step(); err != nil {
			return Config{}, Invalid(err)
		}
	}
	return *l.c, nil
}

func (l *loader) readSystemFile() error {
	l.c.SystemFile = l.findUsualFile(l.env.SystemFile())
	return l.readFile(l.c.SystemFile, FromSystem)
}

// readUserFile reads the file that was named, else the default one if it exists.
func (l *loader) readUserFile(named string) (err error) {
	named = cmp.Or(named, l.env.get(envPrefix+"CONFIG"))
	if named == "" {
		l.c.File = l.findUsualFile(l.env.DefaultFile())
		return l.readFile(l.c.File, FromFile)
	}
	l.c.File, err = l.env.absolute(named, "")
	if err != nil {
		return fmt.Errorf("the config file is %s; %w", named, err)
	}
	l.c.Paths = append(l.c.Paths, l.c.File)
	return l.readFile(l.c.File, FromFile)
}

// findUsualFile returns the path, or its spelling with .yml, if one of them exists.
func (l *loader) findUsualFile(usual string) string {
	if usual == "" {
		return ""
	}
	for _, path := range []string{usual, strings.TrimSuffix(usual, "yaml") + "yml"} {
		l.c.Paths = append(l.c.Paths, path)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return path
		}
	}
	return ""
}

// readFile does nothing for an empty path.
func (l *loader) readFile(path string, source Source) error {
	if path == "" {
		return nil
	}
	root, err := yamlfile.Read(path)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read the config file: %w", err)
	} else if err != nil {
		return err
	}
	l.base, l.source = filepath.Dir(path), source
	defer func() { l.base = "" }()
	return l.readSection(root, "", l.fields)
}

func (l *loader) readEnv() error {
	for _, f := range l.fields {
		name := EnvName(f.key)
		if text := l.env.get(name); text != "" && f.key != keyHomes {
			l.ownVariables[f.key] = text
			if err := l.c.deferGatewayFault(f.key, l.setText(f, text, Origin{FromEnv, name})); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) readFlags() error {
	for _, g := range l.given {
		f, _ := findField(l.fields, g.key) // Bind has checked the key.
		if err := l.setText(f, g.text, Origin{FromFlag, g.flag}); err != nil {
			return err
		}
	}
	return nil
}

// expandLabels comes after the flags, so that a label which one of them replaces needs no variable.
func (l *loader) expandLabels() error {
	labels := l.c.Labels.Constant
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		key := "labels.constant." + name
		from := l.c.Origin(key)
		if !from.InFile() {
			continue
		}
		value, err := l.env.expand(labels[name])
		if err != nil {
			return badValue(from, key, labels[name], err.Error())
		}
		if value == "" && labels[name] != "" { // An empty default asks for no label.
			delete(labels, name)
			continue
		}
		labels[name] = value
	}
	return nil
}

func (l *loader) fillStateDir() error {
	if l.c.StateDir == "" {
		l.c.StateDir = l.env.stateDir()
	}
	if l.c.StateDir == "" {
		return errors.New("there is no home folder to keep the state in; set HOME or pass --state-dir")
	}
	return nil
}
