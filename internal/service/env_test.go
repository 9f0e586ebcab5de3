package service

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestKeptEnv(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	spec := Spec{Env: KeptEnv([]string{
		"OPENAI_API_KEY=sk-dummy", "CODEX_API_KEY=sk-dummy", "PATH=/bin", "XDG_STATE_HOME=", `=C:=C:\`,
		"TZ=Asia/Tokyo", "https_proxy=http://u:p@127.0.0.1:1",
		"OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer x",
		"OTEL_EXPORTER_OTLP_CERTIFICATE=ca.pem",
		"CODEX_HOME=work, ~/.codex," + elsewhere,
	}, dir)}
	want := []Var{
		{"CODEX_HOME", filepath.Join(dir, "work") + ",~/.codex," + elsewhere},
		{"OTEL_EXPORTER_OTLP_CERTIFICATE", filepath.Join(dir, "ca.pem")},
		{"OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer x"},
		{"TZ", "Asia/Tokyo"},
		{"https_proxy", "http://u:p@127.0.0.1:1"},
	}
	shown := spec.Redacted()
	if diff := cmp.Diff(want, spec.Env); diff != "" {
		t.Errorf("kept (-want +got):\n%s", diff)
	}
	want[2].Value, want[4].Value = "REDACTED", "REDACTED"
	if diff := cmp.Diff(want, shown.Env); diff != "" {
		t.Errorf("shown (-want +got):\n%s", diff)
	}
}
