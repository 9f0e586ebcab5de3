package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
)

func pinIn(t *testing.T, dir string, vars map[string]string, args ...string) (Pinned, error) {
	t.Helper()
	t.Chdir(dir)
	var flags Flags
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Register(set)
	if err := set.Parse(args); err != nil {
		t.Fatal(err)
	}
	_, pinned, err := Pin(flags, Env{Home: filepath.Join(dir, "home"), Getenv: func(name string) string { return vars[name] }})
	return pinned, err
}

func TestPinMakesPathsAbsoluteAndKeepsTheVariablesThatWereRead(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	if err := os.WriteFile(in("c.yaml"), []byte("otlp:\n  headers:\n    Authorization: Bearer ${TOKEN}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	tests := []struct {
		args []string
		vars map[string]string
		want Pinned
	}{{
		args: []string{"--config", "c.yaml", "--codex-home", "work=w", "--codex-home", "~/x", "--state-dir", "s", "--label", "a=1", "--label", "b=2"},
		vars: map[string]string{"TOKEN": "t", "UNRELATED": "u"},
		want: Pinned{
			Args: []string{
				"--config=" + in("c.yaml"), "--codex-home=work=" + in("w"), "--codex-home=" + in("home/x"),
				"--state-dir=" + in("s"), "--label=a=1", "--label=b=2",
			},
			Env: map[string]string{"TOKEN": "t"},
		},
	}, {
		vars: map[string]string{"CODEX_HOME": "a, b", "CODEX_EXPORTER_STATE_DIR": "s", "CODEX_EXPORTER_LISTEN": "127.0.0.1:1"},
		want: Pinned{Env: map[string]string{
			"CODEX_HOME": in("a") + "," + in("b"), "CODEX_EXPORTER_STATE_DIR": in("s"), "CODEX_EXPORTER_LISTEN": "127.0.0.1:1",
		}},
	}}
	for _, test := range tests {
		got, err := pinIn(t, dir, test.vars, test.args...)
		if diff := cmp.Diff(test.want, got); err != nil || diff != "" {
			t.Errorf("%v %v: %v (-want +got):\n%s", test.vars, test.args, err, diff)
		}
	}
}

func TestPinRefusesAHomeThatACommaWouldSplit(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a,b")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	_, err := pinIn(t, dir, map[string]string{"CODEX_HOME": "logs"})
	if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), "--codex-home") {
		t.Errorf("got %v, want advice to use the flag", err)
	}
}
