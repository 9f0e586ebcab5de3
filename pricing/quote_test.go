package pricing

import (
	"testing"

	"github.com/codex-exporter/codex-exporter/usage"
)

func TestHostsSpellingsFindTheirModel(t *testing.T) {
	table, err := overlay(t, "models: {grok-4: &a {priced_as: gpt-5}, deepseek: *a, claude-opus-4.7: *a, eu.anthropic.claude-opus-5: *a}")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"openai.gpt-5.4": "gpt-5.4", "global.openai.gpt-5.6-sol": "gpt-5.6-sol", "amazon-bedrock/us.openai.gpt-5.4-2026-03-05": "gpt-5.4",
		"global.anthropic.claude-opus-4-5-20251101-v1:0": "claude-opus-4-5", "us.anthropic.claude-opus-4-6-v1[1m]": "claude-opus-4-6",
		"arn:aws:bedrock:us-east-1:1:inference-profile/apac.anthropic.claude-3-7-sonnet-20250219-v1:0": "claude-3-7-sonnet",
		"claude-opus-5@default": "claude-opus-5", "claude-opus-5[1M]": "claude-opus-5", "claude-sonnet-4-5-20250929[1m]": "claude-sonnet-4-5",
		"claude-opus-4.6": "claude-opus-4-6", "anthropic/claude-3.5-haiku": "claude-3-5-haiku", "claude-opus-4.6-fast": "claude-opus-4-6",
		"claude-3-5-haiku-latest": "claude-3-5-haiku", "models/gemini-3.1-pro-preview-customtools": "gemini-3.1-pro-preview",
		// An entry under the host's own spelling comes first.
		"claude-opus-4.7-fast": "claude-opus-4.7", "eu.anthropic.claude-opus-5-v1:0": "eu.anthropic.claude-opus-5",
		// These are other models.
		"grok-4-fast": "", "deepseek-v3": "", "claude-opus-4.9": "", "gpt-5.5-faster": "", "acme.gpt-5": "", "us.gpt-5": "", "openai.": "",
		"gpt-5-latest": "", "claude-opus-5@mine": "", "-fast": "", "us.anthropic.claude-opus-4-9-v1:0": "",
	} {
		if m, _ := table.Model(name); m.Name != want {
			t.Errorf("%q matches %q, want %q", name, m.Name, want)
		}
	}
}

func TestSurchargesAndTiersInNames(t *testing.T) {
	opus, regionalOpus, fastOpus := usd(5, 0.5, 6.25, 10, 25), usd(5.5, 0.55, 6.875, 11, 27.5), usd(30, 3, 37.5, 60, 150)
	checkRates(t, Default(), []lookup{
		{Query{Model: "global.anthropic.claude-opus-4-5-20251101-v1:0"}, opus},
		{Query{Model: "eu.anthropic.claude-opus-4-5-20251101-v1:0"}, regionalOpus},
		{Query{Model: "openai.gpt-5.4"}, usd(2.75, 0.275, 2.75, 2.75, 16.5)},
		{Query{Model: "us.anthropic.claude-sonnet-4-20250514-v1:0"}, usd(3, 0.3, 3.75, 6, 15)},
		{Query{Model: "claude-opus-4-8", Region: "us"}, regionalOpus},
		{Query{Model: "us.anthropic.claude-opus-4-8", Region: "us"}, regionalOpus},
		{Query{Model: "claude-opus-4-8", Region: "not_available"}, opus},
		{Query{Model: "claude-opus-4-8", Region: "global"}, opus},
		{Query{Model: "claude-opus-4-6", Tier: "priority", Time: at("2026-02-20T00:00:00Z")}, fastOpus},
		{Query{Model: "claude-opus-4-6", Tier: "priority"}, fastOpus},
		{Query{Model: "claude-opus-4.7-fast", Tier: Standard}, fastOpus},
		{Query{Model: "claude-opus-4-7", Tier: "priority", Region: "us"}, usd(33, 3.3, 41.25, 66, 165)},
		{Query{Model: "gpt-5.5-fast", Tier: "priority"}, usd(12.5, 1.25, 12.5, 12.5, 75)},
		{Query{Model: "claude-sonnet-4-20250514", InputTokens: 200_001}, usd(6, 0.6, 7.5, 12, 22.5)},
		{Query{Model: "claude-3-5-haiku-20241022"}, usd(0.8, 0.08, 1, 1.6, 4)},
		{Query{Model: "gpt-5-codex-mini"}, estimate(usd(0.25, 0.025, 0.25, 0.25, 2))},
		{Query{Model: "gemini-3.1-flash-lite-preview"}, usd(0.25, 0.025, 0.25, 0.25, 1.5)},
		{Query{Model: "gpt-daybreak-blue-latest"}, usd(4, 0.4, 5, 10, 20)},
		{Query{Model: "gpt-daybreak-blue-latest", Time: at("2026-12-01T00:00:00Z")}, usd(5, 0.5, 6.25, 6.25, 30)},
	})
	// The regional surcharge is on tokens alone.
	q, _ := Default().Quote(Query{Model: "claude-opus-4.7-fast", Region: "us"})
	if q.Tier != "priority" || q.WebSearch.Times(3).USD() != 0.03 || q.Custom {
		t.Errorf("got %+v", q)
	}
}

