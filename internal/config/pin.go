package config

import (
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/pflag"
)

// Pinned is a command line and an environment that give the same settings from
// any folder, for a service that starts later and elsewhere.
type Pinned struct {
	Args []string
	// Env has each variable that the settings depend on, those that the file names included.
	Env map[string]string
}

// Pin is Load that also returns what was given, with every path made absolute.
func Pin(flags Flags, env Env) (Config, Pinned, error) {
	p := pinner{env: env, Pinned: Pinned{Env: map[string]string{}}}
	watched := env
	watched.Getenv = func(name string) string {
		value := env.get(name)
		if value != "" {
			p.Env[name] = value
		}
		return value
	}
	c, err := Load(flags, watched)
	if err == nil && c.Pushes() {
		err = c.CheckOTLP() // or the service would fail at each start
	}
	if err != nil {
		return c, Pinned{}, err
	}
	if !c.Pushes() {
		// Those variables are another program's, and can hold its credentials.
		maps.DeleteFunc(p.Env, func(name, _ string) bool { return strings.HasPrefix(name, otlpPrefix) })
	}
	fields := fieldsOf(&c)
	p.pinFlags(flags, fields)
	if err := p.pinEnv(fields); err != nil {
		return c, Pinned{}, Invalid(err)
	}
	return c, p.Pinned, nil
}

type pinner struct {
	Pinned
	env Env
}

// absolute cannot fail, because Load has resolved the same path.
func (p *pinner) absolute(path string) string {
	path, _ = p.env.absolute(strings.TrimSpace(path), "")
	return path
}

func (p *pinner) pinFlags(flags Flags, fields []field) {
	if flags.configFile != "" {
		p.Args = append(p.Args, "--config="+p.absolute(flags.configFile))
	}
	for _, text := range flags.codexHomes {
		home, _ := (&loader{env: p.env}).parseHome(text)
		if home.Name != "" {
			home.Path = home.Name + "=" + home.Path
		}
		p.Args = append(p.Args, "--codex-home="+home.Path)
	}
	for _, g := range flags.given {
		if f, _ := findField(fields, g.key); f.is("path") {
			g.text = p.absolute(g.text)
		}
		p.Args = append(p.Args, g.flag+"="+g.text)
	}
}

func (p *pinner) pinEnv(fields []field) error {
	paths := []string{envPrefix + "CONFIG", systemDirVariable}
	for _, f := range fields {
		if f.is("path") {
			paths = append(paths, EnvName(f.key))
		}
	}
	for _, name := range paths {
		if path, ok := p.Env[name]; ok {
			p.Env[name] = p.absolute(path)
		}
	}
	homes := splitList(p.Env["CODEX_HOME"])
	for i := range homes {
		homes[i] = p.absolute(homes[i])
		if strings.Contains(homes[i], ",") {
			return fmt.Errorf("CODEX_HOME: the full path %s has a comma, which would split it; use --codex-home", homes[i])
		}
		p.Env["CODEX_HOME"] = strings.Join(homes, ",")
	}
	return nil
}

// IsSetting reports whether flag was made by Bind, so that Pin knows of it.
func IsSetting(flag *pflag.Flag) bool {
	_, bound := flag.Value.(*boundFlag)
	return bound
}
