package service

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Var is an environment variable.
type Var struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (v Var) String() string { return v.Name + "=" + v.Value }

type varKind int

const (
	dropped varKind = iota
	plain
	secret
	onePath
	pathList // separated by commas
)

// kindOf knows the variables that change what the exporter does. No other, such
// as an API key, is copied into a service.
func kindOf(name string) varKind {
	is := func(patterns ...string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, strings.ToUpper(name))
			return matched
		})
	}
	switch {
	case is("CODEX_HOME", "CLAUDE_CONFIG_DIR"):
		return pathList
	case is("GEMINI_CLI_HOME", "SSL_CERT_FILE", "OTEL_*_CERTIFICATE", "OTEL_*_CLIENT_KEY",
		"CODEX_EXPORTER_CONFIG", "CODEX_EXPORTER_STATE_DIR", "CODEX_EXPORTER_PRICES"):
		return onePath
	case is("OTEL_*_HEADERS", "HTTP_PROXY", "HTTPS_PROXY"):
		return secret
	case is("CODEX_EXPORTER_*", "OTEL_*", "OPENCODE_DB", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
		"TZ", "NO_PROXY", "SSL_CERT_DIR"):
		return plain
	}
	return dropped
}

// KeptEnv picks from environ what a service needs to behave as the exporter
// does when it is started in dir.
func KeptEnv(environ []string, dir string) []Var {
	var kept []Var
	for _, entry := range slices.Sorted(slices.Values(environ)) {
		name, value, _ := strings.Cut(entry, "=")
		kind := kindOf(name)
		if kind == dropped || value == "" {
			continue
		}
		switch kind {
		case onePath:
			value = Abs(dir, value)
		case pathList:
			paths := strings.Split(value, ",")
			for i := range paths {
				paths[i] = Abs(dir, strings.TrimSpace(paths[i]))
			}
			value = strings.Join(paths, ",")
		}
		kept = append(kept, Var{name, value})
	}
	return kept
}

// Abs resolves a path against dir, because a service starts in another folder.
// A path from the home folder ("~/logs") means the same everywhere.
func Abs(dir, name string) string {
	if name == "" || name == "~" || strings.HasPrefix(filepath.ToSlash(name), "~/") || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// Redacted returns the spec without the values that may be credentials, to be shown.
func (s Spec) Redacted() Spec {
	s.Env = slices.Clone(s.Env)
	for i, v := range s.Env {
		if kindOf(v.Name) == secret {
			s.Env[i].Value = "REDACTED"
		}
	}
	return s
}
