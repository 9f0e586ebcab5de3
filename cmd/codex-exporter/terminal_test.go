//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// controls start an escape sequence, reorder text, or overwrite it.
const controls = "\x1b\u009b\u0085\u202e\u2066\u200f\r\x7f"

func TestNoOutputHasRawControlCharacters(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const name = "shop" + controls + "end"
	u.codex = filepath.Join(u.home, name)
	u.env = append(u.env, "CODEX_HOME="+u.codex)
	u.beginThread("t", "0.144.6", "/src/"+name, noon).log("turn_context", `{"model":"m\u009b\u202e"}`).request()
	corpus.WriteFile(t, filepath.Join(u.codex, "sessions", name+".jsonl"), []byte("{broken\n"))
	corpus.WriteFile(t, filepath.Join(u.home, name+".db"), []byte("no ledger"))

	commands := [][]string{{"ledger", "merge", name + ".db"}, {"ledger", "repair", name}, {"events", name + "\x9b"}, {"--" + name}, {"run", "--", name}}
	for command := range strings.SplitSeq("serve --once --listen off --log.format json --log.level debug, events, events --format text, "+
		"events --format hook, export, export --format csv, report project, report session --format json, report --format prometheus, "+
		"explain, explain t --format json, status, status --format json, doctor --listen off, doctor --listen off --format json, "+
		"ledger info, ledger info --format json, backfill --output -", ", ") {
		commands = append(commands, strings.Fields(command))
	}
	for _, args := range commands {
		stdout, stderr, status := u.run(args...)
		if status == 2 && len(args) > 1 && !strings.Contains(args[1], name) {
			t.Errorf("%q was not understood: %s", args, stderr)
		}
		// Bytes that are not UTF-8 match U+FFFD.
		if strings.ContainsAny(stdout+stderr, controls+"\uFFFD") {
			t.Errorf("%q printed %q", args, stdout+stderr)
		}
	}

	if got := u.printedRequests("events")[0].Project; got != name {
		t.Errorf("the JSON has the project %q, want %q", got, name)
	}
	metrics, _, _ := u.run("report", "--format", "prometheus")
	parser := expfmt.NewTextParser(model.UTF8Validation)
	if _, err := parser.TextToMetricFamilies(strings.NewReader(metrics)); err != nil {
		t.Errorf("the metrics cannot be read: %v", err)
	}
}

func TestRunRelaysControlCharactersAsTheyAre(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "PATH="+os.Getenv("PATH"))
	stdout, stderr, _ := u.run("run", "--", "sh", "-c", `printf %s "$0"; printf %s "$0" >&2`, controls)
	if stdout != controls || !strings.Contains(stderr, controls) {
		t.Errorf("the command's output became %q and %q", stdout, stderr)
	}
}
