package query

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

var simStart = time.Date(2026, 10, 5, 0, 0, 0, 0, time.UTC)

func spent(s *usage.Session, at time.Time, usd float64) *count.Entry {
	return &count.Entry{
		Event: usage.Event{Kind: usage.KindRequest, Time: at, Session: s, Request: usage.Request{Model: "m", Tokens: usage.Tokens{Output: 1000}}},
		Home:  "codex", Price: count.Charge{Priced: true, Cost: pricing.Cost{Output: pricing.NanoUSD(usd * 1e9)}},
	}
}

func read(s *usage.Session, at time.Time, w usage.Window) *count.Entry {
	limit := usage.RateLimit{Limit: "codex", Windows: [2]usage.Window{w}}
	return &count.Entry{Event: usage.Event{Kind: usage.KindRateLimit, Time: at, Session: s, RateLimit: limit}, Home: "codex"}
}

// entryList stands in for a ledger.
type entryList []*count.Entry

func (l *entryList) Add(e *count.Entry) { *l = append(*l, e) }

func (l *entryList) windows() *WindowReport {
	report, _ := WindowQuery{}.answer(func(_ Span, emit func(*count.Entry)) error {
		for _, e := range *l {
			emit(e)
		}
		return nil
	}, Span{}, time.Time{})
	return report
}

// story writes a request a minute into a window that begins at simStart.
type story struct {
	log      entryList
	now      time.Time
	resets   time.Time
	sessions map[string]*usage.Session
	// edit, if set, changes each entry.
	edit func(*count.Entry)
}

func newStory() *story {
	return &story{now: simStart, resets: simStart.Add(5 * time.Hour), sessions: map[string]*usage.Session{}}
}

// ask makes a request for each reading. A negative reading is none.
func (s *story) ask(id string, usd float64, percents ...float64) {
	if s.sessions[id] == nil {
		s.sessions[id] = &usage.Session{Agent: "codex", ID: id, Root: id, Account: count.Unknown}
	}
	for _, percent := range percents {
		s.now = s.now.Add(time.Minute)
		entries := []*count.Entry{spent(s.sessions[id], s.now, usd)}
		if percent >= 0 {
			entries = append(entries, read(s.sessions[id], s.now, usage.Window{Length: 5 * time.Hour, UsedPercent: percent, ResetsAt: s.resets}))
		}
		for _, e := range entries {
			if s.edit != nil {
				s.edit(e)
			}
			s.log.Add(e)
		}
	}
}

func describe(r *WindowReport) string {
	var windows []string
	for _, w := range r.Windows {
		text := fmt.Sprintf("%.0f%% for $%.0f:", 100*w.Used, w.Cost.USD())
		if !w.Shared {
			windows = append(windows, text+" no figure")
			continue
		}
		for _, s := range w.Sessions {
			text += fmt.Sprintf(" %s %.1f,", s.ID, 100*s.Used)
		}
		windows = append(windows, text+fmt.Sprintf(" unexplained %.1f, worth $%.2f", 100*w.Unexplained, w.Worth.USD()))
	}
	return strings.Join(windows, "; ")
}

