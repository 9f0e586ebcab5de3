package record

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

// Filter is the conditions of --where on records, which have constant labels too. It is for one goroutine.
type Filter struct {
	query.Filter
	// labels are those of the record that is being tested.
	labels map[string]string
}

// ParseFilter takes conditions on the labels of a request, and on the constant labels of the settings.
func ParseFilter(where []string, constant map[string]string) (f *Filter, err error) {
	f = &Filter{}
	var more []query.Label
	for name := range constant {
		more = append(more, query.Label{Name: LabelName(name, Names()), Of: func(*count.Entry) string { return f.labels[name] }})
	}
	f.Filter, err = query.ParseFilterWith(where, more)
	return f, err
}

// Passes reports whether a record meets every condition.
func (f *Filter) Passes(r *group.Record) bool {
	f.labels = r.Labels
	return f.Filter.Passes(&r.Entry)
}
