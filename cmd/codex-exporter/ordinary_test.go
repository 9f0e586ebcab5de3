//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// These tests are of what ordinary life does to a ledger. Each deletes the logs, so that the ledger is the only record.

func (u *user) newRollout(seed uint64) *rollout {
	r := &rollout{Thread: synth.NewThread(seed, time.Now().AddDate(0, 0, -int(seed))), home: u.codex}
	check(u.t, r.resume(2))
	return r
}

func (u *user) reportedTokens(args ...string) (tokens int64, stderr string) {
	stdout, stderr, status := u.run(append([]string{"report", "--format", "json"}, args...)...)
	var report struct {
		Totals struct {
			Tokens int64 `json:"total_tokens"`
		}
	}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || status != 0 {
		u.t.Errorf("report: status %d, %v\n%s", status, err, stderr)
	}
	return report.Totals.Tokens, stderr
}

func (u *user) reports(step string, want int64, args ...string) {
	u.t.Helper()
	if got, stderr := u.reportedTokens(args...); got != want {
		u.t.Errorf("%s: reported %d tokens, want %d\n%s", step, got, want, stderr)
	}
}

// says runs a command, and fails unless it exits with a status and prints a text.
func (u *user) says(status int, text string, args ...string) {
	u.t.Helper()
	stdout, stderr, got := u.run(args...)
	if got != status || !strings.Contains(stdout+stderr, text) {
		u.t.Errorf("%v: status %d, want %d and %q:\n%s%s", args, got, status, text, stdout, stderr)
	}
}

func (u *user) deleteLogs() { check(u.t, os.RemoveAll(filepath.Join(u.codex, "sessions"))) }

func (u *user) ledger() string { return filepath.Join(u.state(), "ledger.db") }

// net is the tokens in the counters, less those retracted.
func (s samples) net(containing string) int64 {
	return s.sum("codex_usage_tokens_total", containing) - s.sum("codex_usage_retracted_tokens_total", containing)
}

func (w *watcher) nets(p *process, step string, want int64) {
	w.t.Helper()
	p.await(step, func() bool { return w.see(p.scrape()).net("") == want })
}

func (p *process) awaitBackup(u *user) {
	p.await("a backup", func() bool {
		found, _ := filepath.Glob(filepath.Join(u.state(), "backups", "ledger-2*.db"))
		return len(found) > 0
	})
}

func TestASyncToolsCopiesCountOnce(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		u, w := newUser(t), &watcher{t: t}
		u.configure(quickSweeps)
		r := u.newRollout(seed)
		p := u.serve()
		var last string
		for _, suffix := range []string{" (conflicted copy)", ".sync-conflict-20261005-101500-ABCDEFG", " 2"} {
			text, err := os.ReadFile(r.file())
			last = strings.TrimSuffix(r.file(), ".jsonl") + suffix + ".jsonl"
			check(t, errors.Join(err, replace(last, text)))
			w.settles(p, suffix, tallyOf(r.Truth))
		}
		check(t, appendTo(last, r.Turn(3)))
		w.settles(p, "a copy that has more", tallyOf(r.Truth))
		u.deleteLogs()
		p.end(syscall.SIGKILL)
		w.settles(u.serve(), "the copies deleted", tallyOf(r.Truth))
		u.reports("the copies deleted", r.Truth.Tokens.Total())
	}
}

func TestAFlippedBitLosesNothingAndOnlyServeMovesTheLedger(t *testing.T) {
	t.Parallel()
	u, w := newUser(t), &watcher{t: t}
	truth, err := synth.WriteTiny(u.codex, 200, synth.Options{Seed: 3})
	check(t, err)
	p := u.serve()
	w.reaches(p, "the first scan", tallyOf(truth))
	p.awaitBackup(u)
	p.end(syscall.SIGTERM)
	u.deleteLogs()

	stored, err := os.ReadFile(u.ledger())
	check(t, err)
	for at := len(stored) / 4; at < len(stored); at += len(stored) / 16 {
		stored[at] ^= 4
	}
	check(t, os.WriteFile(u.ledger(), stored, 0o600))
	u.says(0, "today", "status", "--format", "line")
	u.reports("a damaged ledger", truth.Tokens.Total())
	u.says(1, "ledger repair", "ledger", "check")
	u.says(1, "corrupt", "doctor", "--listen", "off")
	if aside, _ := filepath.Glob(u.ledger() + ".corrupt-*"); len(aside) > 0 {
		t.Fatalf("a command moved the ledger aside: %v", aside)
	}

	p = u.serve()
	p.await("the repair", func() bool { return strings.Contains(p.log.String(), "Moved the corrupt ledger aside") })
	w.settles(p, "the repaired ledger", tallyOf(truth))
	u.says(0, "sound", "ledger", "check")
}

