package ledger_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

// copied is a session whose log is on several machines, each of which may lag.
type copied struct {
	*synth.Thread
	turns [][]byte
	// tokens has the running total after each turn, and held the number of turns on each machine.
	tokens []int64
	held   [3]int
}

// office is three machines that pass backups around.
type office struct {
	*testing.T
	random   *rand.Rand
	machines [3]*machine
	homes    [3]string
	sessions []*copied
	backups  []string
}

// work brings a machine's copy of a session up to date, and adds a turn.
func (o *office) work(i int, s *copied) {
	s.turns = append(s.turns, s.Turn(1+o.random.IntN(3)))
	s.tokens = append(s.tokens, s.Truth.Tokens.Total())
	for _, turn := range s.turns[s.held[i]:] {
		appendTo(o.T, filepath.Join(o.homes[i], s.Path), turn)
	}
	s.held[i] = len(s.turns)
}

func (o *office) backUp(i int) string {
	o.machines[i].report()
	path := filepath.Join(o.TempDir(), "backup.db")
	l := o.machines[i].open(ledger.Report)
	check(o, errors.Join(l.Backups.CopyTo(path, ledger.Elsewhere), l.Close()))
	o.backups = append(o.backups, path)
	return path
}

func (o *office) merge(i int, path string) {
	l := o.machines[i].open(ledger.Edit)
	_, err := l.Merges.Merge(path, ledger.MergeOptions{})
	if bad, ok := errors.AsType[*ledger.FileError](err); ok && bad.IsOwn() {
		err = nil
	}
	check(o, errors.Join(err, l.Close()))
}

// inLogs returns the tokens in one machine's logs, and in those of all.
func (o *office) inLogs(i int) (own, total int64) {
	for _, s := range o.sessions {
		total += s.Truth.Tokens.Total()
		if s.held[i] > 0 {
			own += s.tokens[s.held[i]-1]
		}
	}
	return own, total
}

func (o *office) step(shareLogs bool) {
	i := o.random.IntN(3)
	switch o.random.IntN(6) {
	case 0, 1:
		n := i
		if shareLogs {
			n = o.random.IntN(len(o.sessions))
		}
		o.work(i, o.sessions[n])
	case 2:
		o.backUp(i)
	case 3:
		o.machines[i].serve()
	default:
		// Any backup so far: an old one, one that was merged before, or one that holds this machine's own usage.
		o.merge(i, o.backups[o.random.IntN(len(o.backups))])
	}
}

func TestThreeMachinesAgreeWhateverTheOrderOfTheirMerges(t *testing.T) {
	for seed := range uint64(*lives) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			o := &office{T: t, random: rand.New(rand.NewPCG(seed, 18))}
			for i := range 3 {
				o.homes[i] = t.TempDir()
				o.machines[i] = newMachine(t, o.homes[i])
				o.sessions = append(o.sessions, &copied{Thread: synth.NewThread(uint64(i), someTime)})
				o.work(i, o.sessions[i])
				o.backUp(i)
			}
			shareLogs := seed%4 > 0
			for range 40 {
				o.step(shareLogs)
			}
			// Two rounds of a ring: no machine takes a backup from the one after it.
			order := o.random.Perm(3)
			for n := range 5 {
				o.merge(order[(n+1)%3], o.backUp(order[n%3]))
			}
			var published int64
			for i, m := range o.machines {
				own, total := o.inLogs(i)
				served := m.serve().tokens.Total()
				published += served
				same(t, "tokens in the counters", own, served)
				same(t, "tokens in the records", own, m.export().sum().Tokens)
				check(t, os.RemoveAll(filepath.Join(o.homes[i], "sessions")))
				same(t, "tokens reported", total, m.report().tokens.Total())
			}
			if _, total := o.inLogs(0); !shareLogs {
				same(t, "tokens in all counters", total, published)
			}
		})
	}
}
