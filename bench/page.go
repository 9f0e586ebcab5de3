//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

// earlierLedger is a ledger of a million requests, all over 40 days old. Its logs are gone.
func (b *bench) earlierLedger() liveLedger {
	dir := filepath.Join(b.data, "earlier")
	l := liveLedger{home: home{dir: filepath.Join(dir, "home")}, state: filepath.Join(dir, "state"), program: b.program}
	if _, err := os.Stat(dir + ".done"); err == nil {
		return l
	}
	fmt.Fprintln(os.Stderr, "generating", dir)
	check(os.RemoveAll(dir))
	const sessions, batch = 1_000_000 / (turnsPerSession * requestsPerTurn), 1000
	for ago := sessions; ago > 0; ago-- {
		thread := synth.NewThread(uint64(1000+ago), time.Now().AddDate(0, 0, -42).Add(-time.Duration(ago)*sessionEvery))
		writeFile(filepath.Join(l.dir, thread.Path), func(w io.Writer) {
			for range turnsPerSession {
				must(w.Write(thread.Turn(requestsPerTurn)))
			}
		})
		if ago%batch == 1 {
			timeOnce(l.command("serve", "--once"))
			check(os.RemoveAll(filepath.Join(l.dir, "sessions")))
		}
	}
	check(os.WriteFile(dir+".done", nil, 0o600))
	return l
}

func (s *server) load(path string) trial {
	return func() figure {
		began := time.Now()
		response, err := http.Get(s.url + path)
		check(err)
		defer response.Body.Close()
		must(io.Copy(io.Discard, response.Body))
		if response.StatusCode != http.StatusOK {
			check(fmt.Errorf("/%s: %s", path, response.Status))
		}
		return figure{time: time.Since(began)}
	}
}

// page serves the demo's 30 days twice: on an empty ledger, and after a million earlier requests.
func (b *bench) page() {
	long := b.earlierLedger()
	check(os.RemoveAll(filepath.Join(long.dir, "sessions")))
	recent := must(synth.NewDemo(long.dir, synth.Options{End: time.Now().UTC()})).Truth().Requests
	short := long
	short.state = filepath.Join(b.scratch, "state-page-short")
	copied := filepath.Join(b.scratch, "state-page-long")
	check(os.CopyFS(copied, os.DirFS(long.state)))
	long.state = copied

	without := startServer(short.command("serve", "--listen", "127.0.0.1:0"))
	defer without.stop()
	with := startServer(long.command("serve", "--listen", "127.0.0.1:0"))
	defer with.stop()
	if got := sum(with.metrics(), "codex_usage_requests_total"); got != 1_000_000+recent {
		check(fmt.Errorf("%s has %d requests, not a million and %d", copied, got, recent))
	}
	f := race(5*b.rounds, without.load(""), with.load(""))
	row(fmt.Sprintf("The page of 30 days (%d requests), after a million earlier requests", recent),
		fmt.Sprintf("%.0f ms: %.2f times as long as with none", f[1].time.Seconds()*1000, f[1].over(f[0])))

	alone := race(5*b.rounds, with.load("metrics"))[0].time
	var slow time.Duration
	var times []time.Duration
	loading := inBackground(func() { slow = with.load("?since=")().time })
	for len(times) == 0 || len(loading) == 0 {
		times = append(times, with.load("metrics")().time)
	}
	check(<-loading)
	beside := quantile(times, 0.5)
	row(fmt.Sprintf("Scrape while the page of all that history loads (%.1f s)", slow.Seconds()),
		fmt.Sprintf("median %.1f ms; alone %.1f ms", beside.Seconds()*1000, alone.Seconds()*1000))

	var scrapes []chan error
	for range 600 {
		scrapes = append(scrapes, inBackground(func() { without.load("metrics")() }))
	}
	for _, done := range scrapes {
		check(<-done)
	}
	peak := sum(strings.ReplaceAll(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", without.cmd.Process.Pid)))), " kB", ""), "VmHWM:") >> 10
	row("600 scrapes at once", fmt.Sprintf("all answered; %d MiB at the peak", peak))
}

// inBackground hands a failure of some work to the caller, which can then stop the servers.
func inBackground(work func()) chan error {
	done := make(chan error, 1)
	go func() {
		defer func() {
			cause := recover()
			if cause == nil {
				done <- nil
				return
			}
			done <- fmt.Errorf("%v", cause)
		}()
		work()
	}()
	return done
}
