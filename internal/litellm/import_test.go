package litellm

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/codex-exporter/codex-exporter/pricing"
)

func day(n int) time.Time { return time.Date(2026, 12, n, 15, 0, 0, 0, time.UTC) }

func load(t testing.TB, overlay []byte) *pricing.Table {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prices.yaml")
	if err := os.WriteFile(path, overlay, 0o600); err != nil {
		t.Fatal(err)
	}
	table, err := pricing.Load(path)
	if err != nil {
		t.Fatalf("%v\n%s", err, overlay)
	}
	return table
}

func reload(t testing.TB, o *Overlay) *pricing.Table {
	t.Helper()
	var out bytes.Buffer
	if err := o.Write(&out); err != nil {
		t.Fatal(err)
	}
	return load(t, out.Bytes())
}

func sample(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/list.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func mustImport(t *testing.T, data []byte, current *pricing.Table, now time.Time, patterns ...string) *Overlay {
	t.Helper()
	o, err := Import("list.json", data, current, now, patterns)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// rates gives input, cached input, cache write, long cache write and output, and ~ for an estimate.
func rates(table *pricing.Table, model, tier string, day time.Time, tokens int64) string {
	r, ok := table.Rates(pricing.Query{Model: model, Tier: tier, Time: day, InputTokens: tokens})
	if !ok {
		return "unpriced"
	}
	text := fmt.Sprint(float64(r.Input)/1e9, float64(r.CachedInput)/1e9, float64(r.CacheWrite)/1e9, float64(r.CacheWriteLong)/1e9, float64(r.Output)/1e9)
	if r.Estimate {
		text += " ~"
	}
	return text
}

func TestImportedRates(t *testing.T) {
	table := reload(t, mustImport(t, sample(t), pricing.Default(), day(27)))
	for _, tc := range []struct {
		model, tier string
		day         int
		tokens      int64
		want        string
	}{
		{"acme-large", "", 1, 200_000, "3 0.3 3.75 6 15"},
		{"acme-large", "", 27, 200_001, "6 0.3 3.75 12 22.5"},
		{"acme-large", "batch", 27, 0, "1.5 0.15 1.875 3 7.5 ~"},
		{"acme-large", "ultrafast", 27, 200_001, "18 1 10 20 40"},
		{"acme-stepped", "", 27, 32_001, "2 2 2 2 9 ~"},
		{"acme-free", "", 27, 0, "unpriced"},
		{"acme-embed", "", 27, 0, "unpriced"},
		{"gpt-5.5", "", 27, 300_000, "10 1 10 10 45"},
		{"gpt-5", "", 26, 0, "1.25 0.125 1.25 1.25 10"},
		{"gpt-5", "", 27, 0, "1 1 1 1 8"},
		{"gpt-5-2025-08-07", "", 27, 0, "1 1 1 1 8"},
		{"azure/gpt-5", "", 26, 0, "1.25 0.125 1.25 1.25 10"},
		{"azure/gpt-5", "", 27, 0, "1.25 1.25 1.25 1.25 10"},
		{"gpt-5.4", "priority", 27, 0, "7.5 0.75 7.5 7.5 45"},
		{"gpt-5.4", "flex", 27, 300_000, "2.5 0.25 2.5 2.5 11.25"},
		{"gemini-3.8-flash", "", 31, 0, "0.5 0.5 0.5 0.5 3"},
		{"gemini-3.8-flash", "", 32, 0, "1.5 0.15 1.5 1.5 7.5"},
	} {
		if got := rates(table, tc.model, tc.tier, day(tc.day), tc.tokens); got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestNotes(t *testing.T) {
	want := []string{
		"2 new, 4 changed, 2 unchanged",
		"in use: gpt-5: input $1.25 to $1, cached input $0.125 to $1, cache write $1.25 to $1, output $10 to $8",
		"in use: gpt-5.4: new rates for a tier or for long context",
		"in use: acme-large: unpriced so far, now input $3, output $15",
		"a new price from 2026-12-27: gemini-3.8-flash, gpt-5, gpt-5.4, azure/gpt-5",
		"marked as estimates, as only the first long-context step is kept: acme-stepped",
		"left out, as they are priced zero, which often means unknown: acme-free",
		"left out, as they have no token prices for text: acme-embed",
		"left out: acme-router: input_cost_per_token is -1, not a price per token",
	}
	if diff := cmp.Diff(want, mustImport(t, sample(t), pricing.Default(), day(27)).Notes("gpt-5.5", "openai/gpt-5-2025-08-07", "gpt-5.4-fast", "gpt-5", "acme/Acme-Large")); diff != "" {
		t.Error(diff)
	}
}

func TestLaterImportsKeepTheOverlayAndItsHistory(t *testing.T) {
	mine := load(t, []byte("tier_multipliers: {scale: 4}\nmodels: {mine: {aliases: [ours], input_cost_per_mtoken: 1, output_cost_per_mtoken: 2}}"))
	first := reload(t, mustImport(t, sample(t), mine, day(27)))
	if again := mustImport(t, sample(t), first, day(28)); len(again.Added)+len(again.Changed) > 0 {
		t.Errorf("the same list again: %v", again.Notes())
	}
	second := reload(t, mustImport(t, []byte(`{"gpt-5": {"input_cost_per_token": 2e-6, "output_cost_per_token": 9e-6}}`), first, day(29)))
	got := []string{rates(second, "ours", "scale", day(29), 0), rates(second, "gpt-5", "", day(26), 0), rates(second, "gpt-5", "", day(28), 0), rates(second, "gpt-5", "", day(29), 0)}
	if diff := cmp.Diff([]string{"4 4 4 4 8 ~", "1.25 0.125 1.25 1.25 10", "1 1 1 1 8", "2 2 2 2 9"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnImportKeepsAdjustmentsAndCredits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.yaml")
	text := "tier_multipliers: {scale: &half 0.5}\nadjustments: [{model: gpt-5, multiplier: *half}]\ncredits: {gpt-5: {input: 7, output: 8}}"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	o := mustImport(t, sample(t), load(t, []byte(text)), day(27))
	if err := o.KeepSections(path); err != nil {
		t.Fatal(err)
	}
	table := reload(t, o)
	quote, _ := table.Quote(pricing.Query{Model: "gpt-5", Time: day(27)})
	if got := rates(table, "gpt-5", "", day(27), 0); got != "0.5 0.5 0.5 0.5 4" || quote.Credits.Input != 7e9 {
		t.Errorf("got %s, and %+v", got, quote.Credits)
	}
}

func TestARowThatAgreesWithTheRegionalSurchargeIsNoChange(t *testing.T) {
	o := mustImport(t, []byte(`{
		"us.anthropic.claude-opus-5": {"input_cost_per_token": 5.5e-6, "output_cost_per_token": 27.5e-6},
		"us-gov.anthropic.claude-opus-5": {"input_cost_per_token": 6e-6, "output_cost_per_token": 30e-6}}`), pricing.Default(), day(27))
	table := reload(t, o)
	got := []string{o.Notes()[0], rates(table, "us.anthropic.claude-opus-5", "", day(1), 0), rates(table, "us-gov.anthropic.claude-opus-5", "", day(1), 0)}
	if diff := cmp.Diff([]string{"1 new, 0 changed, 1 unchanged", "5.5 0.55 6.875 11 27.5", "6 6 6 6 30"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestPatternsChooseModels(t *testing.T) {
	if got := mustImport(t, sample(t), pricing.Default(), day(27), "acme-l*").Notes(); !cmp.Equal(got, []string{"1 new, 0 changed, 0 unchanged"}) {
		t.Error(got)
	}
}

func TestWrongFileIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": {},\n}": "f:3: not valid JSON", "<html>": "f:1: not valid JSON", "": "f:1: not valid JSON",
		"[]": "f: it must be a JSON object", `{"name": "x"}`: "is this LiteLLM's",
	} {
		if _, err := Import("f", []byte(text), pricing.Default(), day(27), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}

// Whatever is imported must load as a price file.
func FuzzImport(f *testing.F) {
	f.Add(sample(f))
	current := pricing.Default()
	f.Fuzz(func(t *testing.T, data []byte) {
		if o, err := Import("f", data, current, day(27), nil); err == nil {
			reload(t, o)
		}
	})
}
