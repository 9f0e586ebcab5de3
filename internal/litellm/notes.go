package litellm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// Changes counts the changes, and has a line for each change to one of the used models, named as they were logged.
func (o *Overlay) Changes(used ...string) []string {
	notes := []string{fmt.Sprintf("%d new, %d changed, %d unchanged", len(o.Added), len(o.Changed), len(o.Unchanged))}
	taken := slices.Concat(o.Changed, o.Added)
	for _, logged := range used {
		for _, name := range taken {
			if !o.prices(name, logged) {
				continue
			}
			if note := "in use: " + name + ": " + o.describe(name); !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// Notes says what the import did: the Changes, and then what was left out.
func (o *Overlay) Notes(used ...string) []string {
	notes := o.Changes(used...)
	for _, group := range []struct {
		what  string
		names []string
	}{
		{"a new price from " + o.today.Format(time.DateOnly), o.Changed},
		{"marked as estimates, as only the first long-context step is kept", o.Stepped},
		{"left out, as they are priced zero, which often means unknown", o.Zero},
		{"left out, as they have no token prices for text", o.NoPrice},
	} {
		if len(group.names) > 0 {
			notes = append(notes, group.what+": "+human.Some(slices.SortedFunc(slices.Values(group.names), vendorsFirst), 12))
		}
	}
	for _, fault := range o.Faults {
		notes = append(notes, "left out: "+fault)
	}
	return notes
}

// vendorsFirst puts gpt-5 before azure/gpt-5.
func vendorsFirst(a, b string) int {
	return cmp.Or(cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")), cmp.Compare(a, b))
}

// prices reports whether the entry of a name will bear on the price of a logged model.
func (o *Overlay) prices(name, logged string) bool {
	// The entry may be new, and spelt as the log does, with or without a provider and a date.
	_, rest, found := strings.Cut("/"+strings.ToLower(logged), "/"+strings.ToLower(name))
	if found && (rest == "" || strings.HasPrefix(rest, "-20") || strings.HasPrefix(rest, "@")) {
		return true
	}
	for logged != "" {
		m, _ := o.current.Model(logged)
		if strings.EqualFold(m.Name, name) {
			return true
		}
		p := m.At(o.today)
		if p == nil {
			break
		}
		logged = p.PricedAs
	}
	return false
}

// describe says how a name's standard rates change, in dollars per million tokens.
func (o *Overlay) describe(name string) string {
	m := o.models[strings.ToLower(name)]
	is := m.At(o.today).Tiers[pricing.Standard].Rates
	was := o.ratesToday(name)
	usd := func(rate int64) string { return "$" + human.Decimal(rate) }
	if was == (pricing.Rates{}) {
		return "unpriced so far, now input " + usd(is.Input) + ", output " + usd(is.Output)
	}
	var changes []string
	add := func(kind string, was, is int64) {
		if was != is {
			changes = append(changes, kind+" "+usd(was)+" to "+usd(is))
		}
	}
	add("input", was.Input, is.Input)
	add("cached input", was.CachedInput, is.CachedInput)
	add("cache write", was.CacheWrite, is.CacheWrite)
	add("output", was.Output, is.Output)
	return cmp.Or(strings.Join(changes, ", "), "new rates for a tier or for long context")
}
