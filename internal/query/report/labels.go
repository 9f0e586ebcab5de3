package report

import (
	"maps"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/query/record"
)

// labelled ends a row with the constant labels, so that the reports of many machines can be put together.
func (s Style) labelled(fields []field) []field {
	if len(s.Labels) == 0 {
		return fields
	}
	var taken []string
	for _, f := range fields {
		taken = append(taken, f.name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		fields = append(fields, field{name: record.LabelName(name, taken), text: s.Labels[name]})
	}
	return fields
}
