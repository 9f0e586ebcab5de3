package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func at(s string) time.Time {
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		panic(err)
	}
	return t
}

func zone(name string) *time.Location {
	z, err := time.LoadLocation(name)
	if err != nil {
		panic(err)
	}
	return z
}

// request has 110 tokens. A negative cost is unpriced.
func request(when string, s *usage.Session, model string, cents pricing.NanoUSD) *count.Entry {
	e := &count.Entry{
		Event: usage.Event{Kind: usage.KindRequest, Time: at(when), Session: s, Request: usage.Request{Model: model, Tier: "standard", Effort: "low", Tokens: usage.Tokens{Input: 100, CachedInput: 60, Output: 10, Reasoning: 4}}},
		Home:  "codex",
	}
	if cents >= 0 {
		e.Price = count.Charge{Priced: true, Cost: pricing.Cost{Output: cents * 1e7, CacheSavings: 1e12}}
	}
	return e
}

func sample() []*count.Entry {
	a := &usage.Session{Agent: "codex", ID: "a", Root: "a", Role: usage.RoleMain, Project: "shop"}
	sub := &usage.Session{Agent: "codex", ID: "0sub", Root: "a", Parent: "a", Role: usage.RoleSubagent, Project: "shop"}
	b := &usage.Session{Agent: "codex", ID: "b", Root: "b", Role: usage.RoleMain, Project: "api"}
	sum := request("2026-11-02T10:00:00Z", a, "small", 800)
	sum.Request.Aggregate = true
	return []*count.Entry{
		request("2026-10-31T23:30:00Z", a, "big", 100),   // a Saturday
		request("2026-11-01T10:00:00Z", sub, "big", 200), // a Sunday
		{Event: usage.Event{Kind: usage.KindTurn, Time: at("2026-11-05T10:00:00Z"), Session: a}},
		sum,
		request("2026-09-01T10:00:00Z", b, "org/local", -1),
		request("2026-11-01T11:00:00Z", b, "small", 1600),
	}
}

func build(t testing.TB, q query.Query, entries ...*count.Entry) Report {
	t.Helper()
	if q.Zone == nil {
		q.Zone = time.UTC
	}
	q.Now = at("2026-11-02T12:00:00Z")
	b, err := query.New(q)
	if err != nil {
		t.Fatal(err)
	}
	b.Add(new(count.SumOf(request("2026-11-01T10:00:00Z", &usage.Session{}, "before the reset", 1))))
	b.Reset()
	for _, e := range entries {
		b.Add(new(count.SumOf(e)))
	}
	return Report{Report: b.Report()}
}

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestViews(t *testing.T) {
	for _, tc := range []struct {
		q    query.Query
		want string // key, labels, requests and dollars of each row
	}{
		{query.Query{View: query.Daily}, "2026-09-01:1:0 2026-10-31:1:1 2026-11-01:2:18 2026-11-02:0:8"},
		{query.Query{View: "weekly", Calendar: query.Calendar{WeekStart: time.Monday}}, "2026-08-31:1:0 2026-10-26:3:19 2026-11-02:0:8"},
		{query.Query{View: "weekly", Calendar: query.Calendar{WeekStart: time.Sunday}, Last: 2}, "2026-10-25:1:1 2026-11-01:2:26"},
		{query.Query{View: "monthly", Last: 2}, "2026-10:1:1 2026-11:2:26"},
		{query.Query{View: "monthly", Last: 1, Calendar: query.Calendar{Zone: zone("Europe/Berlin")}}, "2026-11:3:27"},
		{query.Query{View: "monthly", Last: 2, Until: "2026-10-31"}, "2026-09:1:0 2026-10:1:1"},
		{query.Query{View: query.Daily, Since: "31.10.2026", Until: "yesterday", Sort: "cost"}, "2026-11-01:2:18 2026-10-31:1:1"},
		{query.Query{View: query.Daily, Since: "2026-10", Until: "2026-10"}, "2026-10-31:1:1"},
		{query.Query{View: query.Session}, "b:2:16 a:2:11"},
		{query.Query{View: query.Session, Last: 1, By: []string{"role"}, Sort: "key"}, "a/main:1:9 a/subagent:1:2"},
		{query.Query{View: "project", Sort: "tokens"}, "shop:2:11 api:2:16"},
		{query.Query{View: query.Model, By: []string{"project", "aggregate"}}, "small/api/false:1:16 small/shop/true:0:8 big/shop/false:2:3 org/local/api/false:1:0"},
		{query.Query{View: "project", Where: []string{"model=big", "model=*local", "role!=subagent"}}, "shop:1:1 api:1:0"},
		{query.Query{View: query.Model, Where: []string{"root=a"}, Sort: "requests"}, "big:2:3 small:0:8"},
	} {
		r := build(t, tc.q, sample()...)
		var got []string
		var sum query.Sum
		for _, row := range r.Rows {
			got = append(got, fmt.Sprintf("%s:%d:%v", strings.Join(append([]string{row.Key}, row.By...), "/"), row.Requests, row.Cost.USD()))
			sum.Merge(&row.Sum)
		}
		if strings.Join(got, " ") != tc.want || sum != r.Totals.Sum {
			t.Errorf("%+v:\n got %v\nwant %s\nrows %+v, totals %+v", tc.q, got, tc.want, sum, r.Totals.Sum)
		}
	}
}

