package web

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// defaultDays is the span of a URL that names none, today included.
const defaultDays = 30

// The measures of a chart or a ranking.
const (
	inCost   = "cost"
	inTokens = "tokens"
)

// place is the state that a URL holds. Its methods return a changed copy, or a link.
type place struct {
	// Root leads from the present page to the overview, and Path from there to a page.
	Root, Path string
	// Dated says that the URL names a span. If Since and Until are then empty, that is all time.
	Dated        bool
	Since, Until string
	Where        []string
	// In is a measure, or empty for the one that suits the usage.
	In string
	// own holds the parameters that belong to Path, and so are not carried to other pages.
	own url.Values

	span   query.Span
	filter query.Filter
}

func (v *visit) readPlace() error {
	values, err := url.ParseQuery(v.request.URL.RawQuery)
	if err != nil {
		return err
	}
	p := &v.Place
	p.Path = strings.TrimPrefix(v.request.URL.EscapedPath(), "/")
	p.Dated = values.Has("since") || values.Has("until")
	p.Since = strings.TrimSpace(values.Get("since"))
	p.Until = strings.TrimSpace(values.Get("until"))
	p.Where = slices.DeleteFunc(values["where"], func(w string) bool { return strings.TrimSpace(w) == "" })
	if agent := values.Get("agent"); agent != "" {
		p.Where = append(p.Where, "agent="+agent)
	}
	p.In = values.Get("in")
	if p.In != "" && p.In != inCost && p.In != inTokens {
		return fmt.Errorf("in is %q; it must be %s or %s", p.In, inCost, inTokens)
	}
	parse := query.ParseFilter
	if p.Path == "windows" {
		parse = query.ParseWindowFilter
	}
	if p.filter, err = parse(p.Where); err != nil {
		return err
	}
	q := v.query()
	if p.span, err = q.Between(q.Since, q.Until, q.Now); err != nil {
		return err
	}
	return checkAgents(p.filter.Values("agent"))
}

// checkAgents refuses a name that no usage can have, which would else look like no usage.
func checkAgents(patterns []string) error {
	var names []string
	for _, agent := range agents.All() {
		names = append(names, agent.Name)
	}
	for _, pattern := range patterns {
		if !slices.Contains(names, pattern) && !strings.ContainsAny(pattern, "*?") {
			return fmt.Errorf("agent is %q; it must be one of %s", pattern, strings.Join(names, ", "))
		}
	}
	return nil
}

// query is the question that the URL asks.
func (v *visit) query() query.Query {
	q := query.Query{Since: v.Place.Since, Until: v.Place.Until, Where: v.Place.Where, Calendar: v.calendar, Now: v.Now}
	if !v.Place.Dated {
		q.Since = (v.calendar.DayOf(v.Now) + 1 - defaultDays).String()
	}
	return q
}

func (p place) scope() query.Scope { return query.Scope{Span: p.span, Filter: p.filter} }

// URL is the link to the place.
func (p place) URL() string {
	values := url.Values{"where": p.Where}
	for name, list := range p.own {
		values[name] = list
	}
	if p.Dated {
		values.Set("since", p.Since)
	}
	if p.Until != "" {
		values.Set("until", p.Until)
	}
	if p.In != "" {
		values.Set("in", p.In)
	}
	return strings.TrimSuffix(p.Root+p.Path+"?"+values.Encode(), "?")
}

// At is another page, with the same span and filter.
func (p place) At(path string) place {
	p.Path = path
	p.own = nil
	return p
}

// Bare is another page, with no span or filter.
func (p place) Bare(path string) place { return place{Root: p.Root, Path: path} }

// Session is the link to a session's page.
func (p place) Session(id string) string { return p.Bare("session/" + url.PathEscape(id)).URL() }

// With sets a parameter of the page itself.
func (p place) With(name, value string) place {
	own := url.Values{name: {value}}
	for other, list := range p.own {
		if other != name {
			own[other] = list
		}
	}
	p.own = own
	return p
}

// Measured is the place in another measure.
func (p place) Measured(in string) place {
	p.In = in
	return p
}

// Between is the place with another span.
func (p place) Between(since, until string) place {
	p.Dated = true
	p.Since = since
	p.Until = until
	return p
}