func TestAHomeAndItsStateMoveToAnotherUser(t *testing.T) {
	t.Parallel()
	old, w := newUser(t), &watcher{t: t}
	deleted, kept := old.newRollout(1), old.newRollout(2)
	p := old.serve()
	w.reaches(p, "the old laptop", tallyOf(deleted.Truth, kept.Truth))
	p.end(syscall.SIGTERM)

	u := newUser(t)
	check(t, errors.Join(os.Remove(deleted.file()), os.Rename(old.codex, u.codex), os.Rename(filepath.Dir(old.state()), filepath.Dir(u.state()))))
	kept.home = u.codex
	check(t, kept.resume(1))
	p = u.serve()
	w.reaches(p, "the new laptop", tallyOf(deleted.Truth, kept.Truth))
	if got := w.last.net(`home="codex"`); got != w.last.tally().Tokens {
		t.Errorf("only %d tokens have the old label", got)
	}
	p.end(syscall.SIGTERM)
	u.deleteLogs()
	u.reports("the new laptop", w.last.tally().Tokens, "--where", "home=codex")

	// With no session in common, only the user can tell.
	third := filepath.Join(u.home, "elsewhere", ".codex")
	check(t, errors.Join(os.MkdirAll(filepath.Join(third, "sessions"), 0o700), os.RemoveAll(u.codex)))
	u.configure(quickSweeps + "homes: [" + third + "]\n")
	p = u.serve()
	u.reports("a home that is only alike", 0)
	u.says(0, "out of view", "doctor", "--listen", "off")
	if page, _ := p.get("/"); !strings.Contains(page, "out of view") {
		t.Error("the page does not name the history that is out of view")
	}
	u.says(1, "it has codex", "ledger", "move", "nowhere", third)
	u.says(0, "has moved", "ledger", "move", "codex", third)
	p.await("the move", func() bool { return p.scrape().net(`home="codex"`) == w.last.tally().Tokens })
	w.see(p.scrape())
}

func TestAnImplausibleLineIsSkipped(t *testing.T) {
	t.Parallel()
	u, w := newUser(t), &watcher{t: t}
	r := u.newRollout(1)
	check(t, appendTo(filepath.Join(u.codex, "sessions", "odd.jsonl"),
		[]byte(`{"type":"event_msg","payload":{"type":"token_count","info":{"model":"gpt-5.5","last_token_usage":{"input_tokens":9,"output_tokens":4294967295}}}}`+"\n")))
	p := u.serve()
	w.reaches(p, "the plausible lines", tallyOf(r.Truth))
	if w.last.sum("codex_exporter_skipped_lines_total", "implausible") != 1 {
		t.Errorf("the line is not counted as skipped:\n%s", &p.log)
	}
	u.deleteLogs()
	u.reports("the plausible lines", r.Truth.Tokens.Total())
}

func TestAHomeThatSharesALogLeavesAndReturns(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	shared := u.newRollout(1)
	other := filepath.Join(u.home, "other")
	own := &rollout{Thread: synth.NewThread(2, time.Now()), home: other}
	text, err := os.ReadFile(shared.file())
	check(t, errors.Join(err, own.resume(1), appendTo(filepath.Join(other, shared.Path), text)))
	for i, homes := range []string{u.codex + ", " + other, other, u.codex + ", " + other} {
		u.configure("homes: [" + homes + "]\n")
		p := u.serve()
		s := p.scrape()
		p.end(syscall.SIGTERM)
		if got := s.sum("codex_usage_tokens_total", `home="other"`); got != own.Truth.Tokens.Total() || i != 1 && s.net(`home="codex"`) != shared.Truth.Tokens.Total() {
			t.Errorf("with the homes %s: the other has %d tokens, and the first %d", homes, got, s.net(`home="codex"`))
		}
		u.deleteLogs()
		check(t, os.RemoveAll(filepath.Join(other, "sessions")))
	}
}

