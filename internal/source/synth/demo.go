package synth

import (
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

// UnpricedModel is a model of the demo that no price table knows.
const UnpricedModel = "local-coder-32b"

// Demo is the home of one made-up developer: 30 days of working hours, and a
// session that is still going on.
type Demo struct {
	home string
	g    *generator
	// closed is the truth of all threads but live.
	closed Truth
	live   *Thread
	// left is the number of requests until live's turn ends.
	left int
}

// NewDemo writes the 30 days up to o.End, in its time zone. It ignores o.Bytes and o.Days.
func NewDemo(home string, o Options) (*Demo, error) {
	// A reading depends on all requests before it, so a rehearsal with the same seed finds those first.
	var requests []Request
	rehearsal := o
	rehearsal.Observe = func(r Request) { requests = append(requests, r) }
	rehearsed, _ := newDemo(rehearsal, func(time.Time) string { return "null" })

	d, threads := newDemo(o, newDemoQuota(rehearsed.g.end, requests).reading)
	d.home = home
	for _, t := range threads {
		if err := t.flush(home); err != nil {
			return nil, err
		}
		d.closed = d.closed.Add(t.Truth)
	}
	return d, d.live.flush(home)
}

// newDemo makes the history and the live session in memory. It returns the threads of the history.
func newDemo(o Options, quota func(time.Time) string) (*Demo, []*Thread) {
	d := &Demo{g: newGenerator(o)}
	d.g.quota = quota
	d.g.demo = true
	threads := d.history()
	d.live = d.g.thread(d.anySetup(), d.g.end.Add(-20*time.Minute))
	for at := d.live.now; !at.After(d.g.end); at = at.Add(30 * time.Second) {
		d.step(at)
	}
	return d, threads
}

// Truth is what has been written so far.
func (d *Demo) Truth() Truth { return d.closed.Add(d.live.Truth) }

// Step appends one request, made at now.
func (d *Demo) Step(now time.Time) error {
	d.step(now)
	return d.live.flush(d.home)
}

func (d *Demo) step(now time.Time) {
	if d.left == 0 && d.live.Truth.Requests > 120 {
		d.closed = d.Truth()
		d.live = d.g.thread(d.anySetup(), now)
	}
	t := d.live
	t.now = now.Truncate(time.Millisecond)
	if d.left == 0 {
		t.beginTurn()
		d.left = 2 + d.g.IntN(6)
	}
	tool := d.anyTool()
	// A rate shows only what goes on now, so the live session polls too.
	if t.Truth.Requests%12 == 5 {
		tool = poll
	}
	t.request(tool)
	d.left--
	if d.left == 0 {
		d.endTurn(t)
	}
}

func (d *Demo) history() []*Thread {
	g := d.g
	var threads []*Thread
	year, month, today := g.end.Date()
	for ago := 29; ago >= 0; ago-- {
		morning := time.Date(year, month, today-ago, 8, 30, 0, 0, g.end.Location())
		sessions := 4 + g.IntN(3) + (29-ago)/12
		if weekday := morning.Weekday(); weekday == time.Saturday || weekday == time.Sunday {
			sessions = g.IntN(3)
		}
		for range sessions {
			threads = append(threads, d.session(d.anySetup(), morning.Add(g.wait(0, 9*time.Hour)), 3+g.IntN(9))...)
		}
	}
	// Whatever the hour, the last few show every kind of usage.
	for i, s := range []setup{
		{paginated: true, git: true, model: UnpricedModel, effort: "medium", project: "data-pipeline"},
		{paginated: true, git: true, effort: "medium", project: "docs-site"},
	} {
		threads = append(threads, d.session(s, g.end.Add(-time.Duration(3+i)*time.Hour), 1)...)
	}
	for i := range 3 {
		threads = append(threads, d.session(d.anySetup(), g.end.Add(-time.Duration(1+i)*50*time.Minute), 5)...)
	}
	return append(threads, d.wasteful(g.end.Add(-160*time.Minute)))
}

// wasteful is a session with something to find: it polls a slow command, and is left for a break.
func (d *Demo) wasteful(start time.Time) *Thread {
	t := d.g.thread(setup{paginated: true, git: true, compacts: true, model: "gpt-5.5", effort: "high", project: "checkout-api"}, start)
	t.verbosity = 2
	for _, polls := range []int{0, 45, 0, 12} {
		t.beginTurn()
		for i := range 9 + polls {
			t.now = t.now.Add(d.g.wait(8*time.Second, 20*time.Second))
			if i < 9 {
				t.request(usage.ToolCommand)
			} else {
				t.request(poll)
			}
		}
		t.completeTurn("")
		t.now = t.now.Add(17 * time.Minute)
		t.cacheLapsed = true
	}
	return t
}

// session returns a thread and its subagents. Nothing in them is later than the history's end.
func (d *Demo) session(s setup, start time.Time, turns int) []*Thread {
	const longestTurn = 15 * time.Minute
	g, lastStart := d.g, d.g.end.Add(-longestTurn)
	if start.After(lastStart) {
		return nil
	}
	t := g.thread(s, start)
	threads := []*Thread{t}
	for ; turns > 0 && !t.now.After(lastStart); turns-- {
		t.beginTurn()
		for range min(1+g.logNormal(6, 1), 28) {
			t.now = t.now.Add(g.wait(2*time.Second, 25*time.Second))
			t.request(d.anyTool())
		}
		if s.parent == nil && g.chance(0.15) {
			helper := setup{paginated: true, git: true, model: "gpt-5.4-mini", effort: "low", project: s.project, parent: t}
			threads = append(threads, d.session(helper, t.now, 2)...)
			t.request(usage.ToolSubagent)
		}
		d.endTurn(t)
		pause := g.wait(20*time.Second, 6*time.Minute)
		t.now = t.now.Add(pause)
		t.cacheLapsed = pause > 5*time.Minute
	}
	return threads
}

func (d *Demo) endTurn(t *Thread) {
	switch n := d.g.IntN(100); {
	case n < 7:
		t.interruptTurn()
	case n < 11:
		t.completeTurn(pick(d.g, "usage_limit_exceeded", "context_window_exceeded", "other"))
	default:
		t.completeTurn("")
	}
}

// In the lists below, a value is as likely as it is frequent.

func (d *Demo) anySetup() setup {
	g := d.g
	return setup{
		paginated: true,
		compacts:  true,
		git:       true,
		model:     pick(g, "gpt-6.2-sol", "gpt-6.2-sol", "gpt-6.2-sol", "gpt-6.2-sol", "gpt-5.5", "gpt-6.1-terra", "gpt-6.1-terra", "gpt-5.3-codex"),
		tier:      pick(g, "", "", "", "", "", "", "", "", "priority", "flex"),
		effort:    pick(g, "low", "medium", "medium", "high"),
		project: pick(g, "checkout-api", "checkout-api", "checkout-api", "checkout-api", "web-app", "web-app", "web-app",
			"data-pipeline", "data-pipeline", "mobile", "infra", "docs-site"),
	}
}

func (d *Demo) anyTool() usage.Tool {
	if d.g.chance(0.55) {
		return usage.ToolCommand
	}
	return pick(d.g, usage.ToolFileChange, usage.ToolFileChange, usage.ToolFileChange, usage.ToolFileChange,
		usage.ToolMCP, usage.ToolMCP, usage.ToolWebSearch, usage.ToolPlan, usage.ToolOther)
}
