package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/reconcile"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

func writeReconcileTable(w io.Writer, r *reconcile.Result) error {
	titles := []string{"DATE", "MODEL", "OPENAI TOKENS", strings.ToUpper(r.Beside) + " TOKENS", "±REQUESTS", "±INPUT", "±CACHED", "±OUTPUT", "±COST", "LIKELY CAUSE"}
	table := human.Table{Right: func(i int) bool { return i > 1 && i < len(titles)-1 }}
	table.Add(titles...)
	table.Rule()
	for _, row := range r.Rows {
		table.Add(slices.Concat([]string{row.Date, row.Model}, sideCells(row.Sides), []string{differenceCost(row), cmp.Or(strings.Join(row.Causes, ", "), "(equal)")})...)
	}
	table.Rule()
	table.Add(append([]string{"Total", ""}, sideCells(r.Totals)...)...)
	if err := table.Write(w); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\n%s\n", strings.Join(append(reconcileVerdict(r), r.Notes...), "\n"))
	return err
}

func reconcileVerdict(r *reconcile.Result) []string {
	if r.Differing == 0 {
		return []string{"The two sides agree."}
	}
	lines := []string{fmt.Sprintf("Rows that differ: %d of %d. ± is OpenAI's count less ours; ~ is an estimate at the standard rates.", r.Differing, len(r.Rows))}
	for _, name := range slices.Sorted(maps.Keys(r.Causes)) {
		lines = append(lines, "  "+name+": "+r.Causes[name])
	}
	return lines
}

func sideCells(s reconcile.Sides) []string {
	d := &s.Difference
	return []string{
		human.Thousands(s.OpenAI.Total), human.Thousands(s.Ours.Total),
		signed(d.Requests), signed(&d.Input), signed(d.CachedInput), signed(&d.Output),
	}
}

func signed(n *int64) string {
	switch {
	case n == nil:
		return "?"
	case *n > 0:
		return "+" + human.Thousands(*n)
	}
	return human.Thousands(*n)
}

func differenceCost(r reconcile.Row) string {
	switch {
	case len(r.Causes) == 0, r.Cost != nil && *r.Cost == 0:
		return ""
	case r.Cost == nil:
		return "unpriced"
	case *r.Cost < 0:
		return "~-" + human.USD(human.NanoOf(-*r.Cost), 4)
	}
	return "~+" + human.USD(human.NanoOf(*r.Cost), 4)
}
