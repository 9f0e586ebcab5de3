package web

import (
	_ "embed"
	"encoding/base64"
	"html/template"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

//go:embed assets/usage.css
var usageStyle string

func functions() template.FuncMap {
	return template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style + usageStyle) },
		"script": func() template.JS { return template.JS(script) },
		"icon": func() template.URL {
			return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(icon))
		},
		"text":       human.Printable,
		"cost":       query.Sum.MarkedPrice,
		"count":      human.Brief,
		"thousands":  human.Thousands,
		"percent":    human.Percent,
		"portion":    portion,
		"ago":        human.Ago,
		"reading":    reading,
		"tenths":     tenths,
		"columns":    func() int { return columns },
		"plural":     human.Plural[int64],
		"short":      human.ShortID,
		"share":      share,
		"trimSuffix": strings.TrimSuffix,
		"sentence":   sentence,
		"heading":    heading,
	}
}

func dollars(usd float64) string {
	return strings.TrimSuffix(human.USD(human.NanoOf(usd), human.Cents), ".00")
}

// portion is a whole percent, but something never shows as nothing.
func portion(ratio float64) string {
	if ratio > 0 && ratio < 0.005 {
		return "<1%"
	}
	return human.Percent(ratio)
}

// tenths is a percent with one digit after the point.
func tenths(ratio float64) string { return strconv.FormatFloat(100*ratio, 'f', 1, 64) + "%" }

// reading keeps a fraction of a percent. Rounded, what is used and what is left could add up to 101%.
func reading(ratio float64) string { return strings.Replace(tenths(ratio), ".0%", "%", 1) }

// share turns a ratio into a CSS percentage.
func share(ratio float64) string { return strconv.FormatFloat(100*min(max(ratio, 0), 1), 'f', 2, 64) }

// heading names a label at the top of a column.
func heading(label string) string { return sentence(strings.ReplaceAll(label, "_", " ")) }

// sentence gives a text of ours, which starts in ASCII, a capital.
func sentence(text string) string {
	first := min(len(text), 1)
	return strings.ToUpper(text[:first]) + text[first:]
}
