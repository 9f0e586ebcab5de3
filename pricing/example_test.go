package pricing_test

import (
	"fmt"
	"time"

	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func Example() {
	tokens := usage.Tokens{Input: 1100, CachedInput: 768, Output: 60}
	when := time.Date(2026, time.October, 5, 9, 0, 0, 0, time.UTC)
	for _, model := range []string{"gpt-5.5", "my-model"} {
		rates, priced := pricing.Default().Rates(pricing.Query{Model: model, Time: when, InputTokens: tokens.Input})
		if priced {
			fmt.Println(model, rates.Cost(tokens).Total().USD())
		} else {
			fmt.Println(model, "is unpriced")
		}
	}
	// Output:
	// gpt-5.5 0.003844
	// my-model is unpriced
}
