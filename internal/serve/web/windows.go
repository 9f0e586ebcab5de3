package web

import (
	"cmp"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

const (
	// Each of several series lists and draws only its latest windows.
	windowsListed = 6
	worthsDrawn   = 12
	// worthTicks is how many dates fit under the chart of worths at its narrowest.
	worthTicks = 3
)

type windowsPage struct {
	*visit
	Series []*series
	Pager  pager
	// Latest is the time of the newest reading that passes the filter. It is set only if the span has no window.
	Latest string
	// LacksClaude says that Claude Code is in use, but has no window here.
	LacksClaude bool
}

// series is the windows of one home, account, plan, limit and length.
type series struct {
	// Owner names the home and the plan, and the account if the home has had several.
	Title, Owner string
	// Rows are the newest first. All leads to the rest of Length, if some are left out.
	Rows   []window
	All    string
	Length int
	Worth  chart
	CSV    download
	// Conclusion sets the newest worth beside the earlier ones, if there are any.
	Conclusion string
}

func newWindowsPage(v *visit) (*windowsPage, error) {
	report, err := query.WindowQuery{Span: v.Place.span, Filter: v.Place.filter}.Read(v.ledger)
	if err != nil {
		return nil, err
	}
	v.Title = "Quota windows"
	v.warnOfUsage(report.Totals.Sum, nil)
	p := &windowsPage{visit: v}
	p.LacksClaude = len(v.Place.Where) == 0 &&
		slices.ContainsFunc(v.ledger.Homes.Histories(), func(h ledger.History) bool { return h.InView && h.Agent == "claude" }) &&
		!slices.ContainsFunc(report.Windows, func(w *query.Window) bool { return w.Agent == "claude" })
	if len(report.Windows) == 0 {
		return p, p.findLatest()
	}
	groups := groupWindows(report.Windows)
	drawn := worthsDrawn
	if len(groups) == 1 {
		drawn = rowsPerPage
	}
	trends := report.Trends()
	for _, windows := range groups {
		first := windows[0]
		s := &series{Title: first.Title(), Owner: ownerOf(first, report.Windows), Length: len(windows), Worth: v.worths(windows, drawn)}
		if i := slices.IndexFunc(trends, func(t query.Trend) bool { return t.Newest.SameQuota(first) }); i >= 0 {
			s.Conclusion = trends[i].Conclusion()
		}
		whole := v.seriesPlace(first)
		s.CSV = download{whole.With("format", "csv").URL(), "the windows"}
		slices.Reverse(windows)
		if len(groups) == 1 {
			if p.Pager, err = v.newPager(len(windows)); err != nil {
				return nil, err
			}
			windows = onPage(windows, p.Pager)
		} else if len(windows) > windowsListed && whole.URL() != v.Place.URL() {
			windows = windows[:windowsListed]
			s.All = whole.URL()
		}
		for _, w := range windows {
			s.Rows = append(s.Rows, v.newWindow(w))
		}
		p.Series = append(p.Series, s)
	}
	return p, nil
}

func (p *windowsPage) findLatest() error {
	report, err := query.WindowQuery{Last: 1, Filter: p.Place.filter}.Read(p.ledger)
	if err == nil && len(report.Windows) > 0 {
		p.Latest = p.moment(report.Windows[0].ObservedAt())
	}
	return err
}

// seriesPlace has all windows of one series in the present span.
func (v *visit) seriesPlace(w *query.Window) place {
	return like(v.Place.At("windows"), w).Narrowed("plan", cmp.Or(w.Plan, count.Unknown)).Narrowed("account", w.Account)
}

func ownerOf(w *query.Window, all []*query.Window) string {
	owner := w.Home
	if w.Plan != "" {
		owner += " · " + w.Plan + " plan"
	} else if slices.ContainsFunc(all, func(other *query.Window) bool { return other.Home == w.Home && other.Plan != "" }) {
		owner += " · plan not logged"
	}
	if slices.ContainsFunc(all, func(other *query.Window) bool { return other.Home == w.Home && other.Account != w.Account }) {
		owner += " · account " + w.Account
	}
	return owner
}

// groupWindows divides windows into series, and keeps their order of time. A home's series that are in use come first.
func groupWindows(windows []*query.Window) (groups [][]*query.Window) {
	for _, w := range windows {
		i := slices.IndexFunc(groups, func(group []*query.Window) bool { return group[0].SameQuota(w) })
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], w)
	}
	slices.SortStableFunc(groups, func(a, b []*query.Window) int {
		return cmp.Or(cmp.Compare(a[0].Home, b[0].Home), b[len(b)-1].ObservedAt().Compare(a[len(a)-1].ObservedAt()))
	})
	return groups
}

// worths draws what 100% was worth in the latest windows that show it.
func (v *visit) worths(windows []*query.Window, drawn int) (c chart) {
	windows = slices.DeleteFunc(slices.Clone(windows), func(w *query.Window) bool { return w.Worth == 0 })
	windows = windows[max(len(windows)-drawn, 0):]
	var highest float64
	for _, w := range windows {
		highest = max(highest, 100*w.Worth.USD())
	}
	rules, ceiling := axis(highest, c.label)
	c.Rules = rules
	every := (len(windows) + worthTicks - 1) / worthTicks
	var lastTick string
	for i, of := range windows {
		w := v.newWindow(of)
		b := bar{Name: w.When, URL: w.URL, Brief: w.StartsAt.In(v.calendar.Zone).Format("2 Jan 15:04"), Amount: w.Value(), Size: 100 * w.Worth.USD() / ceiling, Late: 2*i >= len(windows)}
		// A date stands under the middle of some bars, so that it stays clear of the chart's edges.
		if date := v.date(w.StartsAt); i%every == (every-1)/2 && date != lastTick {
			b.Tick = date
			lastTick = date
		}
		c.Bars = append(c.Bars, b)
	}
	return c
}
