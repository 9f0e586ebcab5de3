package ledger_test

import (
	"bytes"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

var damages = flag.Int("damages", 12, "how many seeded damages of each kind the test of damage tries")

// A damage changes a copy of a ledger's file.
var kindsOfDamage = map[string]func(file []byte, random *rand.Rand) []byte{
	"a flipped bit": func(file []byte, random *rand.Rand) []byte {
		file[random.IntN(len(file))] ^= 1 << random.IntN(8)
		return file
	},
	"a zeroed page": func(file []byte, random *rand.Rand) []byte {
		at := random.IntN(len(file)/4096) * 4096
		clear(file[at : at+4096])
		return file
	},
	"a truncation": func(file []byte, random *rand.Rand) []byte { return file[:random.IntN(len(file))] },
}

// The logs are gone, so the ledger is the only record.
func TestDamageNeverRaisesTotalsAndNoLossIsSilent(t *testing.T) {
	home := t.TempDir()
	m := newMachine(t, home)
	var backedUp synth.Truth
	for seed := range uint64(100) {
		if seed == 90 {
			m.serve()
			l := m.open(ledger.Report)
			check(t, errors.Join(l.Backups.Make(), l.Close()))
			backedUp.Tokens = m.report().tokens
		}
		thread := synth.NewThread(seed, someTime.Add(time.Duration(seed)*time.Hour))
		check(t, thread.AppendTurn(home, 12))
	}
	whole := m.serve().tokens.Total()
	check(t, os.RemoveAll(filepath.Join(home, "sessions")))
	file, err := os.ReadFile(m.ledgerPath())
	check(t, err)

	for kind, damage := range kindsOfDamage {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(13, uint64(len(kind))))
			var survived float64
			for i := range *damages {
				damaged := damage(bytes.Clone(file), random)
				if got := m.withDamage(t, damaged, whole); got < backedUp.Tokens.Total() {
					t.Errorf("damage %d: %d tokens are left, but the backup has %d", i, got, backedUp.Tokens.Total())
				}
				survived += float64(m.withDamage(t, damaged, whole, "backups")) / float64(whole) / float64(*damages)
			}
			t.Logf("of %d times %s, %.2f%% survives on average without a backup", *damages, kind, 100*survived)
			// What a truncation cuts off is in no other place of the file.
			if survived < 0.95 && kind != "a truncation" {
				t.Errorf("only %.1f%% survives", 100*survived)
			}
		})
	}
}

// withDamage runs a report and then serve on a copy of the state that lacks some files, and returns the tokens that are left.
func (m *machine) withDamage(t *testing.T, damaged []byte, whole int64, lacking ...string) int64 {
	t.Helper()
	dir, err := os.MkdirTemp(filepath.Dir(m.config.StateDir), "damaged")
	check(t, errors.Join(err, os.CopyFS(dir, os.DirFS(m.config.StateDir))))
	defer os.RemoveAll(dir)
	d := &machine{t: t, config: m.config, prices: m.prices}
	d.config.StateDir = dir
	corpus.WriteFile(t, d.ledgerPath(), damaged)
	for _, name := range lacking {
		check(t, os.RemoveAll(filepath.Join(dir, name)))
	}
	if _, err := store.FormatOf(d.ledgerPath()); errors.Is(err, ledger.ErrNewer) {
		// No release can tell this from a later one's ledger. It is refused, and the user moves it aside.
		check(t, os.Rename(d.ledgerPath(), d.ledgerPath()+".corrupt-by-hand"))
	}

	reported := d.report().tokens.Total()
	if reported > whole || reported < whole && !strings.Contains(d.log.String(), "damaged") {
		t.Errorf("reported %d of %d tokens\n%s", reported, whole, &d.log)
	}
	served := d.serve()
	left := d.report().tokens.Total()
	l := d.open(ledger.ReadOnly)
	defer l.Close()
	check(t, l.Check())
	if left > whole || served.tokens.Total() != left || served.tokens.Add(served.retracted).Total() > whole || left < whole && len(l.Repairs.Losses()) == 0 {
		t.Errorf("of %d tokens, %d are left and %d in the counters, with the losses %v\n%s", whole, left, served.tokens.Total(), l.Repairs.Losses(), &d.log)
	}
	return left
}
