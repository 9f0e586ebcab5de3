package ledger_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/query/record"
	"github.com/codex-exporter/codex-exporter/internal/source/spool"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// row is what a warehouse keeps of a record.
type row struct {
	Version, Tokens int64
	Cost            pricing.NanoUSD
	Session, Labels string
	Tags            usage.Tags
}

// warehouse has the highest version of each id.
type warehouse map[string]row

// take fails the test if one version of a request comes in two sizes.
func (w warehouse) take(t *testing.T, r *group.Record) {
	t.Helper()
	next := row{r.Version, r.Request.Tokens.Total(), r.Price.Cost.Total(), r.Session.ID, fmt.Sprint(r.Labels), r.Request.Tags}
	held := w[r.ID()]
	if next.Version == held.Version && next.Tokens != held.Tokens {
		t.Errorf("%s is both %+v and %+v", r.ID(), held, next)
	}
	if next.Version > held.Version {
		w[r.ID()] = next
	}
}

func (w warehouse) sum() (total row) {
	for _, r := range w {
		total.Tokens += r.Tokens
		total.Cost += r.Cost
	}
	return total
}

var errCut = errors.New("cut off")

// send gives a warehouse the unsent records, at most some of them, and returns their number. It comes after serve.
func (m *machine) send(w warehouse, most int) (sent int) {
	m.t.Helper()
	l := m.open(ledger.Serve)
	defer func() { check(m.t, l.Close()) }()
	var last *ledger.Cursor
	end, err := l.Records.Unsent(func(r *group.Record, after ledger.Cursor) error {
		if sent == most {
			return errCut
		}
		w.take(m.t, r)
		sent++
		last = &after
		return nil
	})
	if !errors.Is(err, errCut) {
		check(m.t, err)
		last = end
	}
	if last != nil {
		check(m.t, l.Records.MarkSent(*last))
	}
	return sent
}

const all = -1

func (m *machine) export() warehouse {
	m.t.Helper()
	l := m.open(ledger.Report)
	defer func() { check(m.t, l.Close()) }()
	w := warehouse{}
	check(m.t, follow.New(l, m.logger()).CatchUp(m.t.Context(), func() error {
		if err := l.Records.UpdateVersions(time.Time{}, time.Time{}, record.Digest); err != nil {
			return err
		}
		return l.Records.Each(time.Time{}, time.Time{}, func(r *group.Record) error {
			if _, twice := w[r.ID()]; twice {
				m.t.Errorf("%s is exported twice", r.ID())
			}
			w.take(m.t, r)
			return nil
		})
	}))
	return w
}

func (m *machine) forgetSession(id string, undo bool) {
	l := m.open(ledger.Edit)
	check(m.t, errors.Join(l.Sessions.Forget([]count.SessionID{{Agent: "codex", ID: id}}, undo), l.Close()))
}

func TestRecordsOfEveryRecordingSumToItsReportAndAgreeBetweenMachines(t *testing.T) {
	for _, c := range corpus.Cases(t, "agents") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			m := newAgentsMachine(t, filepath.Join(c.Dir(t), "home"))
			before, sent := m.export(), warehouse{}
			m.serve()
			m.send(sent, all)
			same(t, "tokens", inLogs(t, c).Input+inLogs(t, c).Output, before.sum().Tokens)
			same(t, "records as sent", before, sent)
			same(t, "records on another machine", before, newAgentsMachine(t, filepath.Join(c.Dir(t), "home")).export())
		})
	}
}

func TestAVersionRisesWithEachChangeAndOnlyThen(t *testing.T) {
	home, thread := t.TempDir(), synth.NewThread(1, someTime)
	check(t, thread.AppendTurn(home, 3))
	m, sent := newMachine(t, home), warehouse{}
	last := m.export()
	step := func(what string, resent int, tokens int64, change func()) {
		t.Helper()
		change()
		m.serve()
		same(t, "records sent after "+what, resent, m.send(sent, all))
		same(t, "tokens after "+what, tokens, sent.sum().Tokens)
		same(t, "the export after "+what, sent, m.export())
	}
	whole := thread.Truth.Tokens.Total()
	step("the first scan", 3, whole, func() {})
	same(t, "the first versions", last, sent)
	step("nothing", 0, whole, func() {})
	for undo, tokens := range []int64{0, whole, 0, whole} {
		step("a forget or its undoing", 3, tokens, func() {
			m.forgetSession(thread.ID, undo%2 == 1)
			last = m.export()
		})
		for id, early := range last {
			if late := sent[id]; early.Tokens != late.Tokens || early.Version > late.Version {
				t.Errorf("%s was exported as %+v before serve had published it as %+v", id, early, late)
			}
		}
	}

	listed := sent.sum().Cost
	step("prices of other models", 0, whole, func() { m.prices = overlay(t, strings.Replace(dollarAToken, "gpt-5.5", "acme", 1)) })
	step("a discount", 3, whole, func() { m.prices = overlay(t, "adjustments: [{multiplier: 0}]") })
	same(t, "the cost at a discount", 0, sent.sum().Cost)
	step("a change beside the discount", 0, whole, func() {
		m.prices = overlay(t, "adjustments: [{multiplier: 0}]\n"+strings.Replace(dollarAToken, "gpt-5.5", "acme", 1))
	})
	step("the discount's end", 3, whole, func() { m.prices = pricing.Default() })
	same(t, "the cost at list prices", listed, sent.sum().Cost)

	check(t, thread.AppendTurn(home, 2))
	step("another turn", 2, thread.Truth.Tokens.Total(), func() {})
}