const contract = `
models:
  my-deployment: {priced_as: gpt-5.5}
  GPT-5.4: {from: 2026-10-01, input_cost_per_mtoken: 1, output_cost_per_mtoken: 2}
adjustments:
  - {provider: ollama, multiplier: 0}
  - {provider: azure, model: gpt-5-mini, multiplier: 1}
  - {provider: azure, model: "gpt-5*", from: 2026-07-01, until: 2026-10-31, multiplier: 0.85, note: contract}
  - {provider: azure, multiplier: 2}
`

func TestTheFirstAdjustmentThatMatchesApplies(t *testing.T) {
	table, err := overlay(t, contract)
	if err != nil {
		t.Fatal(err)
	}
	discounted, doubled := usd(4.25, 0.425, 4.25, 4.25, 25.5), usd(10, 1, 10, 10, 60)
	checkRates(t, table, []lookup{
		{Query{Model: "gpt-5.5", Provider: "openai"}, usd(5, 0.5, 5, 5, 30)},
		{Query{Model: "gpt-5.5", Provider: "azure", Time: at("2026-06-30T23:59:59Z")}, doubled},
		{Query{Model: "gpt-5.5", Provider: "azure", Time: at("2026-07-01T00:00:00Z")}, discounted},
		{Query{Model: "gpt-5.5", Provider: "azure", Time: at("2026-10-31T23:59:59Z")}, discounted},
		{Query{Model: "gpt-5.5", Provider: "azure", Time: at("2026-11-01T00:00:00Z")}, doubled},
		{Query{Model: "openai/GPT-5.5", Provider: "Azure"}, discounted},
		{Query{Model: "my-deployment", Provider: "azure"}, discounted},
		{Query{Model: "gpt-5.5", Provider: "azure", Tier: "priority", InputTokens: 300_000}, usd(21.25, 2.125, 21.25, 21.25, 95.625)},
		{Query{Model: "gpt-5-codex", Provider: "azure", Tier: "priority"}, estimate(usd(2.125, 0.2125, 2.125, 2.125, 17))},
		{Query{Model: "gpt-5-mini", Provider: "azure"}, usd(0.25, 0.025, 0.25, 0.25, 2)},
		{Query{Model: "gpt-5.99", Provider: "azure"}, Rates{}},
	})
	now := at("2026-10-05T09:00:00Z")
	if q, priced := table.Quote(Query{Model: "qwen3:32b", Provider: "ollama", Time: now}); !priced || q != (Quote{Custom: true}) {
		t.Errorf("a free model needs no list price: %+v, %v", q, priced)
	}
	if q, _ := table.Quote(Query{Model: "gpt-5.5", Provider: "azure", Time: now}); q.WebSearch.USD() != 0.0085 || q.Credits.Input != 125e9 {
		t.Errorf("the fee is adjusted, and the credits are not: %+v", q)
	}
	for q, want := range map[Query]bool{
		{Model: "gpt-5.5", Time: now}:                        false,
		{Model: "gpt-5.5", Provider: "azure", Time: now}:     true,
		{Model: "gpt-5-mini", Provider: "azure", Time: now}:  false,
		{Model: "gpt-5.4", Time: now}:                        true,
		{Model: "gpt-5.4", Time: at("2026-09-30T00:00:00Z")}: false,
	} {
		if quote, _ := table.Quote(q); quote.Custom != want {
			t.Errorf("%+v: Custom is %v", q, quote.Custom)
		}
	}
}

