package ledger_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func (m *machine) ledgerPath() string { return filepath.Join(m.config.StateDir, ledger.FileName) }

func (m *machine) sql(statement string, args ...any) {
	m.t.Helper()
	db, err := sql.Open("sqlite", m.ledgerPath())
	check(m.t, err)
	_, err = db.Exec(statement, args...)
	check(m.t, errors.Join(err, db.Close()))
}

func TestANewerLedgerIsRefusedUntouched(t *testing.T) {
	m := newMachine(t, corpus.Get(t, "field", "two-writers").Dir(t))
	m.serve()
	m.sql("PRAGMA user_version = 99")
	before, err := os.ReadFile(m.ledgerPath())
	check(t, err)
	for _, mode := range []ledger.Mode{ledger.Serve, ledger.Report, ledger.ReadOnly} {
		_, err := ledger.Open(t.Context(), m.config.StateDir, mode, m.view(), m.logger())
		if !errors.Is(err, ledger.ErrNewer) || !strings.Contains(err.Error(), "format 99") {
			t.Errorf("mode %d: %v", mode, err)
		}
	}
	after, err := os.ReadFile(m.ledgerPath())
	check(t, err)
	same(t, "the file", before, after)
}

func TestACorruptLedgerIsMovedAsideAndRebuilt(t *testing.T) {
	c := corpus.Get(t, "rollouts", "0.177.3-subagent")
	truth := c.Truth(t).Totals
	for name, damage := range map[string]func(*machine){
		"not a database": func(m *machine) { corpus.WriteFile(t, m.ledgerPath(), bytes.Repeat([]byte("junk"), 5000)) },
		"cut short":      func(m *machine) { check(t, os.Truncate(m.ledgerPath(), 6000)) },
		"changed facts":  func(m *machine) { m.sql("UPDATE pieces SET data = substr(data, 2) WHERE id = 1") },
		"changed group":  func(m *machine) { m.sql("UPDATE books SET data = substr(data, 2)") },
		"misfiled group": func(m *machine) { m.sql("UPDATE books SET key = 7") },
		"lost group":     func(m *machine) { m.sql("DELETE FROM books WHERE id = (SELECT min(id) FROM books)") },
		"lost facts":     func(m *machine) { m.sql("DELETE FROM pieces WHERE id = 1") },
		"lost home":      func(m *machine) { m.sql("DELETE FROM notes WHERE id != 0") },
		"lost table":     func(m *machine) { m.sql("DROP TABLE logs") },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, c.Dir(t))
			m.serve()
			damage(m)
			m.report().want(t, truth.Counts, *truth.Requests)
			if aside, _ := filepath.Glob(m.ledgerPath() + ".corrupt-*"); len(aside) > 0 {
				t.Errorf("a report moved the ledger aside: %v", aside)
			}
			m.serve().want(t, truth.Counts, *truth.Requests)
			aside, _ := filepath.Glob(m.ledgerPath() + ".corrupt-*[0-9]")
			if len(aside) != 1 || !strings.Contains(m.log.String(), "Moved the corrupt ledger aside") {
				t.Errorf("moved aside: %v\nlog: %s", aside, &m.log)
			}
		})
	}
}

func TestOverwrittenPagesNeverGiveWrongTotals(t *testing.T) {
	c := corpus.Get(t, "rollouts", "0.177.3-subagent-twins")
	truth, random := c.Truth(t).Totals, rand.New(rand.NewPCG(5, 5))
	m := newMachine(t, c.Dir(t))
	m.serve()
	whole, err := os.ReadFile(m.ledgerPath())
	check(t, err)
	for page := range len(whole) / 4096 {
		for _, fill := range []func() byte{func() byte { return 0 }, func() byte { return byte(random.Uint32()) }} {
			damaged := bytes.Clone(whole)
			for i := range 4096 {
				damaged[page*4096+i] = fill()
			}
			corpus.WriteFile(t, m.ledgerPath(), damaged)
			m.report().want(t, truth.Counts, *truth.Requests)
		}
	}
}

func TestOneServeAtATimeAndItWaitsForAReport(t *testing.T) {
	m := newMachine(t)
	serving := m.open(ledger.Serve)
	_, err := ledger.Open(t.Context(), m.config.StateDir, ledger.Serve, m.view(), m.logger())
	if !errors.Is(err, ledger.ErrServing) || !strings.Contains(err.Error(), fmt.Sprint("pid ", os.Getpid())) {
		t.Errorf("a second serve: %v", err)
	}
	if _, running := ledger.Server(m.config.StateDir); !running {
		t.Error("the first serve is not seen")
	}
	check(t, serving.Close())

	reporting := m.open(ledger.Report)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := ledger.Open(stopped, m.config.StateDir, ledger.Serve, m.view(), m.logger()); !errors.Is(err, context.Canceled) {
		t.Errorf("serve did not wait for the report: %v", err)
	}
	check(t, reporting.Close())
	check(t, m.open(ledger.Serve).Close())
}

