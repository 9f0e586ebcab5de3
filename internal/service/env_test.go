package service

import (
	"path/filepath"
	"testing"
)

func TestKeptEnv(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	t.Chdir(dir)
	spec := Spec{Env: KeptEnv(map[string]string{
		"CODEX_HOME": "/logs", "FLEET_AUTH": "t",
		"OTEL_EXPORTER_OTLP_HEADERS": "authorization=Bearer x", "OTEL_EXPORTER_OTLP_CERTIFICATE": "ca.pem",
	}, []string{
		"OPENAI_API_KEY=sk-dummy", "CODEX_API_KEY=sk-dummy", "PATH=/bin", "XDG_DATA_HOME=", `=C:=C:\`, "CODEX_HOME=logs",
		"TZ=Asia/Tokyo", "https_proxy=http://u:p@127.0.0.1:1",
		"OTEL_EXPORTER_OTLP_TRACES_HEADERS=authorization=Bearer theirs",
		"CLAUDE_CONFIG_DIR=work,~/.claude," + elsewhere,
	})}
	want := []Var{
		{"CLAUDE_CONFIG_DIR", filepath.Join(dir, "work") + ",~/.claude," + elsewhere},
		{"CODEX_HOME", "/logs"},
		{"FLEET_AUTH", "t"},
		{"OTEL_EXPORTER_OTLP_CERTIFICATE", filepath.Join(dir, "ca.pem")},
		{"OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer x"},
		{"PATH", "/bin"},
		{"TZ", "Asia/Tokyo"},
		{"https_proxy", "http://u:p@127.0.0.1:1"},
	}
	shown := spec.Redacted()
	equal(t, "kept", spec.Env, want)
	want[2].Value, want[4].Value, want[7].Value = "xxxxx", "xxxxx", "http://xxxxx@127.0.0.1:1"
	equal(t, "shown", shown.Env, want)
}
