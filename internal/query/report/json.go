package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/codex-exporter/codex-exporter/internal/query"
)

// object is a JSON object whose names, which --by chooses, keep their order.
type object []field

// appendTo writes the object itself: encoding/json would check it again for each object that holds it.
func (o object) appendTo(text []byte) []byte {
	text = append(text, '{')
	for i, f := range o {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(text, quote(f.name)...), ':')
		if f.literal {
			text = append(text, cmp.Or(f.text, "null")...)
		} else {
			text = append(text, quote(f.text)...)
		}
	}
	return append(text, '}')
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // A string cannot fail.
	return quoted
}

func list(name string, objects []object) field {
	text := []byte{'['}
	for i, o := range objects {
		if i > 0 {
			text = append(text, ',')
		}
		text = o.appendTo(text)
	}
	return field{name, string(append(text, ']')), true}
}

func withModels(fields []field, row *query.Row) object {
	models := []object{}
	for _, m := range row.Models {
		models = append(models, append(object{{name: "model", text: m.Name}}, sumFields(&m.Sum)...))
	}
	return append(fields, number("unfinished_requests", row.Unfinished), list("models", models))
}

func (r Report) object(row *query.Row) object {
	o := withModels(r.fields(row), row)
	if row.Session == nil {
		return o
	}
	subagents := []object{}
	for _, sub := range row.Subagents() {
		fields := append(r.fields(sub), field{name: "role", text: string(sub.Session.Role)}, field{name: "parent", text: sub.Session.Parent})
		subagents = append(subagents, withModels(fields, sub))
	}
	return append(o, list("subagents", subagents))
}

// WriteJSON writes one object, with a line for each row.
func (r Report) WriteJSON(w io.Writer) error {
	return writeRows(w, r.Style, r.Rows, &r.Totals, r.object)
}

func writeRows[T any](w io.Writer, style Style, rows []T, totals *query.Row, describe func(T) object) error {
	out := bufio.NewWriter(w)
	fmt.Fprint(out, `{"rows":[`)
	separator := ""
	for _, row := range rows {
		fmt.Fprintf(out, "%s\n%s", separator, object(style.labelled(describe(row))).appendTo(nil))
		separator = ","
	}
	fmt.Fprintf(out, "\n],\"totals\":%s}\n", object(style.labelled(withModels(sumFields(&totals.Sum), totals))).appendTo(nil))
	return out.Flush()
}
