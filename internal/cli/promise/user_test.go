//go:build unix

package promise

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// user is a home folder whose logs make the programs show every optional field and metric.
type user struct {
	t        *testing.T
	programs string
	home     string
	env      []string
	seen     surface
}

func newUser(t *testing.T, programs string) *user {
	u := &user{t: t, programs: programs, home: t.TempDir(), seen: surface{}}
	now := time.Now().UTC().Add(-time.Minute)
	u.env = []string{
		"HOME=" + u.home, "PATH=/usr/bin:/bin", "CODEX_EXPORTER_SYSTEM_DIR=" + u.home + "/etc",
		// It is about noon in this zone, so "today" lasts for the whole test.
		fmt.Sprintf("CODEX_EXPORTER_TIMEZONE=Etc/GMT%+d", now.Hour()-12),
		"CODEX_EXPORTER_LISTEN=127.0.0.1:0", "CODEX_EXPORTER_METRICS_GEN_AI=true", "CODEX_EXPORTER_FALLBACK_MODEL=has-no-price",
		"CODEX_EXPORTER_BUDGETS_DAY=1", "CODEX_EXPORTER_BUDGETS_WEEK=1", "CODEX_EXPORTER_BUDGETS_MONTH=1",
	}
	for _, name := range []string{"tools", "subagent", "two-limits", "usage-limit", "compact-auto-local"} {
		u.addRecording(corpus.Get(t, "rollouts", "0.177.3-"+name), now)
	}
	u.addRecording(corpus.Get(t, "field", "fallback-then-model"), now)
	for _, name := range []string{"tools", "errors"} {
		corpus.WriteFile(t, filepath.Join(u.home, "streams", name+".jsonl"), corpus.Get(t, "streams", "app-server-0.177.3-"+name).Files["stdout.jsonl"])
	}
	corpus.WriteFile(t, filepath.Join(u.home, "prices.yaml"), []byte("models: {own: {input_cost_per_mtoken: 1, output_cost_per_mtoken: 2, note: x}}"))
	usage, err := os.ReadFile("../../reconcile/testdata/usage.json")
	check(t, err)
	corpus.WriteFile(t, filepath.Join(u.home, "usage.json"), usage)
	return u
}

var (
	lineTime  = regexp.MustCompile(`"timestamp": ?"[^"]+"`)
	resetTime = regexp.MustCompile(`"resets_at":\d+`)
)

// addRecording moves a recording to the present, where the gauges of spend and quota see it, and gives it a plan.
func (u *user) addRecording(c corpus.Case, now time.Time) {
	for _, path := range c.Paths() {
		log := lineTime.ReplaceAll(c.Files[path], fmt.Appendf(nil, `"timestamp":%q`, now.Format(time.RFC3339)))
		log = resetTime.ReplaceAll(log, fmt.Appendf(nil, `"resets_at":%d`, now.Add(time.Hour).Unix()))
		log = bytes.ReplaceAll(log, []byte(`"plan_type":null`), []byte(`"plan_type":"pro"`))
		corpus.WriteFile(u.t, filepath.Join(u.home, ".codex", path), log)
	}
}

func (u *user) command(line string) *exec.Cmd {
	words := strings.Fields(line)
	cmd := exec.CommandContext(u.t.Context(), filepath.Join(u.programs, words[0]), words[1:]...)
	cmd.Dir, cmd.Env = u.home, u.env
	return cmd
}

// output runs a command that must print something. Its status may be 1, as doctor's is when it finds a problem.
func (u *user) output(cmd *exec.Cmd) []byte {
	u.t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if len(stdout) == 0 {
		u.t.Fatalf("%s printed nothing: %v\n%s", cmd, err, &stderr)
	}
	return stdout
}

func (u *user) run(line string) []byte { return u.output(u.command(line)) }

var listening = regexp.MustCompile(`url=(http://[\d.:]+)`)

// start runs a server until the test ends, and returns its URL.
func (u *user) start(line string) (url string) {
	log, err := os.CreateTemp(u.home, "log")
	check(u.t, err)
	defer log.Close()
	cmd := u.command(line)
	cmd.Stderr = log
	check(u.t, cmd.Start())
	u.t.Cleanup(func() { _ = cmd.Wait() })
	u.await(func() error {
		text, _ := os.ReadFile(log.Name())
		found := listening.FindSubmatch(text)
		if found == nil {
			return fmt.Errorf("%s does not listen:\n%s", line, text)
		}
		url = string(found[1])
		return nil
	})
	return url
}

// await tries until it succeeds. The deadline only ends a test that hangs.
func (u *user) await(try func() error) {
	deadline := time.Now().Add(2 * time.Minute)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			u.t.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