var writeFormat = flag.Bool("write-format", false, "write the sample ledger of the current format to testdata")

// releasedCases are the logs from which each sample ledger was written.
var releasedCases = []string{"0.177.3-tools", "0.92.0-fork", "0.120.0-subagent", "0.177.3-compact-auto-local", "0.39.0-identical-resume"}

func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	home := filepath.Join(t.TempDir(), "sample")
	var (
		want     usage.Tokens
		requests int64
	)
	for _, name := range releasedCases {
		c := corpus.Get(t, "rollouts", name)
		c.WriteTo(t, home)
		truth := c.Truth(t).Totals
		want = want.Add(usage.Tokens{Input: truth.Input, CachedInput: truth.Cached, CacheWrite: truth.CacheWrite, Output: truth.Output, Reasoning: truth.Reasoning})
		requests += *truth.Requests
	}
	// Every token was booked at a nano-dollar.
	flat := "models:\n"
	fresh := newMachine(t, home)
	fresh.knownAs = "/sample"
	seen := map[string]bool{}
	for _, e := range fresh.report().entries {
		if model := e.Request.Model; e.Kind == usage.KindRequest && !seen[model] {
			seen[model], flat = true, flat+"  "+model+": {input_cost_per_mtoken: 0.001, output_cost_per_mtoken: 0.001}\n"
		}
	}
	fresh.prices = overlay(t, flat)
	current := fresh.serve()
	if *writeFormat {
		fresh.sql("VACUUM INTO ?", "testdata/format-new.db")
	}

	t.Run("format-2.mirror", func(t *testing.T) {
		mirror, err := os.ReadFile("testdata/format-2.mirror")
		check(t, err)
		m := newMachine(t, t.TempDir())
		m.knownAs = "/sample"
		path := filepath.Join(m.config.StateDir, "ledger.mirror")
		corpus.WriteFile(t, path, mirror)
		m.serve().want(t, corpus.CountsOf(want), requests)

		// The logs make the mirror's short requests whole again.
		m.use(home)
		same(t, "facts with the logs", current.facts(), m.report().facts())
		same(t, "what was retracted", usage.Tokens{}, m.serve().retracted)

		l := m.open(ledger.Report)
		same(t, "whether a backup is due", true, l.Backups.Due())
		check(t, errors.Join(l.Backups.Make(), l.Close()))
		if _, err := os.Stat(path); err == nil {
			t.Error("a sound ledger with a backup keeps its mirror")
		}
	})

	samples, _ := filepath.Glob("testdata/format-*.db")
	if len(samples) == 0 {
		t.Fatal("no sample ledgers")
	}
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			data, err := os.ReadFile(sample)
			check(t, err)
			empty := filepath.Join(t.TempDir(), "moved")
			m := newMachine(t, empty)
			corpus.WriteFile(t, m.ledgerPath(), data)
			m.knownAs = "/sample"

			alone := m.serve()
			alone.want(t, corpus.CountsOf(want), requests)
			same(t, "facts", current.inFormat1().facts(), alone.inFormat1().facts())
			same(t, "reported facts", current.inFormat1().facts(), m.report().inFormat1().facts())
			same(t, "booked cost", pricing.NanoUSD(want.Total()), alone.price)
			same(t, "homes", map[string]int64{"sample": want.Total()}, alone.byHome)

			// Its cursors and keys still hold, whether the logs go on or are read again.
			for _, prefix := range []string{"", " "} {
				for _, name := range releasedCases {
					c := corpus.Get(t, "rollouts", name)
					for _, path := range c.Paths() {
						corpus.WriteFile(t, filepath.Join(empty, path), append([]byte(prefix), c.Files[path]...))
					}
				}
				same(t, "counters with the logs", alone.facts(), m.serve().facts())
				same(t, "facts with the logs, new labels too", current.facts(), m.report().facts())
			}
			if strings.Contains(m.log.String(), "corrupt") {
				t.Error(m.log.String())
			}
		})
	}
}

// inFormat1 keeps only the labels that format 1 had.
func (s *sums) inFormat1() *sums {
	old := &sums{}
	for _, e := range s.entries {
		at, r := e.Session, e.Request
		e.Session = &usage.Session{
			Agent: at.Agent, ID: at.ID, Root: at.Root, Parent: at.Parent, Role: at.Role, Project: at.Project, Originator: at.Originator, Version: at.Version,
		}
		e.Request = usage.Request{
			Model: r.Model, Fallback: r.Fallback, Tier: r.Tier, Effort: r.Effort, Tokens: r.Tokens, ContextWindow: r.ContextWindow, Aggregate: r.Aggregate,
		}
		old.entries = append(old.entries, e)
	}
	return old
}
