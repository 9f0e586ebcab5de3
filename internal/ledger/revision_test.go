package ledger_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// Stored sums outlive a release. If a new rule or field left the revision alone, users would go on seeing the old sums.
func TestOtherSumsHaveAnotherRevision(t *testing.T) {
	hashes := map[int]string{3: "86361d894976"}

	sample, err := os.ReadFile("testdata/format-2.db")
	check(t, err)
	m := newMachine(t, t.TempDir())
	m.knownAs = "/sample"
	m.config.Timezone.Location = time.UTC
	corpus.WriteFile(t, m.ledgerPath(), sample)
	models := map[string]bool{}
	for _, e := range m.report().entries {
		models[e.Request.Model] = true
	}
	delete(models, "")
	prices := "models:\n"
	for model := range models {
		prices += "  " + model + ": {input_cost_per_mtoken: 3, cached_input_cost_per_mtoken: 1, output_cost_per_mtoken: 7}\n"
	}
	m.prices = overlay(t, prices)

	l := m.open(ledger.Report)
	defer func() { check(t, l.Close()) }()
	var lines []string
	check(t, l.Facts.Sums(ledger.Selection{}, func(sum *count.Sum) {
		sum.Price.Cost.Credits = 0 // These come from the built-in table.
		line, err := json.Marshal([]any{sum.Time.UnixMilli(), sum.Last.UnixMilli(), sum.Entries, sum.Session.ID, sum.Request, sum.Price, sum.Miss})
		check(t, err)
		lines = append(lines, string(line))
	}))
	slices.Sort(lines)
	text := strings.Join(lines, "\n")
	if got := fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))); got != hashes[ledger.RulesRevision] {
		t.Errorf("the sums have changed; raise RulesRevision, and list it here with the hash %s\n%s", got, text)
	}
}
