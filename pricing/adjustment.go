package pricing

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/internal/text/wildcard"
	"github.com/codex-exporter/codex-exporter/internal/text/yamlfile"
)

// Adjustment is an overlay's rule that multiplies the prices of some requests.
type Adjustment struct {
	// Provider and Model are patterns, in which * stands for any text. An empty one matches all.
	Provider, Model string
	// From and Until are 00:00 UTC of the first and the last day; zero for no limit.
	From, Until time.Time
	Multiplier  float64
	Note        string
	// Place is the rule's "file:line".
	Place string
}

// Adjustments returns the overlay's rules, in the order in which they are tried.
func (t *Table) Adjustments() []Adjustment { return slices.Clone(t.adjustments) }

// Unadjusted returns the table without its adjustments.
func (t *Table) Unadjusted() *Table {
	plain := *t
	plain.adjustments = nil
	return &plain
}

// matches tries the model as it was logged, and under each name that leads to its rates.
func (a *Adjustment) matches(q *Query, names []*Model) bool {
	switch {
	case q.Time.Before(a.From), !a.Until.IsZero() && q.Time.Sub(a.Until) >= 24*time.Hour:
		return false
	case a.Provider != "" && !wildcard.MatchFold(a.Provider, q.Provider):
		return false
	case a.Model == "", wildcard.MatchFold(a.Model, q.Model):
		return true
	}
	return slices.ContainsFunc(names, func(m *Model) bool { return wildcard.MatchFold(a.Model, m.Name) })
}

// apply reports whether the request has a price afterwards. One that is free needs none from the list.
func (a *Adjustment) apply(quote *Quote, priced bool) bool {
	if a.Multiplier == 0 {
		*quote = Quote{Tier: quote.Tier, Custom: true}
		return true
	}
	if priced && a.Multiplier != 1 {
		billionths := int64(math.Round(a.Multiplier * nanoPerDollar))
		quote.Rates = quote.Rates.times(billionths)
		quote.WebSearch = product(int64(quote.WebSearch), billionths).over(nanoPerDollar)
		quote.Custom = true
	}
	return priced
}

func readAdjustments(n yamlfile.Node) (rules []Adjustment, err error) {
	for _, item := range n.Items() {
		a := Adjustment{Place: item.Place(), Multiplier: -1}
		if err := item.EachEntry(a.read); err != nil {
			return nil, err
		}
		if a.Multiplier < 0 {
			return nil, item.Errorf("an adjustment needs a multiplier, such as 0.85 for 15%% off")
		}
		if !a.Until.IsZero() && a.Until.Before(a.From) {
			return nil, item.Errorf("until is before from, so this adjustment would never apply")
		}
		rules = append(rules, a)
	}
	return rules, nil
}

func (a *Adjustment) read(n yamlfile.Node) (err error) {
	switch n.Key {
	case "provider":
		a.Provider, err = yamlfile.Value(n, parsePattern)
	case "model":
		a.Model, err = yamlfile.Value(n, parsePattern)
	case "from":
		a.From, err = yamlfile.Value(n, parseFrom)
	case "until":
		a.Until, err = yamlfile.Value(n, parseFrom)
	case "multiplier":
		a.Multiplier, err = yamlfile.Value(n, parseAdjustment)
	case "note":
		a.Note, err = n.Text()
	default:
		err = n.Unknown([]string{"provider", "model", "from", "until", "multiplier", "note"})
	}
	return err
}

func parsePattern(s string) (string, error) {
	if s == "" || strings.ContainsAny(s, ",?") {
		return "", errors.New("it must be one name, in which * stands for any text; leave the key out to match all")
	}
	return s, nil
}

func parseAdjustment(s string) (float64, error) {
	factor, err := human.Number(s)
	if err == nil && (factor < 0 || factor > maxMultiplier) {
		return 0, errors.New("a multiplier must be from 0 to 1000, such as 0.85 for 15% off")
	}
	return factor, err
}
