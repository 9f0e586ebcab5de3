//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

func (u *user) configure(text string) {
	corpus.WriteFile(u.t, filepath.Join(u.home, "config", "codex-exporter", "config.yaml"), []byte(text))
}

const quickSweeps = "sweep_interval: 100ms\n"

func TestCountersSurviveALogsWholeLife(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		u, w := newUser(t), &watcher{t: t}
		u.configure(quickSweeps)
		p := u.serve()
		if !strings.Contains(p.log.String(), "Waiting for a home") {
			t.Errorf("no word of the missing home:\n%s", &p.log)
		}
		r := &rollout{Thread: synth.NewThread(seed, time.Now()), home: u.codex}
		restart := func() error {
			p.end(syscall.SIGKILL)
			p = u.serve()
			return nil
		}
		resume := func() error { return r.resume(2) }
		for _, step := range []struct {
			name string
			do   func() error
		}{
			{"a new file", resume},
			{"an append", resume},
			{"an append, then archiving", func() error { return errors.Join(resume(), r.archive()) }},
			{"an append, then compression", func() error { return errors.Join(resume(), r.compress()) }},
			{"a kill", restart},
			{"unarchiving", r.archive},
			{"unpacking and a resume", resume},
			{"truncation", func() error { return os.Truncate(r.file(), 0) }},
			{"an append after truncation", resume},
			{"deletion", func() error { return os.Remove(r.file()) }},
			{"a kill after deletion", restart},
		} {
			check(t, step.do())
			w.settles(p, step.name, tallyOf(r.Truth))
		}
		if status := p.end(syscall.SIGTERM); status != 0 {
			t.Errorf("status %d on SIGTERM:\n%s", status, &p.log)
		}
	}
}

func TestCountersSurviveAMigration(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"0.177.3-migrated", "0.177.3-migrated-fork-0-92"} {
		u, w := newUser(t), &watcher{t: t}
		u.configure(quickSweeps)
		before, after := corpus.Get(t, "rollouts", name+"-before"), corpus.Get(t, "rollouts", name)
		before.WriteTo(t, u.codex)
		p := u.serve()
		w.see(p.scrape())
		for _, path := range after.Paths() {
			file := filepath.Join(u.codex, path)
			old, err := os.Stat(file)
			check(t, errors.Join(err, replace(file, after.Files[path]), os.Chtimes(file, old.ModTime(), old.ModTime())))
		}
		served := before.Truth(t).Requests
		for _, r := range after.Truth(t).Requests {
			if !slices.Contains(served, r) {
				served = append(served, r)
			}
		}
		var tokens int64
		for _, r := range served {
			tokens += r.Input + r.Output
		}
		p.await("the migration", func() bool { return w.see(p.scrape()).tally().Tokens >= tokens })
		p.end(syscall.SIGKILL)
		if got := w.see(u.serve().scrape()).tally(); got.Tokens != tokens || got.Requests != int64(len(served)) {
			t.Errorf("%s: %+v, want %d requests of %d tokens", name, got, len(served), tokens)
		}
	}
}

func TestReloadTakesGoodFilesAndKeepsTheOldOnesForBad(t *testing.T) {
	t.Parallel()
	u, w := newUser(t), &watcher{t: t}
	prices := filepath.Join(u.home, "prices.yaml")
	rate := func(text string) {
		corpus.WriteFile(t, prices, []byte("models:\n  gpt-5.5:\n    input_cost_per_mtoken: "+text+"\n    output_cost_per_mtoken: "+text+"\n"))
	}
	request := func(input string) {
		check(t, appendTo(filepath.Join(u.codex, "sessions", "log.jsonl"), []byte(`{"timestamp":"`+time.Now().UTC().Format(time.RFC3339)+
			`","type":"event_msg","payload":{"type":"token_count","info":{"model":"gpt-5.5","last_token_usage":{"input_tokens":`+input+"}}}}\n")))
	}
	rate("1000")
	request("1000")
	u.configure(quickSweeps + "prices: " + prices + "\n")
	p := u.serve()
	shows := func(step string, counter, gauge, reloaded int64) {
		t.Helper()
		p.await(step, func() bool {
			s := w.see(p.scrape())
			return s.sum("codex_usage_cost_usd_total", "") == counter && s.sum("codex_usage_monthly_cost_usd", "") == gauge &&
				s.sum("codex_exporter_config_reload_successful", "") == reloaded
		})
	}
	shows("the first price", 1, 1, 1)

	rate("5000")
	u.configure(quickSweeps + "prices: " + prices + "\nbudgets: {month: 20}\n")
	check(t, p.cmd.Process.Signal(syscall.SIGHUP))
	shows("a new price in the gauge alone", 1, 5, 1)
	if got := p.scrape().sum("codex_usage_budget_usd", "month"); got != 20 {
		t.Errorf("budget %d after the reload", got)
	}

	rate("-1")
	check(t, p.cmd.Process.Signal(syscall.SIGHUP))
	shows("a failed reload", 1, 5, 0)
	request("2000")
	shows("a request at the last good price", 11, 15, 0)
	if !strings.Contains(p.log.String(), "prices.yaml:3") {
		t.Errorf("the log does not name the line:\n%s", &p.log)
	}
	p.end(syscall.SIGTERM)
	if _, stderr, status := u.run("serve", "--once"); status != 0 || !strings.Contains(stderr, "prices.yaml:3") {
		t.Errorf("a start with bad prices: status %d, %s", status, stderr)
	}
}

