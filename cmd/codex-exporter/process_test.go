//go:build unix

package main

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

// These tests run the program as a process: the test binary, called by the program's name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "codex-exporter" {
		if os.Getenv("DISK_IS_FULL") == "true" {
			// A limit on the size of files makes writes fail as a full disk does.
			var limit syscall.Rlimit
			_ = syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit)
			limit.Cur = 1
			_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)
		}
		main()
	}
	os.Exit(m.Run())
}

// patience is far longer than anything takes; it only ends a test that hangs.
const patience = 2 * time.Minute

// user is a home folder in which the program runs with a clean environment.
type user struct {
	t          *testing.T
	home       string
	codex      string
	program    string
	as         *syscall.Credential
	diskIsFull bool
	// env is added to the environment.
	env []string
}

func newUser(t *testing.T) *user {
	program, err := os.Executable()
	check(t, err)
	home := t.TempDir()
	return &user{t: t, home: home, codex: filepath.Join(home, ".codex"), program: program}
}

func (u *user) state() string { return filepath.Join(u.home, "state", "codex-exporter") }

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(u.program, args...)
	cmd.Args[0], cmd.Dir = "codex-exporter", u.home
	cmd.Env = []string{
		"HOME=" + u.home, "XDG_STATE_HOME=" + filepath.Join(u.home, "state"), "XDG_CONFIG_HOME=" + filepath.Join(u.home, "config"),
		"CODEX_EXPORTER_SYSTEM_DIR=" + filepath.Join(u.home, "etc"),
		"DISK_IS_FULL=" + strconv.FormatBool(u.diskIsFull), "TZ=UTC", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}
	cmd.Env = append(cmd.Env, u.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: u.as}
	return cmd
}

func (u *user) run(args ...string) (stdout, stderr string, status int) {
	u.t.Helper()
	var out, errs bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		u.t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// output is what a running process has printed.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type process struct {
	t        *testing.T
	cmd      *exec.Cmd
	out, log output
	done     chan struct{}
}

