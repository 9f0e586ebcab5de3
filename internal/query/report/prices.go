package report

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

func creditFields(s *query.Sum) []field {
	credits := field{name: "credits", literal: true}
	if s.Credited > 0 {
		credits.text = human.Decimal(s.Credits)
	}
	return []field{credits, number("tokens_without_credits", s.Tokens.Total()-s.Credited)}
}

// priceNotes ends a table: what the usage takes in credits, and whose prices the cost is at.
func priceNotes(s *query.Sum) (notes []string) {
	if s.Credited > 0 {
		note := fmt.Sprintf("On a ChatGPT plan this is an estimated %s credits", humanize.CommafWithDigits(math.Round(s.Credits.Credits()*100)/100, 2))
		if rest := s.Tokens.Total() - s.Credited; rest > 0 {
			note += ", without " + human.Plural(rest, "token") + " of no known rate"
		}
		notes = append(notes, note+".")
	}
	return append(notes, s.PriceBasis()+".")
}
