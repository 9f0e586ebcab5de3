package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestAgentsAreAutoUnlessHomesAreNamedOrAPushIsSetUp(t *testing.T) {
	for _, test := range []struct{ file, variable, flag, want string }{
		{want: "auto"},
		{file: "homes: []", want: "auto"},
		{variable: "CODEX_HOME=/a", want: "auto"},
		{variable: "OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318", want: "auto"},
		{flag: "--codex-home=/a", want: "codex"},
		{file: "homes: [/a]", variable: "CODEX_HOME=/a", want: "codex"},
		{file: "homes: [{agent: claude, path: /a}]", want: "claude"},
		{file: "homes: [{agent: claude, path: /a}]", flag: "--codex-home=/b", want: "claude,codex"},
		{file: "otlp: {endpoint: 'http://localhost:4318'}", want: "codex"},
		{file: "otlp: {records: true}", variable: "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=http://localhost:4318/v1/logs", want: "codex"},
		{file: "homes: [/a]", flag: "--agents=auto", want: "auto"},
	} {
		path := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(path, []byte(test.file), 0o600); err != nil {
			t.Fatal(err)
		}
		var flags Flags
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.Register(set)
		if err := set.Parse([]string{"--config", path, test.flag}); err != nil {
			t.Fatal(err)
		}
		name, value, _ := strings.Cut(test.variable, "=")
		variables := map[string]string{name: value}
		c, err := Load(flags, Env{Home: t.TempDir(), Getenv: func(name string) string { return variables[name] }})
		if got := strings.Join(c.Agents, ","); err != nil || got != test.want {
			t.Errorf("%+v: the agents are %s (%v)", test, got, err)
		}
	}
}
