//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

// server is a running serve.
type server struct {
	cmd *exec.Cmd
	url string
}

// serve returns when the first scan has ended.
func (b *bench) serve(h home) *server {
	return startServer(b.ours(h, "serve", "--listen", "127.0.0.1:0"))
}

func startServer(cmd *exec.Cmd) *server {
	s := &server{cmd: cmd}
	log := must(s.cmd.StderrPipe())
	check(s.cmd.Start())
	listening, last := regexp.MustCompile(`url=(\S+)`), ""
	for lines := bufio.NewScanner(log); lines.Scan(); last = lines.Text() {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			s.url = found[1]
		}
		if strings.Contains(lines.Text(), "msg=Ready") {
			return s
		}
	}
	panic(failure{errors.Join(errors.New(last), s.cmd.Wait())})
}

func (s *server) stop() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	_ = s.cmd.Wait()
}

func (s *server) metrics() string {
	response, err := http.Get(s.url + "metrics")
	check(err)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

// sum adds the last numbers of the lines that start with a prefix.
func sum(text, prefix string) (total int64) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, prefix) {
			fields := strings.Fields(line)
			n, _ := strconv.ParseFloat(fields[len(fields)-1], 64)
			total += int64(n)
		}
	}
	return total
}

func (b *bench) scrapedTotals(h home) trial {
	return func() figure {
		s := b.serve(h)
		defer s.stop()
		if got := sum(s.metrics(), "codex_usage_tokens_total"); got != h.truth.Tokens.Total() {
			check(fmt.Errorf("%s: scraped %d tokens, but the truth is %d", h.dir, got, h.truth.Tokens.Total()))
		}
		return figure{}
	}
}

// scrape appends a turn to each of 50 logs every second, beside the 1 GiB of history.
func (b *bench) scrape() {
	const scrapes, appendsBetween = 500, 5
	history := b.home("1gib")
	h := home{dir: filepath.Join(b.scratch, "live"), agent: "codex"}
	check(os.Mkdir(h.dir, 0o700))
	check(os.Symlink(filepath.Join(history.dir, "sessions"), filepath.Join(h.dir, "archived_sessions")))
	threads := make([]*synth.Thread, 50)
	for i := range threads {
		threads[i] = synth.NewThread(uint64(i), time.Now())
	}
	s := b.serve(h)
	defer s.stop()
	var times []time.Duration
	written, behind := history.truth.Requests, 0
	for i := range scrapes {
		time.Sleep(time.Second * appendsBetween / time.Duration(len(threads)))
		for j := range appendsBetween {
			check(threads[(i*appendsBetween+j)%len(threads)].AppendTurn(h.dir, 1))
			written++
		}
		began := time.Now()
		text := s.metrics()
		times = append(times, time.Since(began))
		if sum(text, "codex_usage_requests_total") != written {
			behind++
		}
	}
	median, p99 := quantile(times, 0.5), quantile(times, 0.99)
	row("Scrape with 100 sessions, while 50 files grow",
		fmt.Sprintf("median %.1f ms, 99th percentile %.1f ms, slowest %.0f ms; %d of %d lacked a request",
			median.Seconds()*1000, p99.Seconds()*1000, slices.Max(times).Seconds()*1000, behind, scrapes))
}

// spent returns a process's time on a core, and the bytes that it has sent to disk.
func (s *server) spent() (cpu time.Duration, written int64) {
	proc := fmt.Sprint("/proc/", s.cmd.Process.Pid)
	threads, _ := filepath.Glob(proc + "/task/*/schedstat")
	for _, path := range threads {
		text, _ := os.ReadFile(path)
		nanos, _, _ := strings.Cut(string(text), " ")
		n, _ := strconv.ParseInt(nanos, 10, 64)
		cpu += time.Duration(n)
	}
	text, _ := os.ReadFile(proc + "/io")
	return cpu, sum(string(text), "write_bytes:")
}

// settle waits for the backup that ends a first start. Then it reads the state folder, because the kernel
// stamps a file's first reading after a change, and would charge that page to the exporter as a write.
func settle(state string) {
	deadline := time.Now().Add(time.Minute)
	for len(must(filepath.Glob(filepath.Join(state, "backups", "ledger-*.db")))) == 0 {
		if time.Now().After(deadline) {
			check(fmt.Errorf("%s: no backup within a minute", state))
		}
		time.Sleep(time.Second)
	}
	time.Sleep(time.Second)
	check(filepath.WalkDir(state, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			_, err = os.ReadFile(path)
		}
		return err
	}))
}

func (b *bench) idle() {
	// Sweeps of 40,000 files are minutes apart, and a shorter window may hold none.
	const window = 10 * time.Minute
	cases := []struct {
		home, measure string
		*server
		cpu     time.Duration
		written int64
	}{{home: "1gib", measure: "Idle on 1 GiB"}, {home: "40000-files", measure: "Idle on 40,000 files"}}
	for i := range cases {
		h := b.home(cases[i].home)
		cases[i].server = b.serve(h)
		defer cases[i].stop()
		settle(b.state(h))
	}
	for i := range cases {
		cases[i].cpu, cases[i].written = cases[i].spent()
	}
	time.Sleep(window)
	for _, c := range cases {
		cpu, written := c.spent()
		text := c.metrics()
		percent := 100 * (cpu - c.cpu).Seconds() / window.Seconds()
		row(c.measure, fmt.Sprintf("%.3f%% of a core, %d bytes written; %d descriptors, %d goroutines, %d MiB", percent, written-c.written,
			sum(text, "process_open_fds"), sum(text, "go_goroutines"), sum(text, "process_resident_memory_bytes")>>20))
	}
}
