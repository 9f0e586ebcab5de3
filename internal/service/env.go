package service

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

// Var is an environment variable.
type Var struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (v Var) String() string { return v.Name + "=" + v.Value }

// KeptEnv returns what a service needs to behave as the exporter does when it
// is started here: the variables behind the settings, and those of environ that
// the sources and Go read. PATH is for a notify.command with no folder. No API key is among them.
func KeptEnv(settings map[string]string, environ []string) []Var {
	kept := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		_, ofAgent := agents.Variable(name)
		if value != "" && (ofAgent || matches(name, "PATH", "TZ", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_*")) {
			kept[name] = value
		}
	}
	maps.Copy(kept, settings)
	var vars []Var
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		vars = append(vars, Var{name, absolute(name, kept[name])})
	}
	return vars
}

// absolute resolves relative paths, because a service starts in another folder.
func absolute(name, value string) string {
	variable, _ := agents.Variable(name)
	if !variable.Path && !matches(name, "SSL_CERT_FILE", "OTEL_*_CERTIFICATE", "OTEL_*_CLIENT_KEY") {
		return value
	}
	paths := []string{value}
	if variable.List {
		paths = strings.Split(value, ",")
	}
	for i, p := range paths {
		p = strings.TrimSpace(p)
		if full, err := filepath.Abs(p); err == nil && p != "" && p[0] != '~' {
			paths[i] = full
		}
	}
	return strings.Join(paths, ",")
}

// Redacted returns the spec to be shown, without values that may be credentials.
// A variable that only the config file names is taken to be one.
func (s Spec) Redacted() Spec {
	s.Env = slices.Clone(s.Env)
	for i, v := range s.Env {
		_, ofAgent := agents.Variable(v.Name)
		known := ofAgent || matches(v.Name, "CODEX_HOME", "CODEX_EXPORTER_*", "OTEL_*", "SSL_CERT_*", "PATH", "TZ", "XDG_*", "*APPDATA")
		switch {
		case matches(v.Name, "*_ENDPOINT", "*_PROXY", "CODEX_EXPORTER_PRICES_URL"):
			s.Env[i].Value = config.MaskURL(v.Value)
		case matches(v.Name, "*_HEADERS", "*_WEBHOOK", "*TOKEN*", "*SECRET*", "*PASSWORD*", "*_API_KEY"), !known:
			s.Env[i].Value = "xxxxx"
		}
	}
	return s
}

func matches(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, strings.ToUpper(name))
		return matched
	})
}
