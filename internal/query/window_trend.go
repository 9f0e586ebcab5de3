package query

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// Trend sets the worth of a quota's newest window beside that of its earlier ones.
type Trend struct {
	Newest *Window
	// Usual is the median worth of the Earlier windows.
	Usual   pricing.NanoUSD
	Earlier int
}

// Change is -0.25 if the newest window is worth a quarter less than usual.
func (t Trend) Change() float64 { return float64(t.Newest.Worth)/float64(t.Usual) - 1 }

// Conclusion is the trend in a sentence, for every output.
func (t Trend) Conclusion() string {
	return fmt.Sprintf("the newest is worth ~%s, %+d%% against the usual ~%s of %s", human.USD(t.Newest.Worth, human.Cents),
		int(math.Round(100*t.Change())), human.USD(t.Usual, human.Cents), human.Plural(t.Earlier, "earlier window"))
}

// Trends has one for each quota with at least two windows of known worth. A change of account or plan starts another.
func (r *WindowReport) Trends() (trends []Trend) {
	var order []quotaOfAccount
	windows := map[quotaOfAccount][]*Window{}
	for _, w := range r.Windows {
		key := w.quota()
		if w.Worth == 0 {
			continue
		}
		if windows[key] == nil {
			order = append(order, key)
		}
		windows[key] = append(windows[key], w)
	}
	for _, key := range order {
		n := len(windows[key]) - 1
		if n == 0 {
			continue
		}
		earlier := windows[key][:n]
		slices.SortFunc(earlier, func(a, b *Window) int { return cmp.Compare(a.Worth, b.Worth) })
		trends = append(trends, Trend{Newest: windows[key][n], Usual: (earlier[(n-1)/2].Worth + earlier[n/2].Worth) / 2, Earlier: n})
	}
	return trends
}