// In these, $1 takes 5 points, so that 100% is worth $20.
func TestWindows(t *testing.T) {
	for name, c := range map[string]struct {
		tell func(*story)
		want string
	}{
		"a rise goes to the requests before it": {func(s *story) {
			s.ask("a", 1, 5, 10, 15)
			s.ask("b", 2, 25, 35)
		}, "35% for $7: b 20.0, a 15.0, unexplained 0.0, worth $20.00"},
		"a session with no readings shares a rise by its cost": {func(s *story) {
			s.ask("a", 1, 5, 10, 15)
			s.ask("b", 3, -1)
			s.ask("a", 1, 35)
		}, "35% for $7: a 20.0, b 15.0, unexplained 0.0, worth $20.00"},
		"another provider draws on no quota": {func(s *story) {
			s.ask("a", 1, 5, 10, 15)
			s.edit = func(e *count.Entry) { e.Request.Provider = "ollama" }
			s.ask("b", 3, -1)
		}, "15% for $3: a 15.0, unexplained 0.0, worth $20.00"},
		"a subagent has its session's provider": {func(s *story) {
			s.edit = func(e *count.Entry) { e.Request.Provider = "customEndpoint" }
			s.ask("a", 1, 5, 10, 15)
			s.edit = func(e *count.Entry) { e.Request.Provider, e.Session.Root = count.Unknown, "a" }
			s.ask("b", 3, -1)
		}, "15% for $6: a 15.0, unexplained 0.0, worth $20.00"},
		"another device, before and between": {func(s *story) {
			s.ask("a", 1, 12+5, 22, 27, 32)
			s.ask("b", 1, 32+30+5, 72, 77)
		}, "77% for $7: a 20.0, b 15.0, unexplained 42.0, worth $20.00"},
		"a stale reading is no fall": {func(s *story) {
			s.ask("a", 1, 5, 10, 15, 20, 25, 30)
			s.ask("b", 1, 5)
			s.ask("a", 1, 40, 45, 50)
		}, "50% for $10: a 45.0, b 5.0, unexplained 0.0, worth $20.00"},
		"the reset time drifts": {func(s *story) {
			s.ask("a", 1, 5, 10)
			s.resets = s.resets.Add(40 * time.Second)
			s.ask("a", 1, 15, 20)
		}, "20% for $4: a 20.0, unexplained 0.0, worth $20.00"},
		"an early reset": {func(s *story) {
			s.ask("a", 2, 10, 20, 30)
			s.resets = s.now.Add(5 * time.Hour)
			s.resets = s.resets.Add(30 * time.Second)
			s.ask("a", 1, 5, 10, 15)
		}, "30% for $6: a 30.0, unexplained 0.0, worth $20.00; 15% for $3: a 15.0, unexplained 0.0, worth $20.00"},
		"an early reset that keeps the reset time": {func(s *story) {
			s.ask("a", 2, 10, 20, 30)
			s.ask("a", 1, 5, 10, 15)
		}, "30% for $6: a 30.0, unexplained 0.0, worth $20.00; 15% for $3: a 15.0, unexplained 0.0, worth $20.00"},
		"requests past 100% take nothing": {func(s *story) {
			s.ask("a", 5, 25, 50, 75, 100)
			s.ask("b", 5, 100, 100)
		}, "100% for $30: a 100.0, b 0.0, unexplained 0.0, worth $20.00"},
		"unpriced requests share by tokens, and give no worth": {func(s *story) {
			s.ask("a", 1, 5, 10)
			s.edit = func(e *count.Entry) { e.Price = count.Charge{} }
			s.ask("b", 1, 15)
		}, "15% for $2: a 10.0, b 5.0, unexplained 0.0, worth $0.00"},
		"a model with a limit of its own": {func(s *story) {
			s.ask("a", 1, 5, 10)
			s.edit = func(e *count.Entry) { e.Request.Model, e.RateLimit.Limit = "spark", "spark" }
			s.ask("a", 9, 1)
			s.edit = nil
			s.ask("a", 1, 15)
		}, "15% for $3: a 15.0, unexplained 0.0, worth $20.00; 1% for $9: no figure"},
		"a merged machine explains its part": {func(s *story) {
			s.ask("a", 1, 5, 10)
			s.edit = func(e *count.Entry) { e.Machine = "laptop" }
			s.ask("b", 4, 30)
		}, "30% for $6: b 20.0, a 10.0, unexplained 0.0, worth $20.00"},
		"two homes of unknown accounts stay apart": {func(s *story) {
			s.ask("a", 1, 5)
			s.edit = func(e *count.Entry) { e.Home = "work" }
			s.ask("b", 4, 30)
		}, "5% for $1: no figure; 30% for $4: no figure"},
		"the reset of an unused quota moves with the clock": {func(s *story) {
			for range 30 {
				s.resets = s.now.Add(time.Minute + 5*time.Hour)
				s.ask("a", 0, 0)
			}
			s.ask("b", 1, 5, 10, 15)
		}, "15% for $3: b 15.0, a 0.0, unexplained 0.0, worth $20.00"},
		"late readings of three sessions are no reset": {func(s *story) {
			s.ask("a", 4, 20, 40, 60)
			s.ask("b", 0, 5)
			s.ask("c", 0, 6)
			s.ask("d", 0, 7)
		}, "60% for $12: a 60.0, b 0.0, c 0.0, d 0.0, unexplained 0.0, worth $20.00"},
		"an upgrade keeps the window, in the new plan's terms": {func(s *story) {
			s.edit = func(e *count.Entry) { e.RateLimit.Plan = "plus" }
			s.ask("a", 1, 20, 40, 60, 80)
			s.edit = func(e *count.Entry) { e.RateLimit.Plan = "pro" }
			s.ask("b", 0, 20)
			s.ask("b", 1, 25, 30)
		}, "30% for $6: a 20.0, b 10.0, unexplained 0.0, worth $20.00"},
		"a session that logs only another model's limit draws on the main one": {func(s *story) {
			s.ask("a", 1, 5, 10)
			s.edit = func(e *count.Entry) { e.RateLimit.Limit = "codex_bengalfox" }
			s.ask("b", 1, 0, 0)
			s.edit = nil
			s.ask("a", 1, 25)
		}, "25% for $5: a 15.0, b 10.0, unexplained 0.0, worth $20.00"},
		"a window with two readings takes its neighbour's rate": {func(s *story) {
			s.ask("a", 4, 20, 40, 60)
			s.now, s.resets = s.resets, s.resets.Add(5*time.Hour)
			s.ask("b", 0.5, 60, 62)
		}, "60% for $12: a 60.0, unexplained 0.0, worth $20.00; 62% for $1: b 5.0, unexplained 57.0, worth $20.00"},
		"too few readings": {func(s *story) { s.ask("a", 1, 60, 65) }, "65% for $2: no figure"},
	} {
		s := newStory()
		c.tell(s)
		if got := describe(s.log.windows()); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestAWindowThatWasResetEarlyHasEnded(t *testing.T) {
	s := newStory()
	s.ask("a", 1, 50, 100, 100)
	s.resets = s.now.Add(5 * time.Hour)
	s.ask("a", 1, 1, 2)
	windows := s.log.windows().Windows
	if old := windows[0]; !old.EndsAt().Equal(simStart.Add(4*time.Minute)) || old.PastLimit.Requests != 1 || !windows[1].EndedAt.IsZero() {
		t.Errorf("got %+v and %+v", old, windows[1])
	}
}

func TestATrendShowsAShrunkQuota(t *testing.T) {
	s := newStory()
	for _, usd := range []float64{1, 1, 1, 0.75, 0.75} {
		s.resets = s.now.Add(5 * time.Hour)
		s.ask("a", 4*usd, 20, 40, 60)
		s.now = s.resets
	}
	// The windows are worth $20 three times, and then $15.
	trends := s.log.windows().Trends()
	if len(trends) != 1 || trends[0].Conclusion() != "the newest is worth ~$15.00, -25% against the usual ~$20.00 of 4 earlier windows" {
		t.Errorf("got %+v", trends)
	}
}

func TestRunsOutAtTheRecentPace(t *testing.T) {
	for name, c := range map[string]struct {
		tell       func(*story)
		wait, want time.Duration
	}{
		"30 points in 3 minutes leave 60 for 6": {tell: func(s *story) { s.ask("a", 1, 10, 20, 30, 40) }, want: 6 * time.Minute},
		"a short pause slows the pace":          {tell: func(s *story) { s.ask("a", 1, 10, 20, 30, 40) }, wait: 3 * time.Minute, want: 12 * time.Minute},
		"no recent use":                         {tell: func(s *story) { s.ask("a", 1, 30, 60, 90) }, wait: 3 * time.Hour},
		"used up":                               {tell: func(s *story) { s.ask("a", 1, 30, 60, 100) }},
		"one step of a rounded reading":         {tell: func(s *story) { s.ask("a", 1, 90, 90, 91) }},
		"a stale reading": {tell: func(s *story) {
			s.ask("a", 1, 30, 60, 90)
			s.ask("a", 1, slices.Repeat([]float64{-1}, 20)...)
		}},
		"an early rush, and 2 points in 10 minutes now": {tell: func(s *story) {
			s.ask("a", 1, 20, 40, 60)
			s.now = s.now.Add(3 * time.Hour)
			s.ask("a", 1, 60, 60, 60, 60, 60, 61, 61, 61, 61, 61, 62)
		}},
	} {
		s := newStory()
		c.tell(s)
		now := s.now.Add(c.wait)
		got := s.log.windows().Windows[0].RunsOutAt(now)
		if got.IsZero() != (c.want == 0) || c.want > 0 && got.Sub(now.Add(c.want)).Abs() > time.Second {
			t.Errorf("%s: at %v it runs out at %v, want in %v", name, now, got, c.want)
		}
	}
}

func TestAWindowHasTheResetOfItsNewestReadingInAnyOrder(t *testing.T) {
	s := newStory()
	s.ask("a", 1, 5, 10)
	s.resets = s.resets.Add(8 * time.Second)
	s.ask("b", 1, 15, 20)
	for range 2 {
		if windows := s.log.windows().Windows; len(windows) != 1 || !windows[0].ResetsAt.Equal(s.resets) {
			t.Errorf("want one window that resets at %v, got %+v", s.resets, windows)
		}
		slices.Reverse(s.log)
	}
}

func TestAWindowIsFoundOnADayWithoutReadings(t *testing.T) {
	const day, week = 24 * time.Hour, 7 * 24 * time.Hour
	session := &usage.Session{Agent: "codex", ID: "a", Root: "a", Account: count.Unknown}
	var log entryList
	for i, at := range []time.Time{simStart, simStart.Add(time.Hour), simStart.Add(4 * day)} {
		log.Add(spent(session, at, 1))
		log.Add(read(session, at, usage.Window{Length: week, UsedPercent: float64(i + 1), ResetsAt: simStart.Add(week)}))
	}
	inSpan := func(span Span, emit func(*count.Entry)) error {
		for _, e := range log {
			if span.Has(e.Time) {
				emit(e)
			}
		}
		return nil
	}
	q := WindowQuery{Span: Span{simStart.Add(2 * day), simStart.Add(3 * day)}}
	newest := simStart.Add(4 * day)
	report, err := q.answer(inSpan, q.firstGuess(newest, []time.Duration{week}), newest)
	if err != nil || len(report.Windows) != 1 || report.Windows[0].Requests != 3 {
		t.Errorf("want the week with its 3 requests, got %+v, %v", report.Windows, err)
	}
}
