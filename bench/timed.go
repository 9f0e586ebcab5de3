//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// figure is the median time and CPU time of a command's runs, and the largest peak memory.
type figure struct {
	time, cpu time.Duration
	mib       float64
}

func (f figure) String() string {
	return fmt.Sprintf("%.1f ms, %.1f ms of CPU, %.0f MiB", milliseconds(f.time), milliseconds(f.cpu), f.mib)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (f figure) against(peer figure) string {
	return fmt.Sprintf("%v: %.2f times ccusage's speed, %.2f by CPU time", f, peer.over(f), peer.cpuOver(f))
}

// beside compares a command with the one that a name stands for.
func (f figure) beside(other figure, name string) string {
	return fmt.Sprintf("%v: %.2f times as long as %s, %.2f by CPU time", f, f.over(other), name, f.cpuOver(other))
}

// over says how many times as long one command took as another.
func (f figure) over(other figure) float64 { return f.time.Seconds() / other.time.Seconds() }

func (f figure) cpuOver(other figure) float64 { return f.cpu.Seconds() / other.cpu.Seconds() }

// command has an environment with nothing but the home and scratch folders.
func (b *bench) command(program string, h home, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	variable := map[string]string{"codex": "CODEX_HOME", "claude": "CLAUDE_CONFIG_DIR"}[h.agent]
	cmd.Env = []string{"HOME=" + b.scratch, "TZ=UTC", variable + "=" + h.dir}
	return cmd
}

func (b *bench) state(h home) string {
	if filepath.Base(h.dir) == replayed {
		return h.dir + "-state"
	}
	return filepath.Join(b.scratch, "state-"+filepath.Base(h.dir))
}

func (b *bench) ours(h home, args ...string) *exec.Cmd {
	return b.command(b.program, h, append(args, "--agents", h.agent, "--state-dir", b.state(h))...)
}

// trial is one command to time.
type trial func() figure

func timeOnce(cmd *exec.Cmd) (figure, []byte) {
	var stdout, stderr bytes.Buffer
	cmd.Stderr = &stderr
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	began := time.Now()
	if err := cmd.Run(); err != nil {
		check(fmt.Errorf("%v: %w\n%s", cmd.Args, err, &stderr))
	}
	f := figure{time: time.Since(began), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	if used, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		f.mib = float64(used.Maxrss) / 1024
	}
	return f, stdout.Bytes()
}

// timed keeps no output, since Linux charges this process's peak memory to the programs that it starts.
func timed(command func() *exec.Cmd) trial {
	return func() figure {
		cmd := command()
		cmd.Stdout = io.Discard
		f, _ := timeOnce(cmd)
		return f
	}
}

// firstScan is all that serve does before it is ready.
func (b *bench) firstScan(h home) trial {
	return b.onEmptyLedger(h, timed(func() *exec.Cmd { return b.ours(h, "serve", "--once") }))
}

func (b *bench) onEmptyLedger(h home, t trial) trial {
	return func() figure {
		check(os.RemoveAll(b.state(h)))
		return t()
	}
}

// report fails unless its totals are the true ones.
func (b *bench) report(h home, view string) trial {
	return func() figure {
		f, out := timeOnce(b.ours(h, "report", view, "--format", "json"))
		var got struct {
			Totals struct {
				Requests int64 `json:"requests"`
				Tokens   int64 `json:"total_tokens"`
			} `json:"totals"`
		}
		check(json.Unmarshal(out, &got))
		if got.Totals.Requests != h.truth.Requests || got.Totals.Tokens != h.truth.Tokens.Total() {
			check(fmt.Errorf("%s: reported %+v, but the truth is %+v", h.dir, got.Totals, h.truth))
		}
		return f
	}
}

func (b *bench) peer(h home) trial {
	return timed(func() *exec.Cmd { return b.command(b.ccusage, h, h.agent, "daily", "--json", "--offline") })
}

// race runs the trials in turn, so that a noisy spell hits all alike. An extra first round fills the page cache.
func race(rounds int, trials ...trial) []figure {
	times := make([][]time.Duration, len(trials))
	cpuTimes := make([][]time.Duration, len(trials))
	figures := make([]figure, len(trials))
	for range rounds + 1 {
		for i, t := range trials {
			f := t()
			times[i] = append(times[i], f.time)
			cpuTimes[i] = append(cpuTimes[i], f.cpu)
			figures[i].mib = max(figures[i].mib, f.mib)
		}
	}
	for i := range figures {
		figures[i].time = quantile(times[i][1:], 0.5)
		figures[i].cpu = quantile(cpuTimes[i][1:], 0.5)
	}
	return figures
}

func quantile(times []time.Duration, q float64) time.Duration {
	slices.Sort(times)
	return times[int(q*float64(len(times)))]
}

func (b *bench) versionOf(program string) trial {
	return timed(func() *exec.Cmd { return b.command(program, home{agent: "codex"}, "--version") })
}

func (b *bench) version() {
	f := race(20*b.rounds, b.versionOf(b.ccusage), b.versionOf(b.program))
	row("`ccusage --version`", f[0].String())
	row("`--version`", f[1].beside(f[0], "ccusage's"))
}

func (b *bench) scan() {
	h := b.home("1gib")
	f := race(b.rounds, b.peer(h), b.firstScan(h), b.onEmptyLedger(h, b.report(h, "daily")), b.report(b.home(replayed), "daily"))
	row(fmt.Sprintf("ccusage on 1 GiB (%d files, %d requests)", h.truth.Files, h.truth.Requests), f[0].String())
	row("First scan", f[1].against(f[0]))
	row("`report`, empty ledger", f[2].against(f[0]))
	row("`report`, up to date, on a ledger that was written live", f[3].against(f[0]))
}

func (b *bench) claude() {
	h := b.home("claude-1gib")
	f := race(b.rounds, b.peer(h), b.firstScan(h), b.report(h, "daily"))
	row(fmt.Sprintf("ccusage on 1 GiB of Claude Code logs (%d files, %d requests)", h.truth.Files, h.truth.Requests), f[0].String())
	row("First scan of those", f[1].against(f[0]))
}

func (b *bench) scale() {
	small := b.home("1gib")
	large := b.home("10gib")
	single := b.home("5gib-file")
	f := race(5, b.firstScan(small), b.firstScan(large), b.report(large, "daily"), b.firstScan(single), b.report(single, "daily"))
	row("First scan of 10 GiB", fmt.Sprintf("%v: %.1f times as long as 1 GiB", f[1], f[1].over(f[0])))
	row("First scan of one 5 GiB file", fmt.Sprintf("%v: %.2f times as long as half of the 10 GiB", f[3], 2*f[3].over(f[1])))
}

func (b *bench) extremes() {
	for _, c := range []struct{ home, measure string }{
		{"long-lines", "First scan of 200 MB lines, and needed ones of 67 MB"},
		{"zst", "First scan of a `.zst` that expands over 1,000 times"},
		{"40000-files", "First scan of 40,000 files"},
		{"million-models", "First scan of a million model names"},
	} {
		h := b.home(c.home)
		trials := []trial{b.firstScan(h), b.report(h, "daily")}
		if c.home == "million-models" {
			// A report of a million rows is no use; the scrape shows the totals.
			trials[1] = b.scrapedTotals(h)
		}
		f := race(1, trials...)
		row(c.measure, f[0].String())
	}
}
