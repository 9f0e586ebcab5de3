//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// real times the commands on logs that people wrote, since generated ones are quicker to read. Their true totals are not known.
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
		ours := func(args ...string) trial { return timed(func() *exec.Cmd { return b.ours(h, args...) }) }
		f := race(b.rounds, b.peer(h), b.firstScan(h), b.onEmptyLedger(h, ours("report")), ours("report"), ours("status"), ours("events"))
		row("ccusage on the real home of "+agent, f[0].String())
		for i, measure := range []string{"First scan", "`report`, empty ledger", "`report` again", "`status`", "`events`"} {
			row(measure, f[i+1].against(f[0]))
		}
	}
}
