// Package pricing gives the API list price of a model request, from a built-in
// table over which a user's file can be laid.
package pricing

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
	"github.com/codex-exporter/codex-exporter/internal/text/yamlfile"
)

// maxAliasChain is how many names may lie between a logged one and its rates.
const maxAliasChain = 8

// never is later than any request.
var never = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)

// Table is a list of prices. It never changes, and is safe for concurrent use.
type Table struct {
	date        time.Time
	digest      uint64
	multipliers map[string]int64 // by tier, in billionths
	exact       map[string]lazyModel
	byLowerCase map[string]lazyModel
	// hasSlashes says that some entry is named with its provider.
	hasSlashes  bool
	surcharges  surcharges
	rateCard    func() rateCard
	adjustments []Adjustment

	// These say what an overlay has set. customFrom has the first day of each of its entries.
	customFrom       map[*Model]time.Time
	customTiers      []string
	customSurcharges bool
}

// lazyModel returns the same entry at each call.
type lazyModel func() *Model

func newTable() *Table {
	return &Table{
		multipliers: map[string]int64{}, exact: map[string]lazyModel{}, byLowerCase: map[string]lazyModel{},
		surcharges: surcharges{regional: nanoPerDollar}, rateCard: sync.OnceValue(func() rateCard { return rateCard{} }),
		customFrom: map[*Model]time.Time{},
	}
}

// Load returns the built-in table with the file at path laid over it, model by
// model. An empty path gives the built-in table.
func Load(path string) (*Table, error) {
	if path == "" {
		return Default(), nil
	}
	text, err := wholefile.Read(path)
	if err != nil {
		return nil, err
	}
	return Layered(Layer{Name: path, Text: text})
}

// Date is the day on which the table was last brought up to date: the later of
// the built-in table's date and the overlay's.
func (t *Table) Date() time.Time { return t.date }

// Model returns the entry that a logged name matches.
func (t *Table) Model(name string) (Model, bool) {
	if m, _ := t.find(name); m != nil {
		return *m, true
	}
	return Model{}, false
}

// Models returns every entry, aliases included, in order of name.
func (t *Table) Models() []Model {
	models := make([]Model, 0, len(t.exact))
	for _, m := range t.exact {
		models = append(models, *m())
	}
	slices.SortFunc(models, func(a, b Model) int { return strings.Compare(a.Name, b.Name) })
	return models
}

// Multipliers returns the factors for the tiers that a model gives no rates for.
func (t *Table) Multipliers() map[string]float64 {
	factors := make(map[string]float64, len(t.multipliers))
	for tier, billionths := range t.multipliers {
		factors[tier] = float64(billionths) / nanoPerDollar
	}
	return factors
}

// overlay puts a file's entries in the table.
func (t *Table) overlay(root yamlfile.Node) error {
	f, err := readFile(root)
	if err != nil {
		return err
	}
	if f.date.After(t.date) {
		t.date = f.date
	}
	maps.Copy(t.multipliers, f.multipliers)
	t.customTiers = slices.AppendSeq(t.customTiers, maps.Keys(f.multipliers))
	t.adjustments = append(f.adjustments, t.adjustments...) // The first that matches holds.
	if f.surcharges != nil {
		t.customSurcharges = true
		if err := t.surcharges.read(*f.surcharges); err != nil {
			return err
		}
	}
	for _, e := range f.entries {
		t.replace(e.model)
	}
	for _, e := range f.entries {
		if err := t.checkAlias(e.model.Name, time.Time{}, never, maxAliasChain); err != nil {
			return e.node.Errorf("%s: %v", e.model.Name, err)
		}
	}
	return t.overlayCredits(f.credits)
}

func (t *Table) overlayCredits(models []yamlfile.Node) error {
	for _, n := range models {
		m, ok := t.byLowerCase[lowerCase(n.Key)]
		if !ok {
			return n.Errorf("%s has credit rates, but is not in the table; add it under models", n.Key)
		}
		if err := t.rateCard().add(m().Name, n); err != nil {
			return err
		}
	}
	return nil
}

// replace puts m in place of the entry of its name. That entry's history, up
// to m's first date, stays.
func (t *Table) replace(m *Model) {
	first := m.Periods[0].From
	t.customFrom[m] = first
	if get, ok := t.byLowerCase[lowerCase(m.Name)]; ok {
		old := get()
		if from := t.customFrom[old]; old.Place != "" && from.Before(first) {
			t.customFrom[m] = from
		}
		delete(t.exact, old.Name)
		if old.Name != m.Name {
			t.rename(old.Name, m.Name)
		}
		history := slices.DeleteFunc(old.Periods, func(p Period) bool { return !p.From.Before(first) })
		m.Periods = append(history, m.Periods...)
	}
	t.put(m.Name, func() *Model { return m })
}

// rename follows an entry whose name an overlay writes in another case.
func (t *Table) rename(old, name string) {
	card := t.rateCard()
	card[name] = card[old]
	if slices.Contains(t.surcharges.regionalExcept, old) {
		t.surcharges.regionalExcept = append(t.surcharges.regionalExcept, name)
	}
}

func (t *Table) put(name string, m lazyModel) {
	t.exact[name], t.byLowerCase[lowerCase(name)] = m, m
	t.hasSlashes = t.hasSlashes || strings.Contains(name, "/")
}

// checkAlias follows a name from one time until another, and fails unless it
// always ends at a model of the table.
func (t *Table) checkAlias(name string, from, until time.Time, steps int) error {
	m, _ := t.find(name)
	if m == nil {
		return fmt.Errorf("priced_as is %s, which is not in the table", name)
	}
	if steps < 0 {
		return fmt.Errorf("priced_as leads in a circle, or through more than %d names", maxAliasChain)
	}
	for i, p := range m.Periods {
		start, end := from, until
		if p.From.After(start) {
			start = p.From
		}
		if i+1 < len(m.Periods) && m.Periods[i+1].From.Before(end) {
			end = m.Periods[i+1].From
		}
		if p.PricedAs != "" && start.Before(end) {
			if err := t.checkAlias(p.PricedAs, start, end, steps-1); err != nil {
				return err
			}
		}
	}
	return nil
}