func TestALossIsNeverSilent(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(u *user, p *process) (restart bool){
		"the state folder deleted under serve": func(u *user, _ *process) bool {
			check(u.t, os.Rename(u.state(), u.state()+"-deleted"))
			check(u.t, os.RemoveAll(u.state()+"-deleted"))
			return false
		},
		"the ledger cut to nothing under serve": func(u *user, _ *process) bool {
			check(u.t, os.Truncate(u.ledger(), 0))
			return false
		},
		"the ledger cut to nothing": func(u *user, p *process) bool {
			p.end(syscall.SIGTERM)
			check(u.t, os.Truncate(u.ledger(), 0))
			return true
		},
		"the ledger deleted": func(u *user, p *process) bool {
			p.end(syscall.SIGTERM)
			check(u.t, os.Remove(u.ledger()))
			return true
		},
		"its WAL lost": func(u *user, p *process) bool {
			p.end(syscall.SIGKILL)
			check(u.t, os.Remove(u.ledger()+"-wal"))
			return true
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, w := newUser(t), &watcher{t: t}
			u.configure(quickSweeps)
			r := u.newRollout(1)
			p := u.serve()
			w.reaches(p, "the first scan", tallyOf(r.Truth))
			p.awaitBackup(u)
			u.deleteLogs()
			if lose(u, p) {
				if tokens, stderr := u.reportedTokens(); tokens != r.Truth.Tokens.Total() || !strings.Contains(stderr, "damaged") {
					t.Errorf("before the repair: %d tokens\n%s", tokens, stderr)
				}
				p = u.serve()
			}
			losses := func() int64 { return w.see(p.scrape()).sum("codex_exporter_ledger_losses", "") }
			p.await("the metric", func() bool { return losses() == 1 })
			next := u.newRollout(2)
			w.settles(p, "the restored totals", tallyOf(r.Truth, next.Truth))
			if page, _ := p.get("/"); !strings.Contains(page, "--acknowledge") || !strings.Contains(p.log.String(), "level=WARN") {
				t.Errorf("the page or the log is silent:\n%s", &p.log)
			}
			u.says(1, "damaged or gone", "doctor", "--listen", "off")
			u.says(1, "Loss", "ledger", "check")
			u.says(0, "Acknowledged", "ledger", "check", "--acknowledge")
			u.says(0, "sound", "ledger", "check")
			p.await("the metric cleared", func() bool { return losses() == 0 })
			u.says(1, "pid", "serve", "--listen", "off")
		})
	}
}

func TestTheFirstCommandLeavesABackup(t *testing.T) {
	t.Parallel()
	for _, command := range [][]string{{"report"}, {"serve", "--once"}} {
		u := newUser(t)
		r := u.newRollout(1)
		u.says(0, "", command...)
		u.deleteLogs()
		check(t, os.Truncate(u.ledger(), 0))
		(&watcher{t: t}).reaches(u.serve(), "the repair", tallyOf(r.Truth))
	}
}

func TestAForksParentUnderAnotherName(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	c := corpus.Get(t, "field", "slow-copy")
	c.WriteTo(t, u.codex)
	parent := filepath.Join(u.codex, c.Paths()[0])
	check(t, os.Rename(parent, filepath.Join(filepath.Dir(parent), "parent.jsonl")))
	truth := c.Truth(t).Totals
	if got := u.serve().scrape().net(""); got != truth.Input+truth.Output {
		t.Errorf("counted %d tokens, want %d", got, truth.Input+truth.Output)
	}
	u.deleteLogs()
	u.reports("the logs deleted", truth.Input+truth.Output)
}

func TestForgetRetractsASessionWhileServeRuns(t *testing.T) {
	t.Parallel()
	u, w := newUser(t), &watcher{t: t}
	u.configure(quickSweeps)
	wrong, right := u.newRollout(1), u.newRollout(2)
	p := u.serve()
	w.see(p.scrape())
	u.says(1, "no session", "ledger", "forget", "--session", "zzz")
	u.says(1, "matches 2 sessions", "ledger", "forget", "--session", "01")
	u.says(0, "2 requests", "ledger", "forget", "--session", wrong.ID[28:])
	check(t, wrong.resume(1))
	u.reports("forgotten", right.Truth.Tokens.Total())
	w.nets(p, "the retraction", right.Truth.Tokens.Total())
	if s := w.last; s.sum("codex_usage_retracted_requests_total", "") != 2 || s.sum("codex_usage_monthly_tokens", "") != right.Truth.Tokens.Total() {
		t.Errorf("after the retraction: %v", s)
	}
	u.says(0, "sound", "ledger", "repair")
	u.reports("forgotten after a repair", right.Truth.Tokens.Total())
	u.deleteLogs()
	u.says(0, "count again", "ledger", "forget", "--session", wrong.ID, "--undo")
	both := tallyOf(wrong.Truth, right.Truth)
	u.reports("undone", both.Tokens)
	w.nets(p, "the retraction undone", both.Tokens)
	if observed := w.last.sum("codex_usage_request_output_tokens_count", ""); observed != both.Requests {
		t.Errorf("the histograms observed %d of %d requests", observed, both.Requests)
	}
}

func TestABackupRestoresAMachineThatLostEverything(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	r := u.newRollout(1)
	p := u.serve()
	backup := filepath.Join(u.home, "my backup.db")
	u.says(1, "is the ledger itself", "ledger", "backup", u.ledger())
	u.says(1, "is no backup", "ledger", "backup", r.file())
	u.says(0, "Wrote", "ledger", "backup", backup)
	p.end(syscall.SIGTERM)
	u.deleteLogs()
	check(t, os.RemoveAll(u.state()))
	later := u.newRollout(2)
	p = u.serve()
	u.says(1, "holds nothing of a ledger", "ledger", "repair", later.file())
	u.says(0, "Read "+backup, "ledger", "repair", backup)
	(&watcher{t: t}).reaches(p, "the restored history", tallyOf(r.Truth, later.Truth))
	u.says(0, u.codex, "ledger", "info")
}
