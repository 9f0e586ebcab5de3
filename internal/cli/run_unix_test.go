//go:build unix

package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/source/spool"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/internal/testutil/streamtest"
)

// replay has a stand-in for Codex print a recorded stream under run, and returns the stderr.
func (u streamUser) replay(stream []byte, flags []string, codexArgs ...string) string {
	u.t.Helper()
	capture := filepath.Join(u.home, "stream")
	corpus.WriteFile(u.t, capture, stream)
	args := append(append([]string{"run"}, flags...), "--", "sh", "-c", "cat '"+capture+"'", "codex")
	stdout, stderr, status := u.do("", append(args, codexArgs...)...)
	if status != 0 || stdout != string(stream) {
		u.t.Errorf("status %d, and %d of %d bytes: %s", status, len(stdout), len(stream), stderr)
	}
	return stderr
}

func TestEveryRecordingThroughRun(t *testing.T) {
	for _, c := range corpus.Cases(t, "streams") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			u, truth := newStreamUser(t), c.Truth(t)
			if c.Name == onlyRunCanTell {
				u.replay(c.Files["process-1/stdout.jsonl"], nil, "exec")
				u.replay(c.Files["process-2/stdout.jsonl"], nil, "exec", "fork", truth.Requests[0].Session)
			} else {
				streamtest.Equal(t, "stderr", u.replay(c.Files["stdout.jsonl"], nil), "")
			}
			streamtest.Equal(t, "the stream alone", u.counters().Counts, truth.InStream.Counts)
			logged := u.saveRollouts(c)
			streamtest.Equal(t, "the stream, then rollouts", u.counters(), inEither(truth, logged))

			files, _ := filepath.Glob(filepath.Join(spool.Dir(u.env().StateDir()), "*.jsonl"))
			streamtest.Equal(t, "spool files", len(files), 1)
			text, _ := os.ReadFile(files[0])
			for _, secret := range []string{"All done", "echo hello", "/home/dev", "Look around", "Upgrade"} {
				if strings.Contains(string(text), secret) {
					t.Errorf("the spool holds %q", secret)
				}
			}
		})
	}
}

func TestOtherAgentsThroughRun(t *testing.T) {
	for _, name := range []string{"claude-2.1.358-stream", "gemini-0.72.0-acp", "gemini-0.72.0-tools", "opencode-1.19.5-tools"} {
		u, c := newStreamUser(t), corpus.Get(t, "agents", name)
		u.replay(c.Files["stdout.jsonl"], nil)
		if got, want := u.events(""), c.Truth(t).StreamTotals; got.Input != want.Input || got.Output != want.Output || want.Input == 0 {
			t.Errorf("%s: got %+v, want %+v", name, got, want.Counts)
		}
	}
}

func TestRunPassesArgumentsAndStatus(t *testing.T) {
	stdout, stderr, status := newStreamUser(t).do("in\n", "run", "sh", "-c", `cat; printf '[%s]' "$@"; echo err >&2; exit 42`, "sh", "--summary", "--help", "", "a b", "--")
	streamtest.Equal(t, "result", fmt.Sprintf("%q %q %d", stdout, stderr, status), `"in\n[--summary][--help][][a b][--]" "err\n" 42`)
}

func TestRunSaysWhyACommandDoesNotStart(t *testing.T) {
	u := newStreamUser(t)
	for name, want := range map[string]int{"no-such-codex": 127, filepath.Join(u.home, "gone"): 127, u.save("plain", nil): 126} {
		if _, stderr, status := u.do("", "run", "--", name); status != want || !strings.Contains(stderr, "cannot run "+name+": ") {
			t.Errorf("status %d, want %d: %s", status, want, stderr)
		}
	}
	if _, stderr, status := u.do("", "run"); status != exitUsage {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestOurFailuresDoNotReachTheCommand(t *testing.T) {
	c := corpus.Get(t, "streams", "exec-0.177.3-plain")
	u := newStreamUser(t)
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	stream := append([]byte("A banner\n"), c.Files["stdout.jsonl"]...)
	for want, flags := range map[string][]string{
		"Cannot record the command's usage": {"--state-dir", u.save("file", nil)},
		"Cannot use the settings":           {"--config", u.save("bad.yaml", []byte("no_such_key: 1"))},
		"Cannot push":                       {"--otlp-endpoint", refusing.URL},
		"Cannot use the price file":         {"--summary", "--prices", u.save("prices.yaml", []byte("["))},
	} {
		if stderr := u.replay(stream, flags); !strings.Contains(stderr, want) {
			t.Errorf("want %q in %q", want, stderr)
		}
	}
	streamtest.Equal(t, "tokens", u.events(""), c.Truth(t).InStream.Counts)
}

func TestRunCountsAnUnknownTypeAndLogsItOnce(t *testing.T) {
	stream := `{"type":"turn.started"}` + "\n" + strings.Repeat(`{"type":"turn.paused"}`+"\n", 3)
	u := newStreamUser(t)
	streamtest.Equal(t, "warnings", strings.Count(u.replay([]byte(stream), nil), "turn.paused"), 1)
	streamtest.Equal(t, "skipped", u.served()("exporter.skipped_lines", "unknown_type"), 3)
}

func TestRunCountsNeitherAQuotedStreamNorAPrintedLog(t *testing.T) {
	c := corpus.Get(t, "streams", "exec-0.177.3-plain")
	u := newStreamUser(t)
	u.do(string(c.Files["stdout.jsonl"]), "run", "sh", "-c", `cat >/dev/null; echo '{"type":"turn.started"}'`)
	for path, rollout := range c.Files {
		if strings.HasPrefix(path, "home/") {
			u.replay(rollout, nil)
		}
	}
	streamtest.Equal(t, "tokens", u.events(""), corpus.Counts{})
}

func TestRunSummary(t *testing.T) {
	c := corpus.Get(t, "streams", "exec-0.177.3-resume")
	u := newStreamUser(t)
	flags := []string{"--summary", "--prices", u.save("prices.yaml", []byte("models: {m: {input_cost_per_mtoken: 1, output_cost_per_mtoken: 10}}"))}
	for i, served := range [][]corpus.Request{c.Truth(t).Requests[:2], c.Truth(t).Requests[2:4]} {
		a, b := served[0], served[1]
		input, output := a.Input+b.Input, a.Output+b.Output
		streamtest.Equal(t, "summary", u.replay(c.Files[fmt.Sprintf("process-%d/stdout.jsonl", i+1)], flags, "exec", "-m", "m"),
			fmt.Sprintf("codex-exporter: m: %d tokens (input %d, cached %d; output %d, reasoning %d), $%.6f at your prices\n",
				input+output, input, a.Cached+b.Cached, output, a.Reasoning+b.Reasoning, float64(input+10*output)/1e6))
	}
	if got := u.replay(corpus.Get(t, "streams", "exec-0.177.3-plain").Files["stdout.jsonl"], flags); !strings.HasPrefix(got, "codex-exporter: unknown: ") || !strings.Contains(got, ", unpriced\n") {
		t.Errorf("with no model: %s", got)
	}
	streamtest.Equal(t, "no stream", u.replay([]byte("Hello\n"), flags), "codex-exporter: the command reported no usage\n")
}
