// Package litellm turns LiteLLM's model_prices_and_context_window.json into a price overlay.
package litellm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/codex-exporter/codex-exporter/internal/text/yamlfile"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// longestName is that of a label. YAML writes a longer key on two lines, which pricing.Layer.Imported does not allow.
const longestName = 128

// Overlay is the outcome of an import. It takes the place of the overlay that
// was in force, and so holds that one's entries too.
type Overlay struct {
	today       time.Time
	current     *pricing.Table
	models      map[string]pricing.Model // by name in lower case
	multipliers map[string]float64
	// sections are the other parts of the overlay in force, such as its adjustments.
	sections map[string]yamlfile.Node

	Added, Changed, Unchanged []string
	// Zero, NoPrice and Stepped are rows priced zero, rows with no token prices
	// for text, and rows of which only the first long-context step was taken.
	Zero, NoPrice, Stepped []string
	// Faults say why other rows were left out.
	Faults []string
}

// Import compares the list in data with the current table. A model that is new
// is priced since its launch; a price that differs begins a period on the UTC
// day of now. With patterns, only the names that match one are taken.
func Import(name string, data []byte, current *pricing.Table, now time.Time, patterns []string) (*Overlay, error) {
	list, err := decode(name, data)
	if err != nil {
		return nil, err
	}
	if err := keepMatching(list, patterns); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	o := carryOver(current.Unadjusted(), now.UTC().Truncate(24*time.Hour))
	rows := o.readRows(list)
	if len(rows)+len(o.Zero)+len(o.Faults) == 0 {
		return nil, fmt.Errorf("%s: no model has input_cost_per_token and output_cost_per_token; is this LiteLLM's model_prices_and_context_window.json?", name)
	}
	// Other names follow a model to its new price, so they are compared after it.
	for _, own := range []bool{true, false} {
		for _, name := range slices.Sorted(maps.Keys(rows)) {
			if m, _ := o.priced(name); strings.EqualFold(m.Name, name) == own {
				o.take(name, rows[name])
			}
		}
	}
	return o, nil
}

func decode(name string, data []byte) (map[string]json.RawMessage, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var list map[string]json.RawMessage
	err = json.Unmarshal(data, &list)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: not valid JSON: %w", name, 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: it must be a JSON object with an entry for each model", name)
	}
	delete(list, "sample_spec") // describes the fields
	return list, nil
}

func keepMatching(list map[string]json.RawMessage, patterns []string) error {
	wanted := map[string]bool{}
	for _, pattern := range patterns {
		found := false
		for name := range list {
			if ok, _ := path.Match(pattern, name); ok {
				wanted[name], found = true, true
			}
		}
		if !found {
			return fmt.Errorf("no model matches %q", pattern)
		}
	}
	maps.DeleteFunc(list, func(name string, _ json.RawMessage) bool { return len(patterns) > 0 && !wanted[name] })
	return nil
}

func carryOver(current *pricing.Table, today time.Time) *Overlay {
	o := &Overlay{today: today, current: current, models: map[string]pricing.Model{}, multipliers: current.Multipliers()}
	for _, m := range current.Models() {
		if m.Place != "" {
			o.models[strings.ToLower(m.Name)] = m
		}
	}
	builtIn := pricing.Default().Multipliers()
	maps.DeleteFunc(o.multipliers, func(tier string, factor float64) bool { return builtIn[tier] == factor })
	return o
}

// KeepSections carries over what the overlay at path has beside models and tier multipliers.
func (o *Overlay) KeepSections(path string) error {
	if path == "" {
		return nil
	}
	root, err := yamlfile.Read(path)
	if err != nil {
		return err
	}
	o.sections = map[string]yamlfile.Node{}
	return root.EachEntry(func(n yamlfile.Node) error {
		if !slices.Contains([]string{"date", "tier_multipliers", "models"}, n.Key) {
			o.sections[n.Key] = n
		}
		return nil
	})
}

