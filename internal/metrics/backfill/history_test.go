package backfill

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// noon is 1790856000 in Unix seconds.
var noon = time.Date(2026, 10, 1, 12, 0, 0, 0, time.UTC)

func minute(n float64) time.Time { return noon.Add(time.Duration(n * float64(time.Minute))) }

func compaction(at time.Time, model string) count.Entry {
	return count.Entry{
		Event: usage.Event{Kind: usage.KindCompaction, Time: at, Session: &usage.Session{Agent: "codex"}, Compaction: usage.Compaction{Model: model}},
		Home:  "codex",
	}
}

func samplesOf(c *config.Config, o Options, entries []count.Entry) *Samples {
	h := New(c, o)
	var caps count.Caps
	for _, e := range entries {
		if e.Kind == usage.KindCompaction {
			caps.Mask(&e, caps.Decide(&e, 2))
		}
		h.Add(&count.Publication{Entry: e})
	}
	return h.Samples()
}

func text(t *testing.T, s *Samples) string {
	t.Helper()
	var out bytes.Buffer
	if err := s.WriteOpenMetrics(t.Context(), &out, "j", "i", func(int64) {}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestOpenMetrics(t *testing.T) {
	c := config.Default()
	c.Labels.Constant = map[string]string{"team": `a"b\`}
	got := text(t, samplesOf(&c, Options{Until: minute(17), Step: 5 * time.Minute}, []count.Entry{
		compaction(minute(10), "m"), compaction(minute(1), "m"), compaction(minute(16), "late"),
	}))
	want := `# HELP codex_usage_compactions Times that a session's context was summarised.
# TYPE codex_usage_compactions counter
codex_usage_compactions_total{agent="codex",home="codex",instance="i",job="j",model="late",team="a\"b\\"} 0 1790856900
codex_usage_compactions_total{agent="codex",home="codex",instance="i",job="j",model="m",team="a\"b\\"} 0 1790856000
codex_usage_compactions_total{agent="codex",home="codex",instance="i",job="j",model="m",team="a\"b\\"} 1 1790856300
codex_usage_compactions_total{agent="codex",home="codex",instance="i",job="j",model="m",team="a\"b\\"} 1 1790856600
codex_usage_compactions_total{agent="codex",home="codex",instance="i",job="j",model="m",team="a\"b\\"} 2 1790856900
# EOF
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhichSamplesAreWritten(t *testing.T) {
	for name, test := range map[string]struct {
		since   time.Time
		entries []count.Entry
		want    string // model@minute=value
	}{
		"no usage": {},
		"usage before since is in the first sample": {
			since: minute(6), entries: []count.Entry{compaction(minute(-100), "a"), compaction(minute(12), "a")},
			want: "a@5=1 a@10=1 a@15=2",
		},
		"a wrong clock does not stretch the history": {
			entries: []count.Entry{compaction(time.Unix(0, 0), "a"), compaction(minute(12), "b"), compaction(noon.AddDate(7000, 0, 0), "b")},
			want:    "a@10=1 b@10=0 a@15=1 b@15=1",
		},
		"caps go by the ledger's order, not by time": {
			entries: []count.Entry{compaction(minute(14), "a"), compaction(minute(13), "b"), compaction(minute(11), "c")},
			want:    "__other__@10=0 a@10=0 b@10=0 __other__@15=1 a@15=1 b@15=1",
		},
	} {
		c := config.Default()
		samples := samplesOf(&c, Options{Since: test.since, Until: minute(15), Step: 5 * time.Minute}, test.entries)
		var got []string
		for batch := range samples.Batches(2) {
			for _, s := range batch {
				for _, one := range s.Families[0].Series {
					got = append(got, fmt.Sprintf("%s@%v=%v", one.Labels[2], s.Time.Sub(noon).Minutes(), one.Value))
				}
			}
		}
		if strings.Join(got, " ") != test.want || samples.Points() != int64(len(got)) {
			t.Errorf("%s: got %v as %d points, want %s", name, got, samples.Points(), test.want)
		}
	}
}

// randomEntries makes sessions that overlap in time, one after another as a ledger has them.
func randomEntries(requests int, span time.Duration, visit func(*count.Entry)) {
	r := rand.New(rand.NewPCG(1, 2))
	for requests > 0 {
		e := count.Entry{
			Event: usage.Event{Time: noon.Add(time.Duration(r.Int64N(int64(span))))},
			Home:  "codex", Growth: count.Growth{Final: true},
		}
		e.Session = &usage.Session{Agent: "codex", ID: "s", Role: usage.RoleMain, Project: fmt.Sprint("p", r.IntN(8))}
		model := fmt.Sprint("m", r.IntN(4))
		for n := r.IntN(100); n > 0; n, requests = n-1, requests-1 {
			e.Time, e.Whole = e.Time.Add(time.Duration(r.Int64N(40e9))), usage.Tokens{Input: 500 + r.Int64N(3e5), CachedInput: 400, Output: r.Int64N(3000)}
			e.Kind, e.Request = usage.KindRequest, usage.Request{Model: model, Tier: "standard", Effort: "low", Tokens: e.Whole}
			cost := pricing.Cost{UncachedInput: pricing.NanoUSD(r.Int64N(1e9)), Output: pricing.NanoUSD(r.Int64N(1e8))}
			e.Price = count.Charge{Priced: true, Cost: cost, Whole: cost.Total()}
			visit(&e)
			e.Kind, e.ToolCall = usage.KindToolCall, usage.ToolCall{Tool: usage.ToolCommand, Status: usage.Completed, Duration: time.Duration(r.Int64N(9e9))}
			visit(&e)
		}
	}
}

func TestEachStepEqualsTheLiveSeriesAtThatTime(t *testing.T) {
	c := config.Default()
	c.Metrics.GenAI, c.Metrics.Disable = true, []string{"*reasoning*"}
	var entries []count.Entry
	randomEntries(2000, 4*time.Hour, func(e *count.Entry) { entries = append(entries, *e) })
	samples := samplesOf(&c, Options{Until: noon.Add(5 * time.Hour), Step: 10 * time.Minute, Histograms: true}, entries)
	steps := 0
	for batch := range samples.Batches(1000) {
		for _, got := range batch {
			live, b := metrics.New(&c, time.Now), metrics.NewBuilder(&c, got.Time)
			for i := range entries {
				if entries[i].Time.Before(got.Time) {
					live.Add(&count.Publication{Entry: entries[i]})
				}
			}
			live.CollectLifetime(b)
			if diff := cmp.Diff(aboveZero(b.Snapshot()), aboveZero(got)); diff != "" {
				t.Fatalf("at %s: %s", got.Time, diff)
			}
			steps++
		}
	}
	if steps != 31 {
		t.Errorf("%d steps in five hours, want 31", steps)
	}
}

func aboveZero(s *exporter.Snapshot) map[string]string {
	values := map[string]string{}
	for _, f := range s.Families {
		for _, one := range f.Series {
			key := fmt.Sprint(f.Metric.Name, one.Labels, one.Created.UnixMilli())
			if d := one.Distribution; d != nil && d.Count > 0 {
				values[key] = fmt.Sprint(d.Count, d.Sum, d.Buckets)
			} else if one.Value > 0 {
				values[key] = fmt.Sprint(one.Value)
			}
		}
	}
	return values
}

func TestAFailedWriteIsReported(t *testing.T) {
	c := config.Default()
	reader, writer := io.Pipe()
	reader.Close()
	samples := samplesOf(&c, Options{Until: minute(9), Step: time.Minute}, []count.Entry{compaction(noon, "m")})
	if err := samples.WriteOpenMetrics(t.Context(), writer, "j", "i", func(int64) {}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkHalfAYear takes 750,000 requests and as many tool calls to OpenMetrics, at the default step.
func BenchmarkHalfAYear(b *testing.B) {
	const span = 180 * 24 * time.Hour
	c := config.Default()
	for b.Loop() {
		h := New(&c, Options{Until: noon.Add(span), Step: 5 * time.Minute})
		randomEntries(750_000, span, func(e *count.Entry) { h.Add(&count.Publication{Entry: *e}) })
		samples, changes := h.Samples(), 0
		if err := samples.WriteOpenMetrics(b.Context(), io.Discard, "j", "i", func(int64) {}); err != nil {
			b.Fatal(err)
		}
		for _, s := range samples.series {
			changes += cap(s.changes)
		}
		b.ReportMetric(float64(samples.Points()), "points")
		b.ReportMetric(float64(changes)*16/1e6, "MB-held")
	}
}
