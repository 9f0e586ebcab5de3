//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

// A live ledger is written by a running serve, one request at a time in each of many sessions.
const (
	sessionsAtOnce  = 100
	turnsPerSession = 20
	requestsPerTurn = 5
	// sessionEvery spreads a million requests over a year.
	sessionEvery = 365 * 24 * time.Hour / 10_000
)

// liveLedger is a state folder, and the home whose last sessions are still on disk.
type liveLedger struct {
	home
	state, program string
}

// liveLedger has the program write a ledger of some requests, unless that is there.
func (b *bench) liveLedger(name string, requests int) liveLedger {
	dir := filepath.Join(b.data, "live-"+name)
	l := liveLedger{home: home{dir: filepath.Join(dir, "home"), agent: "codex"}, state: filepath.Join(dir, "state"), program: b.program}
	if text, err := os.ReadFile(dir + ".json"); err == nil {
		check(json.Unmarshal(text, &l.truth))
		return l
	}
	fmt.Fprintln(os.Stderr, "generating", dir)
	check(os.RemoveAll(dir))
	check(os.MkdirAll(l.dir, 0o700))
	s := l.startWriter()
	defer s.stop()
	end := time.Now().Truncate(time.Hour).Add(-4 * time.Hour)
	for left := requests / (turnsPerSession * requestsPerTurn); left > 0; left -= sessionsAtOnce {
		check(os.RemoveAll(filepath.Join(l.dir, "sessions")))
		var threads []*synth.Thread
		for i := range sessionsAtOnce {
			t := synth.NewThread(uint64(left-i), end.Add(-time.Duration(left-i-1)*sessionEvery))
			t.UseSteadyQuota(end.Add(time.Hour))
			threads = append(threads, t)
		}
		l.play(s, threads)
	}
	check(os.WriteFile(dir+".json", must(json.Marshal(l.truth)), 0o600))
	return l
}

// startWriter leaves out most metrics, since the writing is paced by scrapes.
func (l *liveLedger) startWriter() *server {
	command := l.command("serve", "--listen", "127.0.0.1:0")
	command.Env = append(command.Env, "CODEX_EXPORTER_METRICS_DISABLE=*_session_*,*_tool_*,*_turn*,*_request_*,*_usd*,*_tokens*,go_*,process_*")
	return startServer(command)
}

// play writes whole sessions side by side, and lets serve count each request before the session's next.
func (l *liveLedger) play(s *server, threads []*synth.Thread) {
	written := l.truth.Bytes
	for range turnsPerSession {
		turns := make([][][]byte, len(threads))
		for i, t := range threads {
			turns[i] = byRequest(t.Turn(requestsPerTurn), requestsPerTurn)
		}
		for request := range requestsPerTurn {
			for i, t := range threads {
				appendTo(filepath.Join(l.dir, t.Path), turns[i][request])
				written += int64(len(turns[i][request]))
			}
			s.await("codex_exporter_read_bytes_total", written)
		}
	}
	for _, t := range threads {
		l.truth = l.truth.Add(t.Truth)
	}
	s.await("codex_usage_requests_total", l.truth.Requests)
}

const usageKey = `"last_token_usage"`

// byRequest cuts a text into some parts, each after a request's usage. The last has all the rest.
func byRequest(text []byte, n int) (parts [][]byte) {
	for range n - 1 {
		at := bytes.Index(text, []byte(usageKey))
		at += bytes.IndexByte(text[at:], '\n') + 1
		parts = append(parts, text[:at])
		text = text[at:]
	}
	return append(parts, text)
}

func appendTo(path string, data []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	file := must(os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	must(file.Write(data))
	check(file.Close())
}

func (l *liveLedger) command(args ...string) *exec.Cmd {
	command := exec.Command(l.program, append(args, "--codex-home", l.dir, "--state-dir", l.state)...)
	command.Env = []string{"HOME=" + filepath.Dir(l.state), "TZ=UTC"}
	return command
}

func (s *server) await(metric string, value int64) {
	for sum(s.metrics(), metric) < value {
		time.Sleep(time.Millisecond)
	}
}

func (l *liveLedger) timed(args ...string) trial {
	return timed(func() *exec.Cmd { return l.command(args...) })
}

// export fails unless it prints a line for each request.
func (l *liveLedger) export() figure {
	var lines lineCounter
	command := l.command("export")
	command.Stdout = &lines
	f, _ := timeOnce(command)
	if int64(lines) != l.truth.Requests {
		check(fmt.Errorf("%s: exported %d records, but the truth is %d", l.state, lines, l.truth.Requests))
	}
	return f
}

type lineCounter int

func (n *lineCounter) Write(text []byte) (int, error) {
	*n += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

// start is the time until serve is ready.
func (l *liveLedger) start() figure {
	began := time.Now()
	s := startServer(l.command("serve", "--listen", "127.0.0.1:0"))
	defer s.stop()
	f := figure{time: time.Since(began)}
	if got := sum(s.metrics(), "codex_usage_tokens_total"); got != l.truth.Tokens.Total() {
		check(fmt.Errorf("%s: scraped %d tokens, but the truth is %d", l.state, got, l.truth.Tokens.Total()))
	}
	return f
}

// liveLedgers are the ledgers of ten thousand and of a million requests, which have the same logs on disk.
func (b *bench) liveLedgers() (small, large liveLedger) {
	return b.liveLedger("10000", 10_000), b.liveLedger("million", 1_000_000)
}

func (b *bench) million() {
	small, large := b.liveLedgers()
	large.start() // After a change to the program, the first start makes its checkpoint and its sums anew.
	compare := func(measure string, rounds int, few, many trial) {
		f := race(rounds, few, many)
		row(measure+", a million requests", fmt.Sprintf("%.3f s: %.2f times as long as with 10,000", f[1].time.Seconds(), f[1].over(f[0])))
	}
	for _, args := range [][]string{{"status"}, {"report", "--since", "today"}, {"report", "monthly"}} {
		compare("`"+strings.Join(args, " ")+"`", 5*b.rounds, small.timed(args...), large.timed(args...))
	}
	compare("Start of `serve`", 3, small.start, large.start)
	row("Size of that ledger", fmt.Sprintf("%d bytes a request", large.size()/large.truth.Requests))
}

func (l *liveLedger) size() int64 { return must(os.Stat(filepath.Join(l.state, "ledger.db"))).Size() }

func (b *bench) export() {
	small, large := b.liveLedgers()
	f := race(1, small.export, large.export)
	row("`export`, a million requests", fmt.Sprintf("%v (10,000: %v)", f[1], f[0]))
}
