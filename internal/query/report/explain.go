package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

// These bound the lists of an explanation, so that it fits a screen.
const (
	turnsShown    = 3
	sessionsShown = 3
	othersShown   = 3
	// advised is how many lines of advice there are.
	advised = 3
)

// Explanation is an answer to explain that can be written.
type Explanation struct {
	*query.Explanation
	Style
	// Now is in the user's zone.
	Now time.Time
	// Where holds the conditions of --where.
	Where []string
	// Content says that the single items were asked for.
	Content bool
}

// WriteText writes the answer first, and then what supports it.
func (x Explanation) WriteText(w io.Writer) error {
	d := &document{Style: x.Style}
	if x.Totals.Last == 0 {
		d.say(x.subject()+" has no usage.", x.latestUsage())
		return d.writeTo(w)
	}
	d.say(slices.Concat(x.headline(), x.comparison(), x.plans())...)
	d.table(x.sources())
	if x.Content {
		x.addItems(d)
	}
	x.addFindings(d)
	if advice := x.advice(); len(advice) > 0 {
		d.say(advice...)
	}
	if x.Session == nil {
		d.table(x.sessions())
		x.addTurns(d, othersShown)
	} else {
		x.addTurns(d, turnsShown)
		x.addContext(d)
		x.addSubagents(d)
	}
	d.say(x.notes()...)
	return d.writeTo(w)
}

// latestUsage leads from an empty answer to one that has something.
func (x Explanation) latestUsage() string {
	switch {
	case x.Session != nil:
		return "`codex-exporter report session` lists the sessions that have."
	case x.Newest == 0:
		return whereToLook
	}
	day := time.UnixMilli(x.Newest).In(x.Now.Location()).Format(time.DateOnly)
	return "The latest request is from " + day + "; `codex-exporter explain --since " + day + "` shows that day."
}

// subject names all that narrows the answer, so that a part's cost is not taken for the whole.
func (x Explanation) subject() string {
	subject := "The work"
	if s := x.Session; s != nil {
		subject = "Session " + human.ShortID(s.ID)
		if s.Project != "" && s.Project != count.Unknown {
			subject += " in " + s.Project
		}
	}
	subject += x.span()
	if len(x.Where) > 0 {
		subject += " with " + strings.Join(x.Where, ", ")
	}
	return x.quote(subject)
}

func (x Explanation) span() string {
	switch start, end := x.Span.Start, x.Span.End; {
	case start.IsZero() && end.IsZero():
		return ""
	case end.IsZero():
		return " since " + human.Clock(start, x.Now)
	case start.IsZero():
		return " until " + human.Clock(end, x.Now)
	}
	return " from " + during(x.Span.Start, x.Span.End, x.Now, " to ")
}

func (x Explanation) headline() []string {
	t := &x.Totals
	cost := "cost " + t.MarkedPrice()
	if !t.Priced() {
		cost = "used " + human.Brief(t.Unpriced) + " tokens that have no price"
	}
	parts := human.Plural(len(x.Sessions), "session")
	if x.Session != nil {
		parts = human.Plural(len(x.Turns), "turn") + ", " + during(time.UnixMilli(t.First), t.LastActive(), x.Now, " to ")
	}
	lines := []string{fmt.Sprintf("%s %s: %s in %s.", x.subject(), cost, human.Plural(t.Requests, "request"), parts)}
	if x.Session != nil && x.title(x.Session.ID) != "" {
		lines = append(lines, "Title: "+x.title(x.Session.ID))
	}
	model := "It all went to " + x.quote(x.Models[0].Name)
	if len(x.Models) > 1 {
		model = "The largest part went to " + x.quote(x.Models[0].Name) + " (" + x.Models[0].MarkedPrice() + ")"
	}
	return append(lines, fmt.Sprintf("%s, and %s of the input came from the cache.", model, human.Percent(t.HitRate())))
}

// shareOf is a part's share of the whole cost.
func (x Explanation) shareOf(part *query.Sum) string { return shareOf(part, &x.Totals) }

func (x Explanation) addFindings(d *document) {
	if len(x.Findings) == 0 {
		d.say("Nothing went on cache misses, waiting, surcharges or subagents.")
		return
	}
	t := &human.Table{Right: rightOf(1, 2, 3)}
	t.Add("FINDING", "REQUESTS", "COST", "SHARE", "")
	findings, causes := x.foldMisses()
	for _, f := range findings {
		var remark string
		if f.Kind == query.CacheMiss {
			remark = causes
		}
		t.Add(f.Title, human.Thousands(f.Requests), f.MarkedPrice(), x.shareOf(&f.Sum), remark)
	}
	d.table(t)
}

