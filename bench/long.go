//go:build linux

package main

import (
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

// long measures the CPU time that serve spends on one more request, and on the scrape that shows it, in a short and a long session.
func (b *bench) long() {
	var trials []trial
	for _, requests := range []int{500, 50_000} {
		const apart = 90 * time.Second // This is more than the average, so the session ends in the past.
		h := home{dir: filepath.Join(b.scratch, fmt.Sprint("session-", requests)), agent: "codex"}
		thread := synth.NewThread(1, time.Now().Add(-24*time.Hour-time.Duration(requests)*apart))
		thread.UseSteadyQuota(time.Now())
		writeFile(filepath.Join(h.dir, thread.Path), func(w io.Writer) {
			for range requests / requestsPerTurn {
				must(w.Write(thread.Turn(requestsPerTurn)))
			}
		})
		s := b.serve(h)
		defer s.stop()
		settle(b.state(h))
		trials = append(trials, func() figure {
			before, _ := s.spent()
			check(thread.AppendTurn(h.dir, 1))
			s.await("codex_usage_requests_total", thread.Truth.Requests)
			time.Sleep(100 * time.Millisecond) // Some work follows the answer.
			after, _ := s.spent()
			return figure{cpu: after - before}
		})
	}
	f := race(3*b.rounds, trials...)
	row("One more request in a session of 50,000", fmt.Sprintf("%.1f ms of CPU; %.1f ms in one of 500", milliseconds(f[1].cpu), milliseconds(f[0].cpu)))
}
