package web

import (
	"slices"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/usage"
)

func TestAChangeOfUncertainCostsIsMarked(t *testing.T) {
	estimated := spent(5e9, 1, 0)
	estimated.Estimated = 1
	for want, after := range map[string]query.Sum{
		"$1.00 less": spent(1e9, 1, 0), "~$3.00 more": estimated, "~$2.00 more": spent(4e9, 1, 1), "unpriced": spent(0, 0, 1), "No change": spent(2e9, 1, 0),
	} {
		if got := difference(spent(2e9, 1, 0), after); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNoAxisRepeatsALabel(t *testing.T) {
	repeats := func(labels []string) bool {
		labels = slices.DeleteFunc(labels, func(label string) bool { return label == "" })
		return len(labels) == 0 || len(slices.Compact(slices.Sorted(slices.Values(labels)))) < len(labels)
	}
	v := visitTo(t, "/")
	for _, pause := range []time.Duration{0, time.Second, time.Minute, 24 * time.Hour} {
		requests := []query.ContextPoint{{Time: noon}}
		for i := range 40 {
			requests = append(requests, query.ContextPoint{Time: noon.Add(time.Duration(i/3) * pause)})
			var labels []string
			for _, tick := range requestTicks(requests, v.calendar) {
				labels = append(labels, tick.Text)
			}
			if repeats(slices.Clone(labels)) {
				t.Errorf("%d requests with pauses of %v have the labels %q", len(requests), pause, labels)
			}
		}
	}
	twoDays := &query.Overview{Step: query.Hour}
	for hour := range 48 {
		twoDays.Slices = append(twoDays.Slices, query.Slice{Span: v.calendar.Around(noon.Add(time.Duration(hour)*time.Hour), query.Hour)})
	}
	for _, c := range []chart{v.newChart(twoDays, measure{}), {Bars: []bar{{Tick: "4 Mar"}, {}, {Tick: "4 Mar"}}}} {
		var labels []string
		for _, b := range c.Labelled() {
			labels = append(labels, b.Tick)
		}
		if repeats(slices.Clone(labels)) {
			t.Errorf("the bars have the labels %q", labels)
		}
	}
}

func TestTheContextIsStackedBySourceAndStaysSmall(t *testing.T) {
	request := query.ContextPoint{Input: 50}
	request.Sources[usage.SourceInstructions] = 10
	request.Sources[usage.SourceCommand] = 40
	// Of a ceiling of 100, the instructions reach up to 10 and the commands to 50. The drawing is 500 high, from the top.
	want := []layer{{"command", "M0 250L500 250V500H0Z"}, {"instructions", "M0 450L500 450V500H0Z"}}
	if got := stack([]query.ContextPoint{request, request}, 100); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if size := len(stack(slices.Repeat([]query.ContextPoint{request}, 50_000), 100)[0].Area); size > 5000 {
		t.Errorf("a layer of 50,000 requests has %d bytes", size)
	}
}