// Narrowed is the place with only one value of a label.
func (p place) Narrowed(label, value string) place {
	p = p.Any(label)
	p.Where = append(p.Where, query.Exactly(label, value))
	return p
}

// Any is the place with no condition on a label.
func (p place) Any(label string) place {
	p.Where = slices.DeleteFunc(slices.Clone(p.Where), func(w string) bool {
		name, _, _ := strings.Cut(w, "=")
		return strings.Trim(name, " !") == label
	})
	return p
}

// Without is the place without one of its conditions.
func (p place) Without(where string) place {
	p.Where = slices.DeleteFunc(slices.Clone(p.Where), func(w string) bool { return w == where })
	return p
}

// during is the present place with a span, in dates where they can say it.
func (v *visit) during(span query.Span) place {
	c := v.calendar
	bound := func(t time.Time, day query.Day) string {
		if c.StartsDay(t) {
			return day.String()
		}
		return t.In(c.Zone).Format(time.RFC3339Nano)
	}
	return v.Place.Between(bound(span.Start, c.DayOf(span.Start)), bound(span.End, c.DayOf(span.End)-1))
}

// choice is one of some links, of which one may be the present page.
type choice struct {
	Name, URL string
	Current   bool
}

// Spans are the quick choices of span.
func (v *visit) Spans() (choices []choice) {
	undated := v.Place.Between("", "")
	undated.Dated = false
	add := func(name string, p place) {
		choices = append(choices, choice{name, p.URL(), p.URL() == v.Place.URL()})
	}
	add("Today", v.Place.Between("today", ""))
	add("7 days", v.Place.Between("7d", ""))
	add(strconv.Itoa(defaultDays)+" days", undated)
	add("90 days", v.Place.Between("90d", ""))
	add("All", v.Place.Between("", ""))
	return choices
}

// SpanName says the place's span in words.
func (v *visit) SpanName() string {
	p := &v.Place
	days, isDays := strings.CutSuffix(p.Since, "d")
	n, err := strconv.ParseInt(days, 10, 64)
	switch {
	case !p.Dated:
		return "Last " + human.Plural(defaultDays, "day")
	case p.Until != "" && p.Since != "":
		return v.nameOf(p.span)
	case p.Until != "":
		return "Before " + v.moment(p.span.End)
	case p.Since == "":
		return "All time"
	case isDays && err == nil:
		return "Last " + human.Plural(n, "day")
	case strings.EqualFold(p.Since, "today"):
		return "Today"
	}
	return "Since " + v.moment(p.span.Start)
}

// nameOf says a span that has both ends.
func (v *visit) nameOf(span query.Span) string {
	c := v.calendar
	start := span.Start.In(c.Zone)
	last := span.End.Add(-time.Nanosecond).In(c.Zone)
	is := func(step query.Step) bool {
		whole := c.Around(start, step)
		return whole.Start.Equal(span.Start) && whole.End.Equal(span.End)
	}
	switch {
	case is(query.Year):
		return start.Format("2006")
	case is(query.Month):
		return start.Format("January 2006")
	case is(query.Date):
		return start.Format("Mon ") + v.date(start)
	case span.End.Sub(start) < time.Minute:
		return start.Format("Mon ") + v.date(start) + start.Format(", 15:04")
	case c.SameDay(start, last):
		return start.Format("Mon ") + v.date(start) + start.Format(", 15:04–") + span.End.In(c.Zone).Format("15:04")
	case c.SameDay(last, span.End):
		return v.moment(start) + " – " + v.moment(span.End)
	}
	return v.moment(start) + " – " + v.date(last)
}

// date has the year unless that is the present one.
func (v *visit) date(t time.Time) string {
	t = t.In(v.calendar.Zone)
	return strings.TrimSuffix(t.Format("2 Jan 2006"), v.Now.Format(" 2006"))
}

// moment has the time of day unless the day starts then.
func (v *visit) moment(t time.Time) string {
	if v.calendar.StartsDay(t) {
		return v.date(t)
	}
	return v.date(t) + t.In(v.calendar.Zone).Format(", 15:04")
}

// FormSince is the start of the span, as the form shows it.
func (v *visit) FormSince() string { return v.query().Since }
