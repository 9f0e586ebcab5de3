//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// real times the commands on logs that people wrote. Their true totals are not known.
func (b *bench) real() {
	if b.userHome == "" {
		fmt.Fprintln(os.Stderr, "bench: real logs are left out; name their folder with -home")
		return
	}
	for _, agent := range []string{"codex", "claude"} {
		h := home{dir: must(filepath.Abs(filepath.Join(b.userHome, "."+agent))), agent: agent}
		if _, err := os.Stat(h.dir); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			continue
		}
		b.everyday(h, "the real home of "+agent)
	}
}

// usual times the same commands on generated homes, of the sizes of the real ones in docs/tested.md.
func (b *bench) usual() {
	for _, name := range []string{"usual", "claude-usual"} {
		h := b.home(name)
		b.everyday(h, fmt.Sprintf("a generated home of %s (%d MiB, %d requests)", h.agent, h.truth.Bytes>>20, h.truth.Requests))
		b.report(h, "daily")()
	}
}

func (b *bench) everyday(h home, title string) {
	ours := func(args ...string) trial { return timed(func() *exec.Cmd { return b.ours(h, args...) }) }
	f := race(b.rounds, b.peer(h), b.firstScan(h), b.onEmptyLedger(h, ours("report")), ours("report"), ours("status"), ours("events"))
	row("ccusage on "+title, f[0].String())
	for i, measure := range []string{"First scan", "`report`, empty ledger", "`report` again", "`status`"} {
		row(measure, f[i+1].against(f[0]))
	}
	row("`events`", f[5].beside(f[1], "a first scan"))
	if h.agent == "claude" {
		b.statusLine(h)
	}
}

// statusLine asks both programs about the session with the largest log.
func (b *bench) statusLine(h home) {
	size := func(path string) int64 { return must(os.Stat(path)).Size() }
	logs := must(filepath.Glob(filepath.Join(h.dir, "projects/*/*.jsonl")))
	log := slices.MaxFunc(logs, func(a, b string) int { return cmp.Compare(size(a), size(b)) })
	input := fmt.Sprintf(`{"session_id":%q,"transcript_path":%q,"cwd":"/","workspace":{"current_dir":"/","project_dir":"/"},`+
		`"model":{"id":"claude-opus-4-6","display_name":"Opus"}}`, strings.TrimSuffix(filepath.Base(log), ".jsonl"), log)
	ask := func(cmd *exec.Cmd) figure {
		cmd.Stdin = strings.NewReader(input)
		f, line := timeOnce(cmd)
		// Both exit with status 0 after a fault too.
		if !bytes.Contains(line, []byte("$")) {
			check(fmt.Errorf("%v printed no cost: %s", cmd.Args, line))
		}
		return f
	}
	f := race(b.rounds,
		func() figure { return ask(b.command(b.ccusage, h, "statusline", "--no-cache", "--offline")) },
		func() figure { return ask(b.ours(h, "statusline")) })
	row("`ccusage statusline --no-cache`", f[0].String())
	row("`statusline`", f[1].against(f[0]))
}
