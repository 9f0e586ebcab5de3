package query

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/saturate"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// StandIn is unpriced usage at the rates of its vendor's newest main model.
// It spends budgets, so that a new model cannot pass them. It is in no reported cost.
type StandIn struct {
	Tokens int64
	Cost   pricing.NanoUSD
	// Model is the first of the unpriced models by name, and Several says that there are others.
	Model   string
	Several bool
}

// localProviders run open models on the user's own machine, for nothing.
var localProviders = []string{"ollama", "lmstudio", "oss"}

var builtInPrices = sync.OnceValue(pricing.Default)

// standInFor takes an unpriced entry. That may be a sum of requests, so it never gets the long-context rates.
func standInFor(e *count.Entry) StandIn {
	r := &e.Request
	main := pricing.StandIn(r.Model)
	if main == "" || slices.Contains(localProviders, r.Provider) || r.Tokens.Total() == 0 {
		return StandIn{}
	}
	prices := builtInPrices()
	rates, priced := prices.Rates(pricing.Query{Model: main, Tier: r.Tier, Time: prices.Date()})
	if !priced {
		rates, _ = prices.Rates(pricing.Query{Model: main, Time: prices.Date()}) // Each has standard rates.
	}
	return StandIn{Tokens: r.Tokens.Total(), Cost: rates.Cost(r.Tokens).Total(), Model: r.Model}
}

func (s *StandIn) merge(t StandIn) {
	if t.Tokens == 0 {
		return
	}
	if s.Tokens == 0 {
		*s = t
		return
	}
	s.Tokens += t.Tokens
	s.Cost = saturate.Add(s.Cost, t.Cost)
	s.Several = s.Several || t.Several || s.Model != t.Model
	s.Model = min(s.Model, t.Model)
}

// Spending is what counts against a budget.
func (s Sum) Spending() pricing.NanoUSD { return saturate.Add(s.Cost, s.StandIn.Cost) }

func (s Sum) spendingInWords() string {
	if s.StandIn.Tokens == 0 {
		return s.Price()
	}
	return "about " + human.USD(s.Spending(), human.Cents)
}

// BudgetNote says how Spending treats the unpriced usage. It is empty if there is none.
func (s Sum) BudgetNote() string {
	var notes []string
	if s.StandIn.Tokens > 0 {
		note := fmt.Sprintf("counting the unpriced %s at the rates of %s", human.Printable(s.StandIn.Model), pricing.StandIn(s.StandIn.Model))
		if s.StandIn.Several {
			note += ", and others likewise"
		}
		notes = append(notes, note)
	}
	if rest := s.Unpriced - s.StandIn.Tokens; rest > 0 {
		notes = append(notes, "not counting "+human.Brief(rest)+" tokens that have no price")
	}
	return strings.Join(notes, ", ")
}
