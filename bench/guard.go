//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

// guardLimits are all set and none is reached, so that guard has to work out each.
var guardLimits = []string{
	"CODEX_EXPORTER_BUDGETS_DAY=1e6", "CODEX_EXPORTER_BUDGETS_WEEK=1e6", "CODEX_EXPORTER_BUDGETS_MONTH=1e6",
	"CODEX_EXPORTER_BUDGETS_SESSION=1e6", "CODEX_EXPORTER_BUDGETS_QUOTA_RESERVE=0.001",
}

// guard times the hook before a request in a session of 100 requests. Without serve, the ledger has none of them.
func (b *bench) guard() {
	l := b.withAllLogs(b.liveLedger("million", 1_000_000))
	session := synth.NewThread(0, time.Now().Add(-3*time.Hour))
	transcript := filepath.Join(l.dir, session.Path)
	for range turnsPerSession {
		appendTo(transcript, session.Turn(requestsPerTurn))
	}
	hook := func(event string, limits ...string) (figure, []byte) {
		command := l.command("guard")
		command.Env = append(command.Env, limits...)
		command.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name":%q,"session_id":%q,"transcript_path":%q}`, event, session.ID, transcript))
		return timeOnce(command)
	}
	measure := func(name string) {
		// guard is silent after a fault too.
		if _, answer := hook("PreToolUse", "CODEX_EXPORTER_BUDGETS_SESSION=0.01"); !bytes.Contains(answer, []byte("deny")) {
			check(fmt.Errorf("guard did not see the session: %s", answer))
		}
		f := race(20*b.rounds, b.versionOf(b.program), func() figure {
			f, _ := hook("PreModelRequest", guardLimits...)
			return f
		})
		row("`guard`, a million requests and 10,000 logs, "+name,
			fmt.Sprintf("%.1f ms: %.2f times as long as `--version`", f[1].time.Seconds()*1000, f[1].over(f[0])))
	}
	measure("no `serve`")
	s := startServer(l.command("serve", "--listen", "127.0.0.1:0"))
	defer s.stop()
	measure("beside `serve`")
}

// withAllLogs copies a live ledger, and moves its home to a folder that has the start of every session's log.
func (b *bench) withAllLogs(live liveLedger) liveLedger {
	l := live
	l.dir = filepath.Join(b.scratch, "home")
	l.state = filepath.Join(b.scratch, "state")
	check(os.CopyFS(l.state, os.DirFS(live.state)))
	logs := must(filepath.Glob(filepath.Join(live.dir, "sessions/*/*/*/*.jsonl")))
	const nameStart = "rollout-2006-01-02T15-04-05"
	end := must(time.Parse(nameStart, filepath.Base(slices.Max(logs))[:len(nameStart)]))
	for i := range l.truth.Files {
		start := end.Add(-time.Duration(i) * sessionEvery)
		t := synth.NewThread(uint64(i+1), start)
		path := filepath.Join(l.dir, t.Path)
		appendTo(path, byRequest(t.Turn(requestsPerTurn), requestsPerTurn)[0])
		check(os.Chtimes(path, start, start.Add(2*time.Hour)))
	}
	timeOnce(l.command("ledger", "move", "home", l.dir))
	timeOnce(l.command("status"))
	return l
}
