package exporter_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/exporter"
)

var update = flag.Bool("update", false, "write the table of docs/metrics.md")

func TestTheReferencePageListsEveryMetric(t *testing.T) {
	const (
		page   = "../docs/metrics.md"
		marker = "<!-- The rest is written by: go test ./exporter -update -->\n"
	)
	table := "\n| Name | Type | Labels | Meaning |\n|---|---|---|---|\n"
	for _, m := range exporter.Metrics() {
		labels := slices.DeleteFunc(slices.Clone(m.Labels), func(l string) bool { return l == "agent" || l == "home" })
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", m.PrometheusName(), m.Kind, strings.ReplaceAll(strings.Join(labels, ", "), ".", "_"), m.Help)
	}
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	prose, listed, _ := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), marker)
	if *update {
		err = os.WriteFile(page, []byte(prose+marker+table), 0o644)
	} else if listed != table {
		t.Errorf("%s is stale; run: go test ./exporter -update", page)
	}
	if err != nil {
		t.Fatal(err)
	}
}