func TestJSON(t *testing.T) {
	type row struct {
		Key, Model, Project, Role string
		Fallback                  *bool
		Total                     int64    `json:"total_tokens"`
		Cost                      *float64 `json:"cost_usd"`
		Unpriced                  int64    `json:"unpriced_tokens"`
		Models, Subagents         []row
	}
	var got struct{ Rows []row }
	text := written(t, build(t, query.Query{View: query.Session, By: []string{"fallback"}}, sample()...).WriteJSON)
	if err := json.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err, text)
	}
	want := []row{
		{Key: "b", Project: "api", Fallback: new(false), Total: 220, Cost: new(16.0), Unpriced: 110, Subagents: []row{},
			Models: []row{{Model: "small", Total: 110, Cost: new(16.0)}, {Model: "org/local", Total: 110, Unpriced: 110}}},
		{Key: "a", Project: "shop", Fallback: new(false), Total: 330, Cost: new(11.0),
			Models:    []row{{Model: "small", Total: 110, Cost: new(8.0)}, {Model: "big", Total: 220, Cost: new(3.0)}},
			Subagents: []row{{Key: "0sub", Project: "shop", Role: "subagent", Total: 110, Cost: new(2.0), Models: []row{{Model: "big", Total: 110, Cost: new(2.0)}}}}},
	}
	if diff := cmp.Diff(want, got.Rows); diff != "" {
		t.Error(diff)
	}
}

func TestTableShowsTreesAndUnpricedUsage(t *testing.T) {
	want := `SESSION          PROJECT  LAST ACTIVE       MODELS    REQUESTS  TOKENS  CACHE HITS    COST
---------------  -------  ----------------  --------  --------  ------  ----------  ------  ----------
b                api      2026-11-01 11:00  small +1         2     220         60%  $16.00  + unpriced
a                shop     2026-11-02 10:00  small +1         2     330         60%  $11.00
├ itself         shop     2026-11-02 10:00  small +1         1     220         60%   $9.00
└ subagent 0sub  shop     2026-11-01 10:00  big              1     110         60%   $2.00
---------------  -------  ----------------  --------  --------  ------  ----------  ------  ----------
Total                                                        4     550         60%  $27.00  + unpriced

110 tokens are unpriced, and in no cost (org/local).`
	r := build(t, query.Query{View: query.Session}, sample()...)
	r.Width = 105 // There is no room for the reasoning tokens.
	if got := written(t, r.WriteTable); !strings.HasPrefix(got, want) {
		t.Errorf("got\n%s", got)
	}
}

