// Package scripts runs the commands as a user does, from the scripts in testdata.
package scripts

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/codex-exporter/codex-exporter/internal/cli"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"codex-exporter": func() { os.Exit(cli.Main()) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME"} {
				env.Setenv(name, env.WorkDir)
			}
			env.Setenv("XDG_STATE_HOME", filepath.Join(env.WorkDir, "state"))
			env.Setenv("CODEX_EXPORTER_SYSTEM_DIR", filepath.Join(env.WorkDir, "etc"))
			env.Setenv("CODEX_EXPORTER_TIMEZONE", "UTC")
			env.Setenv("CODEX_EXPORTER_LISTEN", "off")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// recording GROUP NAME DIR writes a case of the corpus.
			"recording": func(ts *testscript.TestScript, _ bool, args []string) {
				corpus.Get(t, args[0], args[1]).WriteTo(t, ts.MkAbs(args[2]))
			},
			// exits STATUS ARG... runs the program, which must end with that status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("codex-exporter", args[1:]...); err == nil || err.Error() != "exit status "+args[0] {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
		},
	})
}