func (o *Overlay) readRows(list map[string]json.RawMessage) map[string]row {
	rows := map[string]row{}
	seen := map[string]bool{}
	pattern := fieldPattern()
	// Backwards, so that of two spellings of a name the one in lower case is taken.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(list))) {
		var f fields
		if json.Unmarshal(list[name], &f) != nil || !makesText(f) {
			o.NoPrice = append(o.NoPrice, name)
			continue
		}
		r, err := readRow(pattern, f)
		in, hasInput := r.base()[input]
		out, hasOutput := r.base()[output]
		switch {
		case err != nil:
			o.Faults = append(o.Faults, fmt.Sprintf("%s: %v", name, err))
		case !hasInput || !hasOutput:
			o.NoPrice = append(o.NoPrice, name)
		case in == 0 && out == 0:
			o.Zero = append(o.Zero, name)
		case name == "" || name == "<<" || len(name) > longestName || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }):
			o.Faults = append(o.Faults, fmt.Sprintf("%q is not a model's name", name))
		case seen[strings.ToLower(name)]:
			o.Faults = append(o.Faults, name+": the list has it in another case too")
		default:
			rows[name], seen[strings.ToLower(name)] = r, true
		}
	}
	return rows
}

func makesText(f fields) bool {
	return slices.Contains([]string{"", "null", "chat", "responses", "completion"}, strings.ToLower(strings.Trim(string(f["mode"]), `" `)))
}

// priced follows aliases to the model that prices a name today, and that model's period.
func (o *Overlay) priced(name string) (pricing.Model, *pricing.Period) {
	m, _ := o.current.Model(name)
	p := m.At(o.today)
	if p != nil && p.PricedAs != "" {
		return o.priced(p.PricedAs)
	}
	return m, p
}

func (o *Overlay) ratesToday(name string) pricing.Rates {
	rates, _ := o.current.Rates(pricing.Query{Model: name, Time: o.today})
	return rates
}

func (o *Overlay) take(name string, r row) {
	tiers, whole := r.tiers()
	next := pricing.Period{From: o.today, Source: "LiteLLM", Tiers: tiers, Estimate: !whole}
	if !whole {
		next.Note = "LiteLLM has further long-context steps, which are left out."
		o.Stepped = append(o.Stepped, name)
	}
	matched, known := o.current.Model(name)
	// No entry can stand for the past of a name such as gpt-5.5-fast, so other rates hold since its launch.
	if spelled, plain := o.ratesToday(name), o.ratesToday(matched.Name); spelled != plain {
		if r.base().agrees(spelled) || r.base().agrees(plain) {
			o.Unchanged = append(o.Unchanged, name)
			return
		}
		known = false
	}
	if !known {
		next.From = time.Time{}
		o.models[strings.ToLower(name)] = pricing.Model{Name: name, Periods: []pricing.Period{next}}
		o.Added = append(o.Added, name)
		return
	}
	if target, old := o.priced(name); old != nil {
		if updated, ok := o.models[strings.ToLower(target.Name)]; ok {
			old = updated.At(o.today)
		}
		if !keepAgreed(next.Tiers, old.Tiers, r) {
			o.Unchanged = append(o.Unchanged, name)
			return
		}
	}
	o.models[strings.ToLower(name)] = pricing.Model{Name: name, Periods: o.withPeriod(name, matched, next)}
	o.Changed = append(o.Changed, name)
}

// keepAgreed reports whether the row changes anything. What it merely lacks is
// no change: while its standard rates agree, the old tiers that it does not
// contradict stay in next.
func keepAgreed(next, old map[string]pricing.Tier, r row) (changed bool) {
	differs := map[string]bool{}
	for b, rates := range r {
		t, ok := old[b.tier]
		switch b.above {
		case 0:
			ok = ok && rates.agrees(t.Rates)
		case next[b.tier].Above:
			ok = ok && t.Above == b.above && rates.agrees(t.LongContext)
		}
		if !ok {
			differs[b.tier] = true
		}
	}
	for name, t := range old {
		if !differs[pricing.Standard] && !differs[name] {
			next[name] = t
		}
	}
	return len(differs) > 0
}

// withPeriod returns the periods to write for a name whose price changes today.
func (o *Overlay) withPeriod(name string, matched pricing.Model, next pricing.Period) []pricing.Period {
	if !strings.EqualFold(matched.Name, name) {
		return []pricing.Period{{PricedAs: matched.Name}, next}
	}
	// A built-in model's history stays under an overlay; an overlay's own must be written again.
	periods := slices.DeleteFunc(slices.Clone(matched.Periods), func(p pricing.Period) bool {
		return p.From.Equal(o.today) || p.From.Before(o.today) && matched.Place == ""
	})
	periods = append(periods, next)
	slices.SortFunc(periods, func(a, b pricing.Period) int { return a.From.Compare(b.From) })
	return periods
}