// ranking heads a list that may show only its dearest rows.
func ranking(noun string, shown, all int) string {
	if all > shown {
		return fmt.Sprintf("%s (%d of %s)", noun, shown, human.Thousands(int64(all)))
	}
	return noun
}

func (x Explanation) sessions() *human.Table {
	t := &human.Table{Right: rightOf(3, 4, 5)}
	t.Add(ranking("SESSION", sessionsShown, len(x.Sessions)), "PROJECT", "LAST ACTIVE", "REQUESTS", "COST", "SHARE")
	for _, s := range x.Sessions[:min(len(x.Sessions), sessionsShown)] {
		row := []string{
			human.ShortID(s.ID), human.Clip(s.Project, 24), human.Clock(s.LastActive(), x.Now),
			human.Thousands(s.Requests), s.MarkedPrice(), x.shareOf(&s.Sum),
		}
		if title := x.title(s.ID); title != "" {
			row = append(row, title)
		}
		t.Add(row...)
	}
	return t
}

func (x Explanation) addTurns(d *document, n int) {
	if len(x.Turns) == 0 {
		return
	}
	t := &human.Table{Right: rightOf(2, 3, 4, 5)}
	t.Add(ranking("TURN", n, len(x.Turns)), "BEGAN", "REQUESTS", "CONTEXT", "COST", "SHARE", "")
	for _, turn := range x.DearestTurns(n) {
		name := strconv.Itoa(turn.Number)
		if x.Session == nil {
			name = "in " + human.ShortID(turn.Session)
		}
		context := ""
		if turn.Context > 0 {
			context = human.Brief(turn.Context)
		}
		t.Add(name, human.Clock(time.UnixMilli(turn.First), x.Now), human.Thousands(turn.Requests),
			context, turn.MarkedPrice(), x.shareOf(&turn.Sum), remarks(turn))
	}
	d.table(t)
}

func remarks(turn *query.Turn) string {
	var parts []string
	if turn.Subagents.Last != 0 {
		parts = append(parts, "subagents "+turn.Subagents.MarkedPrice())
	}
	if turn.Missed > 0 {
		parts = append(parts, "missed "+human.Brief(turn.Missed))
	}
	if turn.Polling > 0 {
		parts = append(parts, human.Plural(turn.Polling, "poll"))
	}
	if turn.Compactions > 0 {
		parts = append(parts, "compacted")
	}
	if turn.Status != "" && turn.Status != usage.Completed {
		parts = append(parts, string(turn.Status))
	}
	return strings.Join(parts, ", ")
}

func (x Explanation) addContext(d *document) {
	peak := x.Peak()
	if len(x.Context) < 2 || peak.Input == 0 {
		return
	}
	line := fmt.Sprintf("The context began at %s tokens, and peaked at %s", human.Brief(x.Context[0].Input), human.Brief(peak.Input))
	if peak.Window > 0 {
		line += " (" + human.Percent(float64(peak.Input)/float64(peak.Window)) + " of the limit)"
	}
	if n := len(x.Compactions); n > 0 {
		line += ", with " + human.Plural(n, "compaction")
	}
	d.say(line+".", sparkline(x.Context, peak.Input))
}

// sparkline draws the largest request of each part of a session.
func sparkline(points []query.ContextPoint, peak int64) string {
	const widest = 60
	bars := []rune("▁▂▃▄▅▆▇█")
	line := make([]rune, min(len(points), widest))
	for i, p := range points {
		column := i * len(line) / len(points)
		line[column] = max(line[column], bars[p.Input*int64(len(bars)-1)/peak])
	}
	return string(line)
}

func (x Explanation) addSubagents(d *document) {
	if len(x.Subagents) == 0 {
		return
	}
	t := &human.Table{Right: rightOf(3, 4, 5)}
	t.Add(ranking("SUBAGENT", othersShown, len(x.Subagents)), "ROLE", "MODEL", "REQUESTS", "COST", "SHARE")
	for _, s := range x.Subagents[:min(len(x.Subagents), othersShown)] {
		t.Add(human.ShortID(s.Session.ID), string(s.Session.Role), s.Model, human.Thousands(s.Requests), s.MarkedPrice(), x.shareOf(&s.Sum))
	}
	d.table(t)
}

func (x Explanation) notes() (notes []string) {
	if x.Session == nil {
		notes = append(notes, "For one session: `codex-exporter explain "+strings.ReplaceAll(human.ShortID(x.Sessions[0].ID), "`", "")+"`.")
	}
	notes = append(notes, markNotes(&x.Totals)...)
	sums := "Sources add up to the cost, but their split within one step is an estimate."
	if len(x.Findings) > 0 {
		sums += " Findings overlap them."
	}
	return append(notes, sums, x.Totals.PriceBasis()+".")
}
