package report

import (
	"io"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Style is how output for a person is laid out.
type Style struct {
	// Labels are the constant labels, for JSON and CSV.
	Labels map[string]string
	// Markdown is for pasting elsewhere, so it never has titles.
	Markdown bool
	// Width is the terminal's, or 0 for no limit.
	Width  int
	Titles query.Titles
}

func (s Style) title(session string) string {
	if s.Markdown {
		return ""
	}
	return s.Titles[session]
}

func (s Style) fits(t *human.Table) bool { return s.Markdown || s.Width == 0 || t.Width() <= s.Width }

// document gathers paragraphs and tables, with an empty line between them.
type document struct {
	Style
	text strings.Builder
}

func (d *document) gap() {
	if d.text.Len() > 0 {
		d.text.WriteString("\n")
	}
}

// say adds lines. What they hold from logs must have gone through quote.
func (d *document) say(lines ...string) {
	d.gap()
	separator := "\n"
	if d.Markdown {
		separator = "  \n"
	}
	d.text.WriteString(strings.Join(lines, separator) + "\n")
}

// quote keeps text from a log inert.
func (s Style) quote(text string) string {
	if s.Markdown {
		return human.Markdown(text)
	}
	return human.Printable(text)
}

func (d *document) table(t *human.Table) {
	d.gap()
	write := t.Write
	if d.Markdown {
		write = t.WriteMarkdown
	}
	_ = write(&d.text) // A Builder cannot fail.
}

func (d *document) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, d.text.String())
	return err
}

// rightOf aligns some columns of a table as numbers.
func rightOf(columns ...int) func(int) bool {
	return func(i int) bool { return slices.Contains(columns, i) }
}

// markNotes explains the marks of Sum.MarkedPrice that an answer has.
func markNotes(totals *query.Sum) (notes []string) {
	if totals.Unpriced > 0 && totals.Priced() {
		notes = append(notes, "A + marks a cost that leaves unpriced usage out.")
	}
	if totals.Unfinished > 0 && totals.Priced() {
		notes = append(notes, "A + marks a cost that may be too low: the logs lack the full output count of "+human.Plural(totals.Unfinished, "request")+".")
	}
	if totals.Unpriced > 0 {
		notes = append(notes, totals.PriceAdvice())
	}
	if totals.Estimated > 0 {
		notes = append(notes, "A ~ marks a cost with estimated rates.")
	}
	return notes
}
