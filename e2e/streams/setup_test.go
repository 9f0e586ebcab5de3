// Package streams tests "codex-exporter run" around the real Codex CLI and ACP adapter.
package streams

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

type machine struct {
	*harness.Env
	t   *testing.T
	api *mockapi.Server
}

func newMachine(t *testing.T) machine {
	m := machine{harness.NewEnv(t), t, mockapi.Start(t)}
	m.UseMock(m.api)
	return m
}

// exec runs "codex exec --json" under run, and returns the id of its thread.
func (m machine) exec(args ...string) string {
	m.t.Helper()
	output := m.RunExporter(slices.Concat([]string{"run", "--", "codex", "exec"}, args, []string{"--json", "--skip-git-repo-check"})...)
	var first struct {
		ThreadID string `json:"thread_id"`
	}
	harness.Must(m.t, json.NewDecoder(strings.NewReader(output)).Decode(&first))
	return first.ThreadID
}

// byModel is usage under keys such as "gpt-5.5 standard".
type byModel map[string]mockapi.Usage

// served sums the mock's ledger, for the given threads or else for all.
func (m machine) served(threads ...string) byModel {
	sums := byModel{}
	for _, e := range m.api.Ledger() {
		if key := e.Model + " " + strings.Replace(e.Tier, "default", "", 1); len(threads) == 0 || slices.Contains(threads, e.Thread) {
			sums[key] = sums[key].Add(e.Usage)
		}
	}
	return sums
}

func (m machine) counted(flags ...string) byModel {
	m.t.Helper()
	sums := byModel{}
	for line := range strings.Lines(m.RunExporter(append([]string{"events"}, flags...)...)) {
		var e struct {
			Type, Model, Tier string
			Input             int64 `json:"input_tokens"`
			Cached            int64 `json:"cached_input_tokens"`
			CacheWrite        int64 `json:"cache_write_input_tokens"`
			Output            int64 `json:"output_tokens"`
			Reasoning         int64 `json:"reasoning_output_tokens"`
		}
		if harness.Must(m.t, json.Unmarshal([]byte(line), &e)); e.Type == "request" {
			key := e.Model + " " + strings.Replace(e.Tier, "standard", "", 1)
			sums[key] = sums[key].Add(mockapi.Usage{Input: e.Input, Cached: e.Cached, CacheWrite: e.CacheWrite, Output: e.Output, Reasoning: e.Reasoning})
		}
	}
	return sums
}

// expect checks what is counted from the streams alone, and from the streams and the rollouts.
func (m machine) expect(inStreams, inEither byModel) {
	m.t.Helper()
	if len(inStreams) == 0 {
		m.t.Fatal("the API served nothing")
	}
	if got := m.counted("--codex-home", m.t.TempDir()); !maps.Equal(got, inStreams) {
		m.t.Errorf("the streams alone give %v, want %v", got, inStreams)
	}
	if got := m.counted(); !maps.Equal(got, inEither) {
		m.t.Errorf("streams and rollouts give %v, want %v", got, inEither)
	}
}

// client talks JSON-RPC to a command under run, as an editor does.
type client struct {
	t       *testing.T
	process *harness.Process
	stdin   io.WriteCloser
	lines   *bufio.Reader
	id      int
}

func (m machine) connect(command ...string) *client {
	m.t.Helper()
	cmd := m.Command(harness.Binary(m.t, "codex-exporter"), append([]string{"run", "--"}, command...)...)
	stdin, err := cmd.StdinPipe()
	harness.Must(m.t, err)
	replies, stdout, err := os.Pipe()
	harness.Must(m.t, err)
	defer stdout.Close()
	m.t.Cleanup(func() { replies.Close() })
	harness.Must(m.t, replies.SetReadDeadline(time.Now().Add(3*harness.Patience)))
	cmd.Stdout = stdout
	return &client{t: m.t, process: harness.Start(m.t, cmd), stdin: stdin, lines: bufio.NewReader(replies)}
}

type reply struct {
	ID     int
	Method string
	Error  any
	Result struct {
		SessionID    string
		Thread, Turn struct{ ID string }
	}
}

func (c *client) send(method, params string, args ...any) {
	c.t.Helper()
	c.id++
	_, err := fmt.Fprintf(c.stdin, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.id, method, fmt.Sprintf(params, args...))
	harness.Must(c.t, err)
}

// await reads up to a line that has all the parts.
func (c *client) await(parts ...string) (r reply) {
	c.t.Helper()
	for {
		line, err := c.lines.ReadString('\n')
		harness.Must(c.t, err)
		r = reply{}
		if harness.Must(c.t, json.Unmarshal([]byte(line), &r)); r.Error != nil {
			c.t.Fatal(line)
		}
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			return r
		}
	}
}

func (c *client) call(method, params string, args ...any) reply {
	c.t.Helper()
	for c.send(method, params, args...); ; {
		if r := c.await(`"result"`); r.ID == c.id && r.Method == "" {
			return r
		}
	}
}

func (c *client) close() {
	c.t.Helper()
	harness.Must(c.t, c.stdin.Close())
	_, err := io.Copy(io.Discard, c.lines)
	if code := c.process.Wait(); code != 0 || err != nil || strings.Contains(c.process.Stderr(), "level=WARN") {
		c.t.Errorf("exit status %d, %v, after:\n%s", code, err, c.process.Stderr())
	}
}
