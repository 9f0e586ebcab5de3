package run

import (
	"context"
	"os"
	"runtime"
	"slices"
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
	// startPatience is how long the processes that a command left behind have to start an agent.
	startPatience = 2 * time.Second
	// surveyPace keeps the search for the command's processes to a twentieth of the time.
	surveyPace = 20
)

// watch follows a run's usage while it lasts. It records its tags, and stops it at its limit.
type watch struct {
	*Run
	recorder *recorder

	tree    launch.Tree
	cancel  context.CancelFunc
	running sync.WaitGroup
	stopped bool
	// exited is closed when the command has exited, and over when nothing is left to watch.
	exited, over chan struct{}
	// lastAgent is when the command, or an agent that it left behind, was last seen.
	lastAgent time.Time
	// nextSurvey is when to look at the command's processes again.
	nextSurvey time.Time
	// These say which warnings were given.
	warnedBlind, warnedUnpriced, warnedLeft bool
}

// warnOfCommand warns of what the command line shows, before the command's own output begins.
func (w *watch) warnOfCommand(isTerminalUI bool) {
	if codex.IsEphemeralExec(w.Command.Args) {
		w.warnBlind()
	}
	if isTerminalUI && runtime.GOOS != "linux" {
		w.Logger.Warn("Only on Linux can run tell which session is the terminal UI's; to limit it here, use guard and budgets.session")
	}
}

// start watches a command that has just started.
func (w *watch) start(process *os.Process) {
	w.tree.SetRoot(process)
	w.exited = make(chan struct{})
	w.over = make(chan struct{})
	ctx, cancel := context.WithCancel(context.Background())
	w.cancel = cancel
	w.running.Go(func() {
		defer close(w.over)
		for !w.stopped && !w.hasEnded() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(watchInterval):
				w.look(ctx)
			}
		}
	})
}

// commandExited keeps the run going for as long as the limit has something to hold.
func (w *watch) commandExited() <-chan struct{} {
	close(w.exited)
	return w.over
}

// hasEnded reports whether the command has exited, and left no agent at work in the background.
func (w *watch) hasEnded() bool {
	select {
	case <-w.exited:
	default:
		w.lastAgent = time.Now()
		return false
	}
	left := w.tree.Members()
	if !slices.ContainsFunc(left, w.Meter.isAgent) {
		return len(left) == 0 || time.Since(w.lastAgent) > startPatience
	}
	w.lastAgent = time.Now()
	if !w.warnedLeft {
		w.warnedLeft = true
		w.Logger.Warn("The command has left an agent in the background; --max-cost waits for it")
	}
	return false
}

func (w *watch) look(ctx context.Context) {
	for _, s := range w.Meter.sessions {
		if s.isBlind() {
			w.warnBlind()
		}
	}
	members := sync.OnceValue(w.tree.Members)
	if began := time.Now(); began.After(w.nextSurvey) {
		w.Meter.followHomes(members())
		w.nextSurvey = time.Now().Add(surveyPace * time.Since(began))
	}
	if !w.Meter.update(ctx, members, false) {
		return
	}
	w.recordTags(time.Time{})
	if w.Limit > 0 && w.sum().Limit.Spent() && ctx.Err() == nil {
		w.stopped = true
		w.tree.Stop()
	}
}

// isBlind reports whether this is a thread of "codex exec" whose usage will show only at its end.
func (s *session) isBlind() bool {
	return s.Originator == codex.ExecOriginator && !s.logged && s.lastRequest.IsZero() && time.Since(s.found) > logPatience
}

func (w *watch) warnBlind() {
	if w.Limit > 0 && !w.Hooked && !w.warnedBlind {
		w.warnedBlind = true
		w.Logger.Warn("--max-cost cannot stop this command: an ephemeral exec, or one whose log is out of reach, shows its usage only at the end; 'codex-exporter guard install' lets an ephemeral one be stopped")
	}
}

func (w *watch) sum() *Summary {
	s := &Summary{Models: query.Rank(w.Meter.byModel()), Tags: w.Tags, Stopped: w.stopped}
	for _, model := range s.Models {
		s.Total.Merge(&model.Sum)
		if w.Limit > 0 && model.Unpriced > 0 && !w.warnedUnpriced {
			w.warnedUnpriced = true
			w.warnUnpriced(model)
		}
	}
	s.Limit = query.NewBudget("--max-cost", "the run's budget", w.Limit, s.Total)
	return s
}

func (w *watch) warnUnpriced(model query.Share) {
	if model.StandIn.Tokens > 0 {
		w.Logger.Warn("--max-cost is " + model.BudgetNote() + ". " + model.PriceAdvice())
		return
	}
	w.Logger.Warn("--max-cost cannot count unpriced usage; run 'codex-exporter prices update', or add the model to a price file", "model", model.Name)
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
	w.Meter.update(ctx, func() []launch.Member { return nil }, true)
	w.recordTags(w.Now())
	s := w.sum()
	s.Missing = w.Meter.missing(exit.Signal != nil || w.stopped)
	if exit.Unobserved != nil || w.recorder.lostLines.Load() {
		s.Missing = append(s.Missing, missingLines)
	}
	return s
}
