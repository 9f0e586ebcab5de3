package run

import (
	"context"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/launch"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/run/relay"
	"github.com/codex-exporter/codex-exporter/internal/source/codex"
	"github.com/codex-exporter/codex-exporter/usage"
)

const (
	// watchInterval, with the 600 ms that stopping can take, stays within a second.
	watchInterval = 100 * time.Millisecond
	// logPatience is how long a thread may go without a log before it is taken to write none.
	logPatience = 5 * time.Second
)

// watch follows a run's usage while it lasts. It records its tags, and stops it at its limit.
type watch struct {
	*Run
	recorder *recorder

	cancel  context.CancelFunc
	running sync.WaitGroup
	stopped bool
	// These say which warnings were given.
	warnedBlind, warnedUnpriced bool
}

// warnOfCommand warns of what the command line shows, before the command's own output begins.
func (w *watch) warnOfCommand() {
	if codex.IsEphemeralExec(w.Command.Args) {
		w.warnBlind()
	}
}

// start watches a command that has just started.
func (w *watch) start(process *os.Process) {
	tree := launch.NewTree(process)
	ctx, cancel := context.WithCancel(context.Background())
	w.cancel = cancel
	w.running.Go(func() {
		for !w.stopped {
			select {
			case <-ctx.Done():
				return
			case <-time.After(watchInterval):
				w.look(ctx, tree)
			}
		}
	})
}

func (w *watch) look(ctx context.Context, tree *launch.Tree) {
	for _, s := range w.Meter.sessions {
		if s.isBlind() {
			w.warnBlind()
		}
	}
	if !w.Meter.update(ctx, tree.Writing, false) {
		return
	}
	w.recordTags(time.Time{})
	if w.Limit > 0 && w.sum().Limit.Spent() && ctx.Err() == nil {
		w.stopped = true
		tree.Stop()
	}
}

// isBlind reports whether this is a thread of "codex exec" whose usage will show only at its end.
func (s *session) isBlind() bool {
	return s.Originator == codex.ExecOriginator && !s.logged && s.lastRequest.IsZero() && time.Since(s.found) > logPatience
}

func (w *watch) warnBlind() {
	if w.Limit > 0 && !w.warnedBlind {
		w.warnedBlind = true
		w.Logger.Warn("--max-cost cannot stop this command: an ephemeral exec, or one whose log is out of reach, shows its usage only at the end")
	}
}

func (w *watch) sum() *Summary {
	s := &Summary{Models: query.Rank(w.Meter.byModel()), Tags: w.Tags, Stopped: w.stopped}
	for _, model := range s.Models {
		s.Total.Merge(&model.Sum)
		if w.Limit > 0 && model.Unpriced > 0 && !w.warnedUnpriced {
			w.warnedUnpriced = true
			w.Logger.Warn("--max-cost cannot count unpriced usage; run 'codex-exporter prices update', or add the model to a price file", "model", model.Name)
		}
	}
	s.Limit = query.NewBudget("--max-cost", "the run's budget", w.Limit, s.Total)
	return s
}

// recordTags extends each session's tags to its latest request, so that they survive if this
// process is killed, and never cover a later run. If a session's log was not found, that log
// may hold later requests than the stream does, so its tags are extended to end.
func (w *watch) recordTags(end time.Time) {
	if w.Tags == "" {
		return
	}
	start := w.Meter.logs.started
	for _, s := range w.Meter.sessions {
		until := s.lastRequest
		if !s.logged && end.After(until) {
			until = end
		}
		if !until.After(s.tagged) {
			continue
		}
		s.tagged = until
		owner := *s.Session
		owner.Streamed = true
		w.recorder.write(&usage.Event{
			Kind: usage.KindRun, Time: start, Session: &owner, Key: usage.NewKey(s.Agent, s.ID, until.UnixNano()),
			Run: usage.Run{Length: until.Sub(start), Tags: w.Tags},
		})
	}
}

// finish reads the rest, once the command has exited.
func (w *watch) finish(ctx context.Context, exit relay.Exit) *Summary {
	w.cancel()
	w.running.Wait()
	w.Meter.update(ctx, func() []fs.FileInfo { return nil }, true)
	w.recordTags(w.Now())
	s := w.sum()
	s.Missing = w.Meter.missing(exit.Signal != nil || w.stopped)
	if exit.Unobserved != nil || w.recorder.lostLines.Load() {
		s.Missing = append(s.Missing, missingLines)
	}
	return s
}