func TestCostNeverLooksLikeZeroUnlessItIs(t *testing.T) {
	r := Report{Report: &query.Report{Totals: query.Row{Sum: query.Sum{Cost: 2000e9}}}}
	for want, sum := range map[string]query.Sum{
		"unpriced": {Tokens: usage.Tokens{Input: 1}, Unpriced: 1}, "$0.00": {}, "<$0.01": {Cost: 4_999_999},
		"$0.01": {Cost: 5e6}, "~$1,000.00": {Cost: 999_995e6, Estimated: 1},
	} {
		if got := r.cost(&query.Row{Sum: sum}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTextFromLogsStaysText(t *testing.T) {
	for project, want := range map[string]string{
		"=1+1": "'=1+1", "\t@x": "'@x", " -2": "' -2", "a;+b": "a;'+b", "a,\"b\x1b[2J": `a,"b[2J`, "my-app": "my-app",
	} {
		r := build(t, query.Query{View: "project"}, request("2026-11-01T10:00:00Z", &usage.Session{Project: project}, "m\x1b", -1))
		records, err := csv.NewReader(strings.NewReader(written(t, r.WriteCSV))).ReadAll()
		if err != nil || !cmp.Equal(records[1], []string{want, "1", "100", "60", "0", "10", "4", "110", "", "110", "", "110", "0", ""}) {
			t.Errorf("%q: %q, %v", project, records, err)
		}
		if table := written(t, r.WriteTable); strings.ContainsAny(table, "\x1b\t$") || !json.Valid([]byte(written(t, r.WriteJSON))) {
			t.Errorf("%q: %q", project, table)
		}
	}
}

func TestBadQueries(t *testing.T) {
	for want, q := range map[string]query.Query{
		`the view is "yearly"`:    {View: "yearly"},
		`--by is "colour"`:        {View: query.Daily, By: []string{"colour"}},
		"twice":                   {View: query.Daily, By: []string{"tier", "tier"}},
		"LABEL=VALUE":             {View: query.Daily, Where: []string{"model"}},
		`--where is "vendor"`:     {View: query.Daily, Where: []string{"vendor=x"}},
		"true, false":             {View: query.Daily, Where: []string{"fallback=yes"}},
		"2026-04-03 or":           {View: query.Daily, Since: "03/04/2026"},
		"is after --until":        {View: query.Daily, Since: "2026-02-01", Until: "2026-01"},
		`--sort is "price"; it m`: {View: query.Daily, Sort: "price"},
	} {
		q.Zone = time.UTC
		if _, err := query.New(q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %s", q, err, want)
		}
	}
}

// BenchmarkReport sums sessions of 100 requests, spread over a year.
func BenchmarkReport(b *testing.B) {
	for _, requests := range []int{75_000, 750_000} {
		sessions := make([]usage.Session, requests/100)
		for i := range sessions {
			id := fmt.Sprintf("%036d", i)
			sessions[i] = usage.Session{ID: id, Root: id, Project: fmt.Sprint(i % 20)}
		}
		for _, view := range []string{query.Daily, query.Session} {
			b.Run(fmt.Sprint(view, "/", requests), func(b *testing.B) {
				b.ReportAllocs()
				q, e := query.Query{View: view, Calendar: query.Calendar{Zone: zone("Europe/Berlin")}}, request("2026-01-01T00:00:00Z", nil, "gpt-5.5", 1)
				start, step := e.Time, 365*24*time.Hour/time.Duration(requests)
				for b.Loop() {
					builder, _ := query.New(q)
					for i := range requests {
						e.Session, e.Time = &sessions[i/100], start.Add(time.Duration(i)*step)
						builder.Add(new(count.SumOf(e)))
					}
					if err := (Report{Report: builder.Report()}).WriteJSON(io.Discard); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
