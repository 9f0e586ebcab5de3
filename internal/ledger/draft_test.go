package ledger_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// The logs are so many that SQLite has begun to write the file before the first commit.
func TestAFirstScanCanBeAskedAndKilledBeforeItsCommit(t *testing.T) {
	home := t.TempDir()
	truth, err := synth.WriteTiny(home, 3000, synth.Options{Seed: 1, End: someTime})
	check(t, err)
	m := newMachine(t, home)
	scanning := m.open(ledger.Serve)
	check(t, follow.New(scanning, m.logger()).Sweep(t.Context()))
	m.report().want(t, corpus.CountsOf(truth.Tokens), truth.Requests)

	killed := newMachine(t, home)
	check(t, os.CopyFS(killed.config.StateDir, os.DirFS(m.config.StateDir)))
	killed.serve().want(t, corpus.CountsOf(truth.Tokens), truth.Requests)

	check(t, errors.Join(scanning.Index(), scanning.Close(), os.RemoveAll(filepath.Join(home, "sessions"))))
	m.report().want(t, corpus.CountsOf(truth.Tokens), truth.Requests)
	if log := m.log.String() + killed.log.String(); strings.Contains(log, "level=WARN") || strings.Contains(log, "level=ERROR") {
		t.Error(log)
	}
}
