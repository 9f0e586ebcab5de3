package report

import (
	"cmp"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

// ratio keeps more digits than any reading has, and drops the noise of floats.
func ratio(name string, value float64, known bool) field {
	f := field{name: name, literal: true}
	if known {
		f.text = strconv.FormatFloat(math.Round(value*1e12)/1e12, 'f', -1, 64)
	}
	return f
}

func instant(name string, t time.Time, zone *time.Location) field {
	return field{name: name, text: t.In(zone).Format(time.RFC3339)}
}

func (r Windows) fields(w *query.Window) []field {
	zone := r.Now.Location()
	return append([]field{
		{name: "agent", text: w.Agent}, {name: "home", text: w.Home}, {name: "account", text: w.Account},
		{name: "plan", text: cmp.Or(w.Plan, count.Unknown)}, {name: "limit", text: w.Limit}, {name: "window", text: w.Window},
		instant("starts_at", w.StartsAt, zone), instant("resets_at", w.ResetsAt, zone),
		ratio("used_ratio", w.Used, true), ratio("unexplained_ratio", w.Unexplained, w.Shared),
		dollars("usd_per_window", w.Worth, w.Worth > 0), {name: "estimate", text: "true", literal: true},
	}, sumFields(&w.Sum)...)
}

// WriteJSON writes one object, with a line for each window.
func (r Windows) WriteJSON(w io.Writer) error {
	return writeRows(w, r.Style, r.Windows, &r.Totals, func(window *query.Window) object {
		sessions := []object{}
		for _, s := range window.Sessions {
			o := object{{name: "key", text: s.ID}, {name: "project", text: s.Project}, ratio("used_ratio", s.Used, window.Shared)}
			sessions = append(sessions, append(o, sumFields(&s.Sum)...))
		}
		o := withModels(r.fields(window), &query.Row{Sum: window.Sum, Models: window.Models})
		ended := field{name: "ended_at", literal: true}
		if !window.EndedAt.IsZero() {
			ended = instant(ended.name, window.EndedAt, r.Now.Location())
		}
		return append(o, ended, dollars("past_limit_usd", window.PastLimit.Cost, window.PastLimit.Priced()), list("sessions", sessions))
	})
}

// WriteCSV writes a row for each window, without its sessions.
func (r Windows) WriteCSV(w io.Writer) error {
	return writeCSV(w, r.Style, &query.Window{}, r.Windows, r.fields)
}
