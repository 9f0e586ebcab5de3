package follow

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type requestCount int64

func (n *requestCount) Add(e *count.Sum) {
	if e.Kind == usage.KindRequest {
		*n += requestCount(e.Requests())
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFollower(t *testing.T, home source.Home) *Follower {
	logger := slog.New(slog.DiscardHandler)
	c := config.Default()
	l, err := ledger.Open(t.Context(), "", ledger.ReadOnly, ledger.NewView(&c, pricing.Default(), time.Now), logger)
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	l.Homes.Set([]source.Home{home})
	f := New(l, logger)
	check(t, f.Sweep(t.Context()))
	return f
}

func (f *Follower) wantRequests(t *testing.T, when string, want int64) {
	t.Helper()
	var got requestCount
	if check(t, f.ledger.Facts.Sums(ledger.Selection{}, got.Add)); int64(got) != want {
		t.Fatalf("%s: %d requests, want %d", when, got, want)
	}
}

func TestACheckFindsWhatIsActiveOrNewToday(t *testing.T) {
	home, now := t.TempDir(), time.Now()
	idle, active := synth.NewThread(1, now.AddDate(-1, 0, 0)), synth.NewThread(2, now.AddDate(0, -1, 0))
	history, err := synth.WriteTiny(home, activeLogs+10, synth.Options{End: now.AddDate(0, -1, 0)})
	check(t, errors.Join(err, idle.AppendTurn(home, 1), active.AppendTurn(home, 1),
		os.Chtimes(filepath.Join(home, idle.Path), now, now.AddDate(-1, 0, 0)), os.Chtimes(filepath.Join(home, active.Path), now, now.Add(time.Minute))))
	f := newFollower(t, agents.FolderHome(home))
	want := history.Requests + 2
	f.wantRequests(t, "at first", want)

	reads := f.Stats.Reads.Load()
	if check(t, errors.Join(f.Check(t.Context(), now), f.Sweep(t.Context()))); f.Stats.Reads.Load() != reads {
		t.Error("unchanged logs were read again")
	}

	check(t, errors.Join(active.AppendTurn(home, 2), synth.NewThread(3, now).AppendTurn(home, 4), idle.AppendTurn(home, 8), f.Check(t.Context(), now)))
	f.wantRequests(t, "after a check", want+2+4)

	// That an active log has gone sets off a sweep, which finds the idle one too.
	archive := filepath.Join(home, "archived_sessions")
	check(t, errors.Join(active.AppendTurn(home, 16), os.Mkdir(archive, 0o700),
		os.Rename(filepath.Join(home, active.Path), filepath.Join(archive, filepath.Base(active.Path))), f.Check(t.Context(), now)))
	f.wantRequests(t, "after archiving", want+2+4+8+16)
}

// faulty panics on the logs of one thread.
type faulty struct {
	source.Source
	thread string
}

func (s faulty) Read(ctx context.Context, log source.Log, cursor []byte, sink source.Sink) error {
	if strings.Contains(log.Name, s.thread) {
		panic("a parser's fault")
	}
	return s.Source.Read(ctx, log, cursor, sink)
}

func TestAPanicInOneLogStopsNoOther(t *testing.T) {
	dir, bad, good := t.TempDir(), synth.NewThread(1, time.Now()), synth.NewThread(2, time.Now())
	check(t, errors.Join(bad.AppendTurn(dir, 1), good.AppendTurn(dir, 2)))
	home := agents.FolderHome(dir)
	home.Source = faulty{home.Source, bad.ID}
	f := newFollower(t, home)
	if f.wantRequests(t, "beside the fault", 2); f.Stats.ReadErrors.Load() != 1 {
		t.Errorf("%d errors counted", f.Stats.ReadErrors.Load())
	}
}
