package metrics

import (
	"encoding/gob"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

// Layout implements ledger.Totals.
func (t *Totals) Layout() string {
	return fmt.Sprint(ledger.RulesRevision, t.config.Metrics.GenAI, xxhash.Sum64String(fmt.Sprint(exporter.Metrics())))
}

// Save implements ledger.Totals. It keeps the exported fields of the series, which is why they are exported.
func (t *Totals) Save(to *gob.Encoder) error { return to.Encode(t.homes) }

// Restore implements ledger.Totals.
func (t *Totals) Restore(from *gob.Decoder) error {
	var homes series[query.Origin, home]
	err := from.Decode(&homes)
	if err == nil {
		t.homes = homes
	}
	return err
}