func TestCredits(t *testing.T) {
	table, err := overlay(t, contract+"credits: {gpt-6-sol: {from: 2026-11-01, input: 10, output: 100}}")
	if err != nil {
		t.Fatal(err)
	}
	// A million each of input, cache writes, cached input and output: far above every long-context threshold.
	tokens := usage.Tokens{Input: 3e6, CacheWrite: 1e6, CachedInput: 1e6, Output: 1e6, Reasoning: 5e5}
	const unknown = -1
	for _, tc := range []struct {
		model, tier, day string
		want             float64
	}{
		{"gpt-5.5", "", "2026-10-05", 2*125 + 12.5 + 750},
		{"gpt-5.5", "", "2026-04-01", unknown},
		{"gpt-5.5", "priority", "2026-07-01", 2.5 * 1012.5},
		{"gpt-5.5-fast", "", "2026-11-01", 2 * 1012.5},
		{"gpt-5.5", "flex", "2026-10-05", unknown},
		{"my-deployment", "", "2026-10-05", 1012.5},
		{"gpt-5.5-cyber", "", "2026-10-05", 2*500 + 50 + 3000},
		{"gpt-5.6", "", "2026-10-05", 2*100 + 10 + 500},
		{"gpt-6.2-sol", "ultrafast", "2027-02-28", 3 * (2*50 + 2.5 + 250)},
		{"gpt-6.2-sol", "ultrafast", "2027-03-01", 6 * (2*50 + 2.5 + 250)},
		{"gpt-5.4", "", "2026-10-05", 2*62.5 + 6.25 + 375}, // The overlay has changed only its dollars.
		{"gpt-6-sol", "", "2026-10-31", 2*50 + 5 + 250},
		{"gpt-6-sol", "", "2026-11-01", 3*10 + 100},
		{"gpt-6.3-astra", "", "2026-12-20", unknown},
		{"gpt-5.3-codex-spark", "", "2026-10-05", unknown},
		{"claude-opus-5", "", "2026-10-05", unknown},
	} {
		q, _ := table.Quote(Query{Model: tc.model, Tier: tc.tier, Time: at(tc.day + "T00:00:00Z"), InputTokens: tokens.Input})
		got := q.Credits.Credits(tokens).Credits()
		if q.Credits.Known != (tc.want != unknown) || got != max(tc.want, 0) {
			t.Errorf("%+v: got %v from %+v", tc, got, q.Credits)
		}
	}
}

// A change of a dollar price that forgets the credits breaks this.
func TestBuiltInCreditsAre25TimesTheDollars(t *testing.T) {
	table := Default()
	for name := range table.rateCard() {
		for day := at("2026-04-02T00:00:00Z"); day.Year() < 2028 && name != "gpt-5.5-cyber"; day = day.AddDate(0, 0, 1) {
			q, _ := table.Quote(Query{Model: name, Time: day})
			if want := (CreditRates{25 * q.Rates.Input, 25 * q.Rates.CachedInput, 25 * q.Rates.Output, true}); q.Credits != want {
				t.Fatalf("%s on %v: got %+v, want %+v", name, day, q.Credits, want)
			}
		}
	}
}
