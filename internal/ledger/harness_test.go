package ledger_test

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/query/record"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// machine is a state folder with settings. Each of its commands opens the ledger anew, as a restart does.
type machine struct {
	t      *testing.T
	config config.Config
	env    config.Env
	prices *pricing.Table
	log    bytes.Buffer
	// knownAs, if set, is the path under which the ledger knows the first home.
	knownAs string
	// specs, if set, gives the homes in place of the config.
	specs func() []source.Home
}

func newMachine(t *testing.T, homes ...string) *machine {
	m := &machine{t: t, config: config.Default(), prices: pricing.Default()}
	m.config.StateDir = t.TempDir()
	return m.use(homes...)
}

func (m *machine) use(homes ...string) *machine {
	m.config.Homes = nil
	for _, home := range homes {
		m.config.Homes = append(m.config.Homes, config.Home{Agent: "codex", Path: home})
	}
	return m
}

func (m *machine) logger() *slog.Logger { return slog.New(slog.NewTextHandler(&m.log, nil)) }

func (m *machine) view() ledger.View { return ledger.NewView(&m.config, m.prices, time.Now) }

func (m *machine) open(mode ledger.Mode) *ledger.Ledger {
	m.t.Helper()
	l, err := ledger.Open(m.t.Context(), m.config.StateDir, mode, m.view(), m.logger())
	check(m.t, err)
	homes := agents.Find(&m.config, m.env, l.Homes.KnownPaths).Homes
	if m.specs != nil {
		homes = m.specs()
	}
	if m.knownAs != "" {
		homes[0].Path = m.knownAs
	}
	l.Homes.Set(homes)
	return l
}

func (m *machine) report() *sums {
	m.t.Helper()
	l := m.open(ledger.Report)
	defer func() { check(m.t, l.Close()) }()
	var s sums
	check(m.t, follow.New(l, m.logger()).CatchUp(m.t.Context(), func() error {
		s.Reset()
		var summed usage.Tokens
		err := errors.Join(l.Facts.Entries(ledger.Selection{}, s.Add),
			l.Facts.Sums(ledger.Selection{}, func(e *count.Sum) { summed = summed.Add(e.Request.Tokens) }))
		if err == nil {
			same(m.t, "the stored sums", s.tokens, summed)
		}
		return err
	}))
	return &s
}

// serve returns what serve publishes after its first scan. A restart must give the same.
func (m *machine) serve() *sums {
	m.t.Helper()
	l := m.open(ledger.Serve)
	defer func() { check(m.t, l.Close()) }()
	var s, again sums
	scan := func() error {
		s.Reset()
		if err := follow.New(l, m.logger()).Sweep(m.t.Context()); err != nil {
			return err
		}
		_, err := l.Counters.Publish(func() ledger.Totals {
			s.Reset()
			return counters{&s}
		}, record.Digest)
		return err
	}
	err := l.Check()
	if err == nil {
		err = scan()
	}
	if err != nil {
		check(m.t, l.Recover(err))
		check(m.t, scan())
	}
	again.Reset()
	check(m.t, l.Counters.Stored(counters{&again}))
	same(m.t, "what was published, read back", s.facts(), again.facts())
	same(m.t, "its cost", s.price, again.price)
	same(m.t, "its cost by context", s.price, again.byContext)
	return &s
}

// sums keeps every entry. Its totals are less what was retracted.
type sums struct {
	entries          []count.Publication
	tokens           usage.Tokens
	requests, finals int64
	price, byContext pricing.NanoUSD
	byHome           map[string]int64
	retracted        usage.Tokens
}

func (s *sums) Reset() { *s = sums{byHome: map[string]int64{}} }

// counters are sums that are never saved in a checkpoint.
type counters struct{ *sums }

func (c counters) Add(p *count.Publication) { c.add(p) }
func (counters) Layout() string             { return "" }
func (counters) Save(*gob.Encoder) error    { return errors.ErrUnsupported }
func (counters) Restore(*gob.Decoder) error { return errors.ErrUnsupported }

func (s *sums) Add(e *count.Entry) { s.add(&count.Publication{Entry: *e}) }

func (s *sums) add(e *count.Publication) {
	if e.Kind == usage.KindContext {
		for part := range e.Context.All {
			if e.Retracts {
				part.Amount = -part.Amount
			}
			s.byContext += pricing.NanoUSD(part.Amount)
		}
		return
	}
	s.entries = append(s.entries, *e)
	if e.Kind != usage.KindRequest {
		return
	}
	if e.Retracts {
		s.retracted = s.retracted.Add(e.Request.Tokens)
		s.tokens = s.tokens.Beyond(e.Request.Tokens)
		s.price -= e.Price.Cost.Total()
		s.byHome[e.Home] -= e.Request.Tokens.Total()
		s.requests -= e.Requests()
		return
	}
	s.tokens = s.tokens.Add(e.Request.Tokens)
	s.price += e.Price.Cost.Total()
	s.byHome[e.Home] += e.Request.Tokens.Total()
	s.requests += e.Requests()
	if e.Final {
		s.finals++
	}
}

// facts describes each entry but the rate limits, which are thinned out.
func (s *sums) facts() (lines []string) {
	for _, e := range s.entries {
		var what any
		switch e.Kind {
		case usage.KindRequest:
			what = e.Request
		case usage.KindTurn:
			what = e.Turn
		case usage.KindToolCall:
			what = e.ToolCall
		case usage.KindCompaction:
			what = e.Compaction
		default:
			continue
		}
		lines = append(lines, fmt.Sprintf("%+v %T%+v", *e.Session, what, what))
	}
	slices.Sort(lines)
	return lines
}

func (s *sums) want(t *testing.T, tokens corpus.Counts, requests int64) {
	t.Helper()
	if got := corpus.CountsOf(s.tokens); got != tokens || s.requests != requests {
		t.Fatalf("counted %d requests of %+v, want %d of %+v", s.requests, got, requests, tokens)
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendTo(t *testing.T, path string, data []byte) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(t, err)
	_, err = file.Write(data)
	check(t, err)
	check(t, file.Close())
}

func unpack(t *testing.T, packed []byte) []byte {
	t.Helper()
	decoder, err := zstd.NewReader(nil)
	check(t, err)
	defer decoder.Close()
	data, err := decoder.DecodeAll(packed, nil)
	check(t, err)
	return data
}
