package synth

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

const (
	day = 24 * time.Hour
	// terse is the scale of text where only the numbers matter.
	terse = 0.02
)

// generator is the source of chance and of filler text that a home's threads share.
type generator struct {
	*rand.Rand
	end     time.Time
	span    time.Duration
	observe func(Request)
	// quota returns the rate_limits object at a time.
	quota func(time.Time) string

	// demo makes the steps of a context agree with what is logged.
	demo bool
	// code and noise fill the short texts.
	code  filler
	noise noise
}

func newGenerator(o Options) *generator {
	g := &generator{
		Rand:    rand.New(rand.NewPCG(o.Seed, 0x73796e7468)),
		end:     o.End,
		span:    time.Duration(cmp.Or(o.Days, 180)) * day,
		observe: o.Observe,
	}
	if g.end.IsZero() {
		g.end = time.Date(2026, 12, 20, 0, 0, 0, 0, time.UTC)
	}
	g.quota = g.randomQuota
	g.code = g.newFiller(8000, 2200,
		"func", "return", "err", "nil", "if", ":=", "{", "}", "(", ")", `\"id\"`, `\"status\":`, "switch", "case",
		"buf", "handler", "limit", `\\w+`, "//", "and", "ü", `\n`, `\n`, `\n\t`, `\n\t\t`)
	g.noise = g.newNoise(125_824)
	return g
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) chance(p float64) bool { return g.Float64() < p }

func (g *generator) between(low, high int64) int64 { return low + g.Int64N(high-low) }

func (g *generator) wait(low, high time.Duration) time.Duration {
	return time.Duration(g.between(int64(low), int64(high))).Truncate(time.Millisecond)
}

func (g *generator) logNormal(median, sigma float64) int {
	return int(median * math.Exp(sigma*g.NormFloat64()))
}

func (g *generator) anyStart() time.Time { return g.end.Add(-g.wait(0, g.span)) }

// text returns a short text that stands for one of about median bytes.
func (g *generator) text(median, sigma float64) []byte { return g.code.cut(median*terse, sigma) }

// blob is like text, in base64.
func (g *generator) blob(median, sigma float64) []byte { return g.noise.cut(median*terse, sigma) }

func (g *generator) uuid7(at time.Time) string {
	ms := uint64(at.UnixMilli())
	a := g.Uint64()
	b := g.Uint64()
	return fmt.Sprintf("%08x-%04x-7%03x-%04x-%012x", ms>>16, ms&0xffff, a&0xfff, 0x8000|a>>50, b>>16)
}

func (g *generator) id(prefix string) string {
	return fmt.Sprintf("%s_%08x%016x", prefix, g.Uint32(), g.Uint64())
}

const quotaLayout = `{"limit_id":"codex","limit_name":null,"plan_type":"pro","credits":null,"primary":%s,"secondary":%s}`

// UseSteadyQuota gives the thread readings that form windows: they rise evenly, and both windows are half over at a time.
// Other threads have random readings, which are the most work to store.
func (t *Thread) UseSteadyQuota(halfOver time.Time) {
	steady := func(now time.Time, length time.Duration) string {
		elapsed := ((now.Sub(halfOver)+length/2)%length + length) % length
		return window(math.Floor(90*elapsed.Seconds()/length.Seconds()), length, now.Add(length-elapsed))
	}
	t.g.quota = func(now time.Time) string {
		return fmt.Sprintf(quotaLayout, steady(now, 5*time.Hour), steady(now, 7*day))
	}
}

func (g *generator) randomQuota(now time.Time) string {
	return fmt.Sprintf(quotaLayout,
		window(float64(g.IntN(100)), 5*time.Hour, now.Add(150*time.Minute)),
		window(float64(g.IntN(100)), 7*day, now.Add(84*time.Hour)))
}

func window(percent float64, length time.Duration, resets time.Time) string {
	return fmt.Sprintf(`{"used_percent":%.1f,"window_minutes":%.0f,"resets_at":%d}`, percent, length.Minutes(), resets.Unix())
}

func (g *generator) typicalSetup() setup {
	return setup{
		paginated: g.chance(0.5),
		model:     pick(g, "gpt-5.5", "gpt-5.4", "gpt-5.4-mini", "gpt-5.3-codex"),
		project:   fmt.Sprintf("project-%d", g.IntN(12)),
		effort:    "medium",
	}
}
