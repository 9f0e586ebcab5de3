package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// window is a quota window, and the link to its page.
type window struct {
	*query.Window
	// Brief is When, but without the times of day of a long window.
	When, Brief, URL string
}

func (v *visit) newWindow(w *query.Window) window {
	when := v.nameOf(query.Span{Start: w.StartsAt, End: w.EndsAt()})
	brief := when
	if w.EndsAt().Sub(w.StartsAt) > 24*time.Hour {
		brief = v.date(w.StartsAt) + " – " + v.date(w.EndsAt())
	}
	return window{w, when, brief, v.windowURL(w.Home, w.Limit, w.Window, w.Readings[0].Time())}
}

// windowURL leads to the window of which there was a reading at some time.
func (v *visit) windowURL(home, limit, name string, at time.Time) string {
	return v.Place.Bare("window").With("home", home).With("limit", limit).With("window", name).With("at", at.UTC().Format(time.RFC3339Nano)).URL()
}

// Meter is the window's bar.
func (w window) Meter() meter { return meter{Filled: w.Used, Tone: tone(w.Used, 0.75, 0.9)} }

// Value is what 100% is worth, in words.
func (w window) Value() string {
	if w.Worth == 0 {
		return "–"
	}
	return "~" + human.USD(w.Worth, human.Cents)
}

// Elsewhere reports whether the window was used, but by no request in the logs.
func (w window) Elsewhere() bool { return w.Used > 0 && w.Requests == 0 }

// Foreign is the unexplained part, in words.
func (w window) Foreign() string {
	switch {
	case w.Elsewhere():
		return reading(w.Used)
	case w.Shared:
		return "~" + human.Percent(w.Unexplained)
	}
	return "–"
}

type windowPage struct {
	*visit
	window
	// Status says when the window resets, and Outlook whether it lasts until then.
	Status, Outlook string
	// Rest is what is left. It is empty once the window has reset.
	Rest string
	// Like leads to the windows of the same home, limit and length.
	Like string
	// During is the overview of the window's time.
	During   place
	Use      curve
	Sessions []windowSession
	Pager    pager
}

type windowSession struct {
	ranked
	Used float64
}

func newWindowPage(v *visit) (*windowPage, error) {
	w, err := v.findWindow()
	if err != nil {
		return nil, err
	}
	v.Title = w.Title()
	v.subtitle = v.newWindow(w).When + " · " + w.Home
	v.warnOfUsage(w.Sum, nil)
	p := &windowPage{visit: v, window: v.newWindow(w), Status: v.reset(w.ResetsAt), Outlook: v.outlook(w.RunsOutAt(v.Now)), Use: v.use(w)}
	if !w.EndedAt.IsZero() {
		p.Status = "Ended early, " + human.Ago(w.EndedAt, v.Now) + ": it was reset, or the account changed"
	} else if w.ResetsAt.After(v.Now) {
		p.Rest = restOf(w.Used)
	}
	p.Like = like(v.Place.Bare("windows").Between("", ""), w).URL()
	p.During = v.duringWindow(w, w.Sum)
	if p.Pager, err = v.newPager(len(w.Sessions)); err != nil {
		return nil, err
	}
	for _, s := range onPage(w.Sessions, p.Pager) {
		link := v.duringWindow(w, s.Sum).At("session/" + url.PathEscape(s.ID)).URL()
		row := ranked{Share: query.Share{Name: s.ID, Sum: s.Sum}, URL: link, Size: s.Used / max(w.Used, 1e-9)}
		row.Session = &sessionRow{Project: s.Project, Title: v.titleOf(s.ID)}
		p.Sessions = append(p.Sessions, windowSession{row, s.Used})
	}
	return p, nil
}

// restOf is taken from the reading as it is shown, so that the two add up to 100%.
func restOf(used float64) string {
	shown, _ := strconv.ParseFloat(strings.TrimSuffix(reading(used), "%"), 64) // A reading is always a number.
	return reading(max(100-shown, 0) / 100)
}

