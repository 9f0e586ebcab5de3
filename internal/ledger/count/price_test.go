package count

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func TestASearchIsChargedOnceHoweverOftenItIsSeen(t *testing.T) {
	var fees pricing.NanoUSD
	c := NewCounter(pricing.Default(), func(e *Entry) { fees += e.Price.Cost.WebSearch })
	stream := &usage.Session{Agent: "claude", ID: "s", Streamed: true}
	log := &usage.Session{Agent: "claude", ID: "s"}
	for i, step := range []struct {
		session  *usage.Session
		key      uint64
		searches int64
		want     float64
	}{
		{stream, 1, 1, 0.01},
		{stream, 1, 2, 0.02}, // The request has grown by a search alone.
		{stream, 1, 1, 0.02},
		{log, 2, 3, 0.03}, // The log has it under another key.
		{log, 3, 1, 0.04},
	} {
		r := usage.Request{Model: "claude-opus-5", Tokens: usage.Tokens{Input: 10}, WebSearches: step.searches}
		c.Add(&usage.Event{Kind: usage.KindRequest, Scope: usage.Global, Key: step.key, Time: time.Now(), Session: step.session, Request: r})
		if fees.USD() != step.want {
			t.Fatalf("after step %d the fees are $%v, want $%v", i, fees.USD(), step.want)
		}
	}
}

// Each step changes one thing about the request, as a session does.
func TestTheLastQuoteIsUsedOnlyWhereTheTableWouldRepeatIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.yaml")
	overlay := "adjustments:\n  - {provider: ollama, multiplier: 0}\n  - {provider: azure, from: 2026-09-30, until: 2026-10-01, multiplier: 0.85}\n"
	err := os.WriteFile(path, []byte(overlay), 0o600)
	prices, loadErr := pricing.Load(path)
	if err := errors.Join(err, loadErr); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	models := prices.Models()
	var (
		last  lastQuote
		r     usage.Request
		at    time.Time
		input int64
	)
	for range 50_000 {
		switch random.IntN(8) {
		case 0:
			r.Model = pick(models[random.IntN(len(models))].Name, "gpt-5.5", "gpt-5.5-fast", "no-such-model")
		case 1:
			r.Tier = pick("standard", "priority", "flex", "batch")
		case 2:
			r.Provider = pick("openai", "azure", "ollama")
		case 3:
			r.Region = pick("", "us")
		case 4, 5:
			at = time.Date(2026, 9, 29, 12*random.IntN(9), 0, 0, -random.IntN(2), time.UTC).In(time.FixedZone("", 5*60*60))
		default:
			input = []int64{0, 128_000, 200_000, 272_000}[random.IntN(4)] + random.Int64N(2)
		}
		got, gotTier := last.ratesFor(prices, &r, at, input)
		if want, tier := RatesFor(prices, &r, at, input); got != want || gotTier != tier {
			t.Fatalf("%+v at %v with %d tokens: %+v, want %+v", r, at, input, got, want)
		}
	}
}
