package ledger_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/usage"
)

func (m *machine) mirrorPath() string { return filepath.Join(m.config.StateDir, ledger.MirrorName) }

func (m *machine) mirror() []byte {
	m.t.Helper()
	data, err := os.ReadFile(m.mirrorPath())
	check(m.t, err)
	return data
}

// keepOnlyTheMirror empties the ledger, and deletes its backups and every file below a folder of logs.
func (m *machine) keepOnlyTheMirror(logs string) {
	m.t.Helper()
	check(m.t, errors.Join(os.Truncate(m.ledgerPath(), 0), os.RemoveAll(filepath.Join(m.config.StateDir, "backups"))))
	check(m.t, filepath.WalkDir(logs, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return os.Remove(path)
	}))
}

// requestLines describes each request, with or without what the mirror leaves out.
func (s *sums) requestLines(whole bool) (lines []string) {
	for _, e := range s.entries {
		if !whole {
			e.TurnID = ""
			e.Request.ContextUsed = 0
		}
		if e.Kind == usage.KindRequest {
			lines = append(lines, fmt.Sprintf("%x %v %s %s %+v %+v %+v %+v", e.Key, e.Time, e.Home, e.TurnID, *e.Session, e.Request, e.Price, e.Miss))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestTheMirrorAloneHasEveryRequestAndTheLogsMakeItWholeAgain(t *testing.T) {
	for _, c := range corpus.Cases(t, "rollouts", "field", "homes", "agents") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			dir := c.Dir(t)
			m := newMachine(t, dir)
			if _, err := os.Stat(filepath.Join(dir, "home")); err == nil {
				m = newAgentsMachine(t, filepath.Join(dir, "home"))
			}
			before := m.report()
			m.keepOnlyTheMirror(dir)
			same(t, "requests that are reported", before.requestLines(false), m.report().requestLines(false))
			same(t, "requests that are served", before.requestLines(false), m.serve().requestLines(false))

			c.WriteTo(t, dir)
			after := m.report()
			same(t, "requests with the logs", before.requestLines(true), after.requestLines(true))
			same(t, "facts with the logs", before.facts(), after.facts())
			same(t, "what was retracted", usage.Tokens{}, m.serve().retracted)
		})
	}
}

func TestADamagedMirrorCostsNothingAndIsWrittenAnew(t *testing.T) {
	kinds := map[string]func([]byte) []byte{
		"cut":     func(file []byte) []byte { return file[:len(file)/2] },
		"emptied": func([]byte) []byte { return []byte{} },
		"doubled": func(file []byte) []byte { return slices.Concat(file, file) },
		"deleted": func([]byte) []byte { return nil },
	}
	for kind, damage := range kinds {
		t.Run(kind, func(t *testing.T) {
			home := t.TempDir()
			truth, err := synth.WriteTiny(home, 20, synth.Options{Seed: 1, End: someTime})
			check(t, err)
			m := newMachine(t, home)
			m.serve()
			damaged := damage(m.mirror())
			check(t, os.Remove(m.mirrorPath()))
			if damaged != nil {
				corpus.WriteFile(t, m.mirrorPath(), damaged)
			}
			m.serve().want(t, corpus.CountsOf(truth.Tokens), truth.Requests)
			same(t, "complaints of damage", 0, bytes.Count(m.log.Bytes(), []byte("corrupt")))
			m.keepOnlyTheMirror(home)
			m.serve().want(t, corpus.CountsOf(truth.Tokens), truth.Requests)
		})
	}
}

func TestDamageToBothFilesNeverRaisesTotals(t *testing.T) {
	home := t.TempDir()
	m := newMachine(t, home)
	for seed := range uint64(30) {
		check(t, synth.NewThread(seed, someTime).AppendTurn(home, 12))
	}
	whole := m.serve().tokens.Total()
	check(t, os.RemoveAll(filepath.Join(home, "sessions")))
	file, err := os.ReadFile(m.ledgerPath())
	check(t, err)
	mirror := m.mirror()
	random := rand.New(rand.NewPCG(13, 2))
	for _, damage := range kindsOfDamage {
		for range 4 {
			corpus.WriteFile(t, m.mirrorPath(), damage(bytes.Clone(mirror), random))
			m.withDamage(t, file[:random.IntN(len(file))], whole)
		}
	}
}

// Each append adds a piece of some 200 bytes, so 1,500 of them would make 300 kB.
func TestTheMirrorOfLiveUseIsPacked(t *testing.T) {
	home := t.TempDir()
	m := newMachine(t, home)
	var threads []*synth.Thread
	for seed := range uint64(100) {
		threads = append(threads, synth.NewThread(seed, someTime))
	}
	for range 15 {
		for _, thread := range threads {
			check(t, thread.AppendTurn(home, 1))
		}
		m.report()
	}
	if size := len(m.mirror()); size > 200_000 {
		t.Errorf("the mirror has %d bytes", size)
	}
	var truth synth.Truth
	for _, thread := range threads {
		truth = truth.Add(thread.Truth)
	}
	m.keepOnlyTheMirror(home)
	m.report().want(t, corpus.CountsOf(truth.Tokens), truth.Requests)
}

func TestAMirrorThatCannotBeWrittenIsNamedAndStopsNothing(t *testing.T) {
	home := t.TempDir()
	thread := synth.NewThread(1, someTime)
	check(t, thread.AppendTurn(home, 3))
	m := newMachine(t, home)
	m.serve()
	check(t, errors.Join(os.Remove(m.mirrorPath()), os.MkdirAll(filepath.Join(m.mirrorPath(), "in the way"), 0o700)))
	check(t, thread.AppendTurn(home, 3))
	m.serve().want(t, corpus.CountsOf(thread.Truth.Tokens), 6)
	same(t, "warnings that name it", 1, bytes.Count(m.log.Bytes(), []byte("path="+m.mirrorPath())))
}

// Only the mirror shows that there has been a ledger here.
func TestALedgerThatIsGoneWithItsMarkerComesBackFromTheMirror(t *testing.T) {
	home := t.TempDir()
	thread := synth.NewThread(1, someTime)
	check(t, thread.AppendTurn(home, 3))
	m := newMachine(t, home)
	m.serve()
	m.keepOnlyTheMirror(home)
	check(t, errors.Join(os.Remove(m.ledgerPath()), os.Remove(filepath.Join(m.config.StateDir, "ledger.seen"))))
	m.serve().want(t, corpus.CountsOf(thread.Truth.Tokens), 3)
	l := m.open(ledger.ReadOnly)
	defer l.Close()
	same(t, "losses", 1, len(l.Losses()))
}