// duringWindow is the overview of a window's time. The stated reset drifts, so the span is widened to hold some requests of the window.
func (v *visit) duringWindow(w *query.Window, requests query.Sum) place {
	span := query.Span{Start: w.StartsAt, End: w.EndsAt()}
	if requests.Last != 0 {
		span.Start = time.UnixMilli(min(span.Start.UnixMilli(), requests.First))
		span.End = time.UnixMilli(max(span.End.UnixMilli(), requests.Last+1))
	}
	dated := v.during(span)
	return v.Place.Bare("").Between(dated.Since, dated.Until)
}

// ForeignMeter is the bar of the unexplained part.
func (p *windowPage) ForeignMeter() meter {
	return meter{Filled: p.Unexplained / max(p.Used, 1e-9), Tone: "hatched"}
}

// like narrows a place to the windows of one home, limit and length.
func like(p place, w *query.Window) place {
	return p.Narrowed("home", w.Home).Narrowed("limit", w.Limit).Narrowed("window", w.Window)
}

// findWindow returns the window that the URL names: the one first read at its time, else the latest before.
func (v *visit) findWindow() (*query.Window, error) {
	values := v.request.URL.Query()
	var where []string
	for _, name := range []string{"home", "limit", "window", "at"} {
		if !values.Has(name) {
			continue
		}
		v.Place = v.Place.With(name, values.Get(name))
		if name != "at" {
			where = append(where, query.Exactly(name, values.Get(name)))
		}
	}
	filter, err := query.ParseWindowFilter(where)
	if err != nil {
		return nil, badRequest(err)
	}
	text := cmp.Or(values.Get("at"), "now")
	at, err := v.calendar.Parse(text, v.Now)
	if err != nil {
		return nil, badRequest(fmt.Errorf("at is %q; %w", text, err))
	}
	// A window's name is its length, and so says how far back it can begin.
	name := values.Get("window")
	earliest, err := v.calendar.Parse(name, at.End)
	if err != nil {
		return nil, badRequest(fmt.Errorf("window is %q; it must be a window's length, such as 5h or 7d", name))
	}
	report, err := query.WindowQuery{Span: query.Span{Start: earliest.Start, End: at.End.Add(time.Millisecond)}, Filter: filter}.Read(v.ledger)
	if err != nil {
		return nil, err
	}
	if len(report.Windows) == 0 {
		return nil, notFound(fmt.Errorf("the logs show no such %s window at %s", name, v.moment(at.End)))
	}
	if i := slices.IndexFunc(report.Windows, func(w *query.Window) bool { return w.Readings[0].Millis == at.End.UnixMilli() }); i >= 0 {
		return report.Windows[i], nil
	}
	return slices.MaxFunc(report.Windows, func(a, b *query.Window) int { return a.ObservedAt().Compare(b.ObservedAt()) }), nil
}

// use draws the readings over the whole length of a window.
func (v *visit) use(w *query.Window) (c curve) {
	for _, height := range []float64{0, 0.25, 0.5, 0.75, 1} {
		c.Rules = append(c.Rules, rule{human.Percent(height), height})
	}
	span := query.Span{Start: w.StartsAt, End: w.EndsAt()}
	length := max(span.End.Sub(span.Start), time.Minute)
	x := func(t time.Time) float64 { return float64(t.Sub(span.Start)) / float64(length) }
	before := w.Readings[0].Used
	for _, r := range w.Readings {
		c.add(x(r.Time()), before)
		c.add(x(r.Time()), r.Used)
		before = r.Used
	}
	c.Dots = []mark{{X: x(w.ObservedAt()), Y: w.Used, Text: "The last reading, at " + v.Clock(w.ObservedAt())}}
	if span.Has(v.Now) {
		c.Cuts = []mark{{X: x(v.Now), Text: "Now"}}
	}
	for i := range timeTicks {
		t := span.Start.Add(length / (timeTicks - 1) * time.Duration(i))
		if text := v.tick(t, span); i == 0 || text != c.Ticks[len(c.Ticks)-1].Text {
			c.Ticks = append(c.Ticks, mark{X: x(t), Text: text})
		}
	}
	return c
}
