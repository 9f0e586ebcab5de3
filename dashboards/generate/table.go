package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/table"
)

// column is one query of a table. Rows are joined on the labels that the queries share.
type column struct{ title, unit, expr string }

// organize holds the options of Grafana's transformation of that name.
type organize struct {
	Exclude map[string]bool   `json:"excludeByName"`
	Rename  map[string]string `json:"renameByName"`
}

// table is sorted by its first column, largest first.
func (p panel) table(columns ...column) *table.PanelBuilder {
	var (
		b       = table.NewPanelBuilder()
		queries []*prometheus.DataqueryBuilder
		fields  = organize{Exclude: map[string]bool{"Time": true}, Rename: map[string]string{}}
	)
	for i, c := range columns {
		queries = append(queries, instant(c.expr, "").Format(prometheus.PromQueryFormatTable))
		field := "Value"
		if len(columns) > 1 {
			field += " #" + refID(i)
		}
		fields.Rename[field] = c.title
		properties := []dashboard.DynamicConfigValue{{Id: "unit", Value: c.unit}}
		if c.unit == usd {
			properties = append(properties, dashboard.DynamicConfigValue{Id: "decimals", Value: 2})
		}
		b.OverrideByName(c.title, properties)
	}
	// The unit and the empty text of a table also apply to each of its cells.
	p.unit = "string"
	b.OverrideByRegexp("/.*/", []dashboard.DynamicConfigValue{{Id: "noValue", Value: "–"}})
	return describe(b, p, 10, queries...).Filterable(true).
		WithTransformation(dashboard.DataTransformerConfig{Id: "merge", Options: struct{}{}}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: fields}).
		SortBy([]cog.Builder[common.TableSortByFieldState]{
			common.NewTableSortByFieldStateBuilder().DisplayName(columns[0].title).Desc(true),
		})
}