func (u *user) start(args ...string) *process {
	u.t.Helper()
	p := &process{t: u.t, cmd: u.command(args...), done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.out, &p.log
	check(u.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	u.t.Cleanup(func() { p.end(syscall.SIGKILL) })
	return p
}

func (u *user) launch(args ...string) *process {
	return u.start(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
}

// serve starts the program, and waits until it is ready.
func (u *user) serve(args ...string) *process {
	u.t.Helper()
	p := u.launch(args...)
	p.await("readiness", func() bool {
		_, err := p.get("/-/ready")
		return err == nil
	})
	return p
}

func (p *process) end(signal syscall.Signal) int {
	_ = p.cmd.Process.Signal(signal)
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) await(what string, condition func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); {
		select {
		case <-p.done:
			p.t.Fatalf("it ended before %s:\n%s", what, &p.log)
		case <-time.After(10 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("waited in vain for %s:\n%s", what, &p.log)
		}
	}
}

var listening = regexp.MustCompile(`url=http://(\S+)/`)

func (p *process) address() string {
	if found := listening.FindStringSubmatch(p.log.String()); found != nil {
		return found[1]
	}
	return ""
}

func (p *process) get(path string) (string, error) {
	address := p.address()
	if address == "" {
		return "", errors.New("not listening yet")
	}
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return string(body), err
}

// samples maps the series of a scrape, as written, to their values.
type samples map[string]float64

func (p *process) tryScrape() (samples, error) {
	text, err := p.get("/metrics")
	if err != nil {
		return nil, err
	}
	return parseSamples(text)
}

func parseSamples(text string) (s samples, err error) {
	s = samples{}
	for line := range strings.Lines(text) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			if s[line[:space]], err = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (p *process) scrape() samples {
	p.t.Helper()
	s, err := p.tryScrape()
	check(p.t, err)
	return s
}

// sum adds the series of a metric that contain a text.
func (s samples) sum(metric, containing string) (total int64) {
	for series, value := range s {
		if (series == metric || strings.HasPrefix(series, metric+"{")) && strings.Contains(series, containing) {
			total += int64(value)
		}
	}
	return total
}

// tally is what the tests compare with the truth.
type tally struct{ Requests, Tokens, Turns, ToolCalls int64 }

func (s samples) tally() tally {
	return tally{
		s.sum("codex_usage_requests_total", ""), s.sum("codex_usage_tokens_total", ""),
		s.sum("codex_usage_turns_total", ""), s.sum("codex_usage_tool_calls_total", ""),
	}
}

func tallyOf(truths ...synth.Truth) tally {
	var sum synth.Truth
	for _, truth := range truths {
		sum = sum.Add(truth)
	}
	return tally{sum.Requests, sum.Tokens.Total(), sum.Turns, sum.ToolCalls}
}

var cumulative = regexp.MustCompile(`^codex_usage_\w+_(total|bucket|sum|count)\{`)

// watcher fails a test if a counter falls or vanishes between the scrapes that it sees.
type watcher struct {
	t    *testing.T
	last samples
}

func (w *watcher) see(s samples) samples {
	w.t.Helper()
	if s["codex_exporter_ready"] == 0 {
		for series := range s {
			if strings.HasPrefix(series, "codex_usage_") {
				w.t.Errorf("exposed before the first scan ended: %s", series)
			}
		}
		return s
	}
	for series, before := range w.last {
		now, present := s[series]
		if now < before && cumulative.MatchString(series) && (present || !strings.HasPrefix(series, "codex_usage_session_")) {
			w.t.Errorf("%s fell from %v to %v", series, before, now)
		}
	}
	w.last = s
	return s
}

// reaches scrapes until the totals are those wanted. None may ever be above.
func (w *watcher) reaches(p *process, step string, want tally) {
	w.t.Helper()
	p.await(step, func() bool {
		got := w.see(p.scrape()).tally()
		if got.Requests > want.Requests || got.Tokens > want.Tokens || got.Turns > want.Turns || got.ToolCalls > want.ToolCalls {
			w.t.Fatalf("%s: counted %+v, want %+v", step, got, want)
		}
		return got == want
	})
}

// settles is reaches, also after a whole sweep that began later than this call.
func (w *watcher) settles(p *process, step string, want tally) {
	w.t.Helper()
	for range 2 {
		const swept = "codex_exporter_last_sweep_timestamp_seconds"
		last := w.see(p.scrape())[swept]
		p.await("a sweep", func() bool { return w.see(p.scrape())[swept] > last })
	}
	w.reaches(p, step, want)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendTo(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// replace writes a file as Codex does: under a hidden name, then renamed.
func replace(path string, data []byte) error {
	hidden := filepath.Join(filepath.Dir(path), ".tmp")
	return errors.Join(os.WriteFile(hidden, data, 0o644), os.Rename(hidden, path))
}

var (
	packer, _   = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	unpacker, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
)

// rollout is a thread whose file goes through Codex's life cycle.
type rollout struct {
	*synth.Thread
	home             string
	archived, packed bool
}

func (r *rollout) path() string {
	if r.archived {
		return filepath.Join(r.home, "archived_sessions", filepath.Base(r.Path))
	}
	return filepath.Join(r.home, r.Path)
}

func (r *rollout) file() string {
	if r.packed {
		return r.path() + ".zst"
	}
	return r.path()
}

// resume unpacks the file if need be, and appends a turn in two writes.
func (r *rollout) resume(requests int) error {
	if r.packed {
		packed, err := os.ReadFile(r.file())
		text, bad := unpacker.DecodeAll(packed, nil)
		if err := errors.Join(err, bad, replace(r.path(), text), os.Remove(r.file())); err != nil {
			return err
		}
		r.packed = false
	}
	turn := r.Turn(requests)
	return errors.Join(appendTo(r.path(), turn[:len(turn)/2]), appendTo(r.path(), turn[len(turn)/2:]))
}

// archive moves the file to the archive, or back.
func (r *rollout) archive() error {
	from := r.file()
	r.archived = !r.archived
	return errors.Join(os.MkdirAll(filepath.Dir(r.file()), 0o755), os.Rename(from, r.file()))
}

func (r *rollout) compress() error {
	if r.packed {
		return nil
	}
	text, err := os.ReadFile(r.path())
	r.packed = true
	return errors.Join(err, replace(r.file(), packer.EncodeAll(text, nil)), os.Remove(r.path()))
}
