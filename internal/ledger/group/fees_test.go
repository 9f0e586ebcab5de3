package group_test

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// net is what counters show less their retractions, in dollars and credits.
type net struct{ fees, cost, credits float64 }

func (n *net) add(e *count.Publication) {
	sign := 1.0
	if e.Retracts {
		sign = -1
	}
	n.fees += sign * e.Price.Cost.WebSearch.USD()
	n.cost += sign * e.Price.Cost.Total().USD()
	n.credits += sign * e.Price.Cost.Credits.Credits()
}

func (n net) near(m net) bool {
	return math.Abs(n.fees-m.fees)+math.Abs(n.cost-m.cost)+math.Abs(n.credits-m.credits) < 1e-9
}

// One request is read again and again by newer parsers, which find other counts, and is now and then forgotten.
func TestFeesAndCreditsFollowEveryCorrection(t *testing.T) {
	prices := pricing.Default()
	rapid.Check(t, func(t *rapid.T) {
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		view := &group.View{Settings: count.Settings{Prices: prices}, Zone: time.UTC, Home: func(int64) *group.Home { return &group.Home{Rank: 1} }}
		reader, builder, decoder := group.NewReader(view), piece.NewBuilder(), piece.NewDecoder()
		session := &usage.Session{Agent: "claude", ID: "s"}
		var pieces []*piece.Piece
		var live net
		for revision := range rapid.Int64Range(1, 6).Draw(t, "readings") {
			r := usage.Request{
				Model: "gpt-5.5", Tokens: usage.Tokens{Input: 1000, Output: rapid.Int64Range(1, 3).Draw(t, "output")},
				WebSearches: rapid.Int64Range(0, 3).Draw(t, "searches"), Region: rapid.SampledFrom([]string{"", "global", "us"}).Draw(t, "region"),
			}
			forgotten := rapid.Bool().Draw(t, "forgotten")
			view.Forgetting = func(group.Member) group.Forgetting { return group.Forgetting{Forgotten: forgotten} }
			builder.Begin(piece.Facts, piece.Header{Group: piece.GroupOf(session), Log: 1, Revision: revision + 1})
			builder.Fact(&usage.Event{Kind: usage.KindRequest, Scope: usage.Global, Time: time.Date(2026, 10, 5, 9, 0, 0, 0, time.UTC), Session: session, Request: r}, 7)
			pieces = append(pieces, builder.Take()...)

			published, err := reader.PublishedTotals(pieces)
			check(err)
			builder.Begin(piece.Published, piece.Header{Index: revision})
			difference := group.NewDifference(published, func(e *count.Publication) {
				live.add(e)
				builder.Publication(e)
			})
			sums := reader.NewSums()
			check(reader.Count(pieces, (*group.Home).Publishes, func(e *count.Entry) {
				sums.Add(e)
				difference.Add(e, true)
			}))
			difference.Finish()
			pieces = append(pieces, builder.Take()...)

			var reported, restarted, want net
			encoded, _ := reader.Encode(sums)
			check(decoder.Sums(encoded, func(s *count.Sum) { reported.add(&count.Publication{Entry: s.Entry}) }))
			for _, p := range pieces {
				if p.Type == piece.Published {
					check(decoder.Publications(p.Records, restarted.add))
				}
			}
			if !forgotten {
				tokens := (1000*5 + float64(r.Tokens.Output)*30) / 1e6
				want = net{fees: 0.01 * float64(r.WebSearches), cost: tokens, credits: 25 * tokens}
				if r.Region == "us" {
					want.cost *= 1.1
				}
				want.cost += want.fees
			}
			if !reported.near(want) || !live.near(want) || !restarted.near(want) {
				t.Fatalf("reports have %+v, the counters %+v, and after a restart %+v; want %+v", reported, live, restarted, want)
			}
		}
	})
}