func TestARequestThatGrowsGetsAHigherVersionWithOrWithoutServe(t *testing.T) {
	for _, serves := range []bool{false, true} {
		m, w := newAgentsMachine(t, t.TempDir()), warehouse{}
		for _, output := range []int64{1, 40, 90} {
			appendTo(t, filepath.Join(m.env.Home, ".claude/projects/p/s.jsonl"), fmt.Appendf(nil,
				`{"type":"assistant","sessionId":"s","uuid":"u%d","timestamp":"2026-10-05T09:00:00Z","requestId":"r",`+
					`"message":{"id":"m","model":"claude-sonnet-4-5","usage":{"input_tokens":100,"output_tokens":%[1]d}}}`+"\n", output))
			if serves {
				m.serve()
			}
			for id, r := range m.export() {
				if r.Version <= w[id].Version {
					t.Errorf("serves: %t; %+v follows %+v", serves, r, w[id])
				}
				w[id] = r
			}
			same(t, "tokens", 100+output, w.sum().Tokens)
		}
	}
}

func TestATagThatComesLateGivesAHigherVersionWithOrWithoutServe(t *testing.T) {
	for _, serves := range []bool{false, true} {
		home, thread := t.TempDir(), synth.NewThread(1, someTime)
		check(t, thread.AppendTurn(home, 2))
		m, exported, sent := newMachine(t, home), warehouse{}, warehouse{}
		session := &usage.Session{Agent: "codex", ID: thread.ID, Streamed: true}
		for i, tags := range []usage.Tags{"", "job=7", "job=7\npr=12"} {
			if tags != "" {
				w := spool.NewWriter(m.config.StateDir, time.Now)
				run := usage.Run{Length: time.Hour, Tags: tags}
				check(t, w.Write(&usage.Event{Kind: usage.KindRun, Key: uint64(i), Time: someTime, Session: session, Run: run}))
				check(t, w.Close())
			}
			for id, r := range m.export() {
				if r.Tags != tags || r.Version <= max(exported[id].Version, sent[id].Version) {
					t.Errorf("serves: %t; with %q, %+v follows %+v and %+v", serves, tags, r, exported[id], sent[id])
				}
				exported[id] = r
			}
			same(t, "tokens", thread.Truth.Tokens.Total(), exported.sum().Tokens)
			if serves {
				m.serve()
				same(t, "records sent", 2, m.send(sent, all))
				same(t, "the warehouse", m.export(), sent)
			}
		}
	}
}

func TestACorrectionOutranksAForgetThatWasUndoneUnpublished(t *testing.T) {
	l := newLife(t, 0)
	l.newFile("sA", 0, 5)
	l.verify(true)
	l.forget("sA")
	l.forget("sA")
	l.sent = l.export()
	l.revision = 2
	l.serve()
	l.send(l.sent, all)
	// Of the five lines, the last is no request, and the third has a token too many.
	same(t, "tokens", 65000+65001+65003+65003, l.sent.sum().Tokens)
}

func TestARecordKeepsTheLabelsOfItsFirstPublication(t *testing.T) {
	home, thread := t.TempDir(), synth.NewThread(1, someTime)
	m, long := newMachine(t, home), strings.Repeat("x", 128)
	for _, labels := range []map[string]string{nil, {"team": "web", "user": long}, {"team": "data"}} {
		m.config.Labels.Constant = labels
		check(t, thread.AppendTurn(home, 1))
		m.serve()
	}
	m.config.Labels.Constant = map[string]string{"team": "infra", "site": "b"}
	for _, undo := range []bool{false, true} {
		m.forgetSession(thread.ID, undo)
		m.serve()
	}
	backing := m.open(ledger.Report)
	check(t, errors.Join(backing.Backups.Make(), backing.Close(), os.Truncate(m.ledgerPath(), 0)))
	m.serve()

	var labels []string
	for r := range maps.Values(m.export()) {
		labels = append(labels, r.Labels)
	}
	slices.Sort(labels)
	same(t, "labels", []string{"map[site:b team:data]", "map[site:b team:infra]", "map[site:b team:web user:" + long + "]"}, labels)
}

func TestABacklogGoesOnWhereItWasCutOff(t *testing.T) {
	home := t.TempDir()
	var threads []*synth.Thread
	for seed := range uint64(4) {
		threads = append(threads, synth.NewThread(seed, someTime))
		check(t, threads[seed].AppendTurn(home, 5))
	}
	m, w := newMachine(t, home), warehouse{}
	m.serve()
	for range 3 {
		same(t, "records of a short life", 3, m.send(w, 3))
	}
	same(t, "records that differ", 9, len(w))
	var tokens int64
	for _, thread := range threads {
		check(t, thread.AppendTurn(home, 1))
		tokens += thread.Truth.Tokens.Total()
	}
	m.serve()
	for lives := 0; m.send(w, 3) > 0; lives++ {
		if lives > 8 {
			t.Fatal("24 records take more than 8 lives of 3")
		}
	}
	same(t, "tokens", tokens, w.sum().Tokens)
}

func TestAHomeOutOfViewSendsNothingUntilItIsBack(t *testing.T) {
	work, atWork := homeWith(t, "work", 1)
	private, inPrivate := homeWith(t, "private", 2)
	m, w := newMachine(t, work, private), warehouse{}
	m.serve()
	m.use(work).serve()
	m.send(w, all)
	same(t, "tokens sent", atWork, w.sum().Tokens)
	same(t, "tokens exported", atWork, m.export().sum().Tokens)
	m.use(work, private).serve()
	m.send(w, all)
	same(t, "tokens with both homes", atWork+inPrivate, w.sum().Tokens)
}