func TestEventsFollowsTheNewestSession(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	old, thread := synth.NewThread(4, time.Now().Add(-time.Hour)), synth.NewThread(2, time.Now())
	check(t, errors.Join(old.AppendTurn(u.codex, 1), thread.AppendTurn(u.codex, 2)))
	check(t, os.Chtimes(filepath.Join(u.codex, old.Path), time.Time{}, time.Now().Add(-time.Hour)))
	p := u.start("events", "--follow", "--format", "hook")
	requests := func() int { return strings.Count(p.out.String(), thread.ID+`","event_type":"PostToolUse"`) }
	p.await("the past requests", func() bool { return requests() == 2 })
	r := &rollout{Thread: thread, home: u.codex}
	check(t, r.resume(3))
	p.await("the new requests", func() bool { return requests() == 5 })

	// A rewrite is replayed from the start, and must show only what is new.
	text, err := os.ReadFile(r.file())
	check(t, errors.Join(err, replace(r.file(), append(text, thread.Turn(1)...))))
	p.await("the request after a rewrite", func() bool { return strings.Count(p.out.String(), "\n") >= 6 })
	if status := p.end(syscall.SIGINT); status != 0 || requests() != 6 {
		t.Errorf("status %d after %d requests:\n%s", status, requests(), &p.log)
	}
}

func TestEventsFollowShowsTheTagsOfARunThatBeginsLater(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	thread := synth.NewThread(2, time.Now().Add(-time.Hour))
	check(t, thread.AppendTurn(u.codex, 1))
	p := u.start("events", "--follow")
	requests := func() int { return strings.Count(p.out.String(), `"type":"request"`) }
	p.await("the past request", func() bool { return requests() == 1 })

	// It stands still during the run, so that the test does not depend on how soon run records tags.
	check(t, p.cmd.Process.Signal(syscall.SIGSTOP))
	// The command resumes the thread, and logs what it is given once it has begun.
	script := fmt.Sprintf(`echo '{"type":"thread.started","thread_id":%q}'; read -r line; echo "$line" >> "$0"`, thread.ID)
	run := u.command("run", "--tag", "job=7", "--", "/bin/sh", "-c", script, filepath.Join(u.codex, thread.Path))
	stdin, err := run.StdinPipe()
	check(t, err)
	stdout, err := run.StdoutPipe()
	check(t, errors.Join(err, run.Start()))
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	_, err = fmt.Fprintf(stdin, `{"timestamp":%q,"type":"event_msg","payload":{"type":"token_count","info":{"last_token_usage":%[2]s,"total_token_usage":%[2]s}}}`+"\n",
		time.Now().UTC().Format(time.RFC3339Nano), `{"input_tokens":900000,"total_tokens":900000}`)
	check(t, errors.Join(err, run.Wait(), p.cmd.Process.Signal(syscall.SIGCONT)))
	p.await("the new request", func() bool { return requests() == 2 })
	if n := strings.Count(p.out.String(), `"tag.job":"7"`); n != 1 {
		t.Errorf("%d requests have the tag:\n%s", n, p.out.String())
	}
}
