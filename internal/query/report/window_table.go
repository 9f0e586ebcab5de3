package report

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Windows is an answer about quota windows that can be written.
type Windows struct {
	*query.WindowReport
	Style
	// Now is in the user's zone.
	Now time.Time
	// Narrowed says that the query asked for only some windows.
	Narrowed bool
}

// WriteTable writes each window, with the sessions that used most of it.
func (r Windows) WriteTable(w io.Writer) error {
	d := document{Style: r.Style}
	switch {
	case len(r.Windows) > 0:
		table := r.table(true)
		if !r.fits(table) {
			table = r.table(false)
		}
		d.table(table)
		d.say(r.notes()...)
	case r.Narrowed:
		d.say("No quota window matches.")
	default:
		d.say("The logs hold no quota windows. Codex logs them when it is signed in with a ChatGPT plan.",
			"For a Claude plan, run 'codex-exporter statusline install'.")
	}
	return d.writeTo(w)
}

func (r Windows) table(withHits bool) *human.Table {
	t := &human.Table{Right: rightOf(2, 3, 4, 5, 6)}
	add := t.Add
	if !withHits {
		const hits = 4
		t.Right = rightOf(2, 3, 4, 5)
		add = func(cells ...string) { t.Add(slices.Delete(cells, min(hits, len(cells)), min(hits+1, len(cells)))...) }
	}
	heading := []string{"WINDOW", "FROM - TO", "USED", "REQUESTS", "CACHE HITS", "COST", "100% IS WORTH"}
	if len(r.Titles) > 0 && !r.Markdown {
		heading = append(heading, "TITLE")
	}
	add(heading...)
	t.Rule()
	for _, w := range r.Windows {
		worth := ""
		if w.Worth > 0 {
			worth = "~" + human.USD(w.Worth, human.Cents)
		}
		when := r.during(w.StartsAt, w.EndsAt())
		if !w.EndedAt.IsZero() {
			when += " !"
		}
		add(r.name(w), when, human.Percent(w.Used), human.Thousands(w.Requests), hitRate(&w.Sum), w.MarkedPrice(), worth)
		for _, row := range r.sessionRows(w) {
			add(row...)
		}
	}
	return t
}

// name has as much as tells a window from the others.
func (r Windows) name(w *query.Window) string {
	name := w.Window
	if w.Limit != w.Agent {
		name += " " + cmp.Or(w.LimitName, w.Limit)
	}
	differs := func(of func(*query.Window) string) bool {
		return of(w) != "" && of(w) != count.Unknown && slices.ContainsFunc(r.Windows, func(other *query.Window) bool { return of(other) != of(w) })
	}
	var notes []string
	for _, of := range []func(*query.Window) string{
		func(w *query.Window) string { return strings.Join(w.Homes, "+") },
		func(w *query.Window) string { return w.Plan },
		func(w *query.Window) string { return w.Account },
	} {
		if differs(of) {
			notes = append(notes, of(w))
		}
	}
	if notes != nil {
		name += " (" + strings.Join(notes, ", ") + ")"
	}
	return name
}

func (r Windows) during(first, last time.Time) string { return during(first, last, r.Now, " - ") }

// during gives two times in now's zone, with as little of their dates as will do.
func during(first, last, now time.Time, between string) string {
	first, last = first.In(now.Location()), last.In(now.Location())
	layout := "2 Jan 15:04"
	if first.Year() != now.Year() {
		layout = "2006-01-02 15:04"
	}
	if first.Format(layout) == last.Format(layout) && last.Sub(first) < time.Minute {
		return first.Format(layout)
	}
	if first.Format(time.DateOnly) == last.Format(time.DateOnly) {
		return first.Format(layout) + between + last.Format("15:04")
	}
	return first.Format(layout) + between + last.Format(layout)
}

func (r Windows) sessionRows(w *query.Window) (rows [][]string) {
	// The fewer the windows, the more room each has.
	shown := min(len(w.Sessions), max(12/len(r.Windows), 3))
	if shown == len(w.Sessions)-1 {
		shown++
	}
	share := func(ratio float64) string {
		if !w.Shared {
			return "?"
		}
		return "~" + human.Percent(ratio)
	}
	add := func(name, when string, s *query.WindowSession) {
		row := []string{name, when, share(s.Used), human.Thousands(s.Requests), hitRate(&s.Sum), s.MarkedPrice()}
		if title := r.title(s.ID); title != "" {
			row = append(row, "", title)
		}
		rows = append(rows, row)
	}
	for _, s := range w.Sessions[:shown] {
		add(human.ShortID(s.ID)+" "+human.Clip(s.Project, 24), r.during(time.UnixMilli(s.First), s.LastActive()), s)
	}
	if others := w.Sessions[shown:]; len(others) > 0 {
		var rest query.WindowSession
		for _, s := range others {
			rest.Merge(&s.Sum)
			rest.Used += s.Used
		}
		add(human.Plural(len(others), "more session"), "", &rest)
	}
	if hasUnexplained(w) {
		rows = append(rows, []string{"unexplained", "", share(w.Unexplained)})
	}
	if past := &w.PastLimit; past.Requests > 0 {
		rows = append(rows, []string{"of these, past 100%", "", "", human.Thousands(past.Requests), hitRate(past), past.MarkedPrice()})
	}
	for i, row := range rows {
		row[0] = twig(i, len(rows)) + row[0]
	}
	return rows
}

// hasUnexplained leaves out a share that would show as 0%.
func hasUnexplained(w *query.Window) bool { return w.Shared && w.Unexplained >= 0.005 }

func (r Windows) notes() (notes []string) {
	for _, trend := range r.Trends() {
		notes = append(notes, r.quote(r.name(trend.Newest))+": "+trend.Conclusion()+".")
	}
	notes = append(notes, "Shares and worth are estimates, from how the readings of the plan's windows rose with the cost.")
	if slices.ContainsFunc(r.Windows, hasUnexplained) {
		notes = append(notes, "Unexplained use came from another device, the web, or a change by the vendor.")
	}
	if slices.ContainsFunc(r.Windows, func(w *query.Window) bool { return !w.Shared }) {
		notes = append(notes, "? marks a window with too few readings to divide.")
	}
	if slices.ContainsFunc(r.Windows, func(w *query.Window) bool { return !w.EndedAt.IsZero() }) {
		notes = append(notes, "! marks a window that ended before its reset: it was reset early, or the account changed.")
	}
	notes = append(notes, markNotes(&r.Totals.Sum)...)
	return append(notes, r.Totals.PriceBasis()+".")
}
