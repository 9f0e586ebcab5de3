package serve

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

// march is long before the page's usual span.
var march = time.Date(2026, 3, 10, 9, 0, 0, 0, time.UTC)

// threadLog is a Codex log of gpt-5.5, whose output costs $30 a million tokens.
type threadLog struct {
	// root is empty in the logs of an old Codex, which name only the parent.
	id, parent, root, project string
	began                     time.Time
	// dollars has the cost of each turn, exactly so if that is a multiple of 3. The turns are a minute apart.
	dollars []int
}

func (l threadLog) text() string {
	var text strings.Builder
	line := func(at time.Time, kind, payload string) {
		fmt.Fprintf(&text, `{"timestamp":%q,"type":%q,"payload":{%s}}`+"\n", at.Format(time.RFC3339), kind, payload)
	}
	meta := fmt.Sprintf(`"id":%q,"cwd":%q,"git":{"branch":"lone"}`, l.id, "/"+l.project)
	if l.parent != "" {
		meta += fmt.Sprintf(`,"source":{"subagent":{"thread_spawn":{"parent_thread_id":%q}}}`, l.parent)
	}
	if l.root != "" {
		meta += fmt.Sprintf(`,"session_id":%q`, l.root)
	}
	line(l.began.Add(-5*time.Second), "session_meta", meta)
	total := 0
	for i, dollars := range l.dollars {
		at := l.began.Add(time.Duration(i) * time.Minute)
		output := dollars * 100_000 / 3
		total += output
		line(at.Add(-time.Second), "turn_context", fmt.Sprintf(`"turn_id":"%s-turn-%d","model":"gpt-5.5"`, l.id, i))
		line(at, "event_msg", fmt.Sprintf(`"type":"token_count","info":{"total_token_usage":{"output_tokens":%d},"last_token_usage":{"output_tokens":%d}}`, total, output))
	}
	return text.String()
}

// shownPage is one answer of a site of some logs.
type shownPage struct {
	t          *testing.T
	site       http.Handler
	path, body string
}

func openSite(t *testing.T, path string, logs ...threadLog) shownPage {
	t.Helper()
	return shownPage{t: t, site: serverOf(t, logs...).pages(false)}.visit(path)
}

func serverOf(t *testing.T, logs ...threadLog) *Server {
	t.Helper()
	home := t.TempDir()
	if err := os.Mkdir(filepath.Join(home, "sessions"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, l := range logs {
		if err := os.WriteFile(filepath.Join(home, "sessions", l.id+".jsonl"), []byte(l.text()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c := config.Default()
	c.Timezone.Location = time.UTC
	srv := newServerWith(t, c, home)
	rescan(t, srv)
	return srv
}

func (p shownPage) visit(path string) shownPage {
	p.t.Helper()
	status, body := ask(p.site, path)
	if status != http.StatusOK {
		_, cause, _ := strings.Cut(body, `id="cause"`)
		p.t.Fatalf("%s: status %d: %.300s", path, status, cause)
	}
	p.path, p.body = path, body
	return p
}

// part returns the markup from the element of an id to the end of the section in which that lies.
func (p shownPage) part(id string) string {
	_, rest, _ := strings.Cut(p.body, ` id="`+id+`"`)
	part, _, _ := strings.Cut(rest, "</section>")
	return part
}

func wordsOf(markup string) string {
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(markup, " "))), " ")
}

func (p shownPage) shows(id string, patterns ...string) {
	p.t.Helper()
	words := wordsOf(p.part(id))
	for _, pattern := range patterns {
		if !regexp.MustCompile(strings.ReplaceAll(pattern, "$", `\$`)).MatchString(words) {
			p.t.Errorf("%s: #%s lacks %q in %.900s", p.path, id, pattern, words)
		}
	}
}

// follow opens the first link in a part that has some words.
func (p shownPage) follow(id, words string) shownPage {
	p.t.Helper()
	for _, link := range regexp.MustCompile(`(?s)<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>`).FindAllStringSubmatch(p.part(id), -1) {
		if strings.Contains(wordsOf(link[2]), words) {
			here, _ := url.Parse(p.path)
			to, _ := here.Parse(html.UnescapeString(link[1]))
			return p.visit(to.RequestURI())
		}
	}
	p.t.Fatalf("%s: #%s has no link %q in %.900s", p.path, id, words, wordsOf(p.part(id)))
	return p
}

func TestASessionShowsOnlyItsTurnsInTheSpan(t *testing.T) {
	page := openSite(t, "/session/main?since=2026-03-10T09:01:00Z&until=2026-03-10T09:03:00Z",
		threadLog{id: "main", project: "shop", began: march, dollars: []int{30, 3, 6, 15}})
	page.shows("cost", "$9.00 2 requests")
	page.shows("turns", "Cost 3 .* $6.00 2 .* $3.00")
	page.shows("part", "only a part", "4 requests .$54.00")
	if csv := page.follow("turns", "CSV").body; strings.Count(csv, "\n") != 3 {
		t.Errorf("want a header and two turns in %s", csv)
	}
	page.follow("part", "The whole session").shows("cost", "$54.00")
}

func TestALongSessionHasItsDearestTurnFirstAndAPagerForEachTable(t *testing.T) {
	long := threadLog{id: "main", project: "shop", began: march}
	for range 300 {
		long.dollars = append(long.dollars, 3)
	}
	long.dollars[249] = 15
	logs := []threadLog{long}
	for i := range 101 {
		logs = append(logs, threadLog{id: fmt.Sprint("sub", i), parent: "main", root: "main", began: march.Add(-time.Hour), dollars: []int{1}})
	}
	page := openSite(t, "/session/main", logs...)
	page.shows("turns", "Cost 250 [^$]*$15.00 1 ", "1–100 of 300")
	page = page.follow("turns", "By time").follow("turns", "Next")
	page.shows("turns", "Cost 101 ", "101–200 of 300")
	page.shows("subagents", "1–100 of 101")
	page = page.follow("subagents", "Next")
	page.shows("turns", "Cost 101 ")
	page.shows("subagents", "101–101 of 101")
}

func TestSubagentsLeadToTheirOwnParentsAndCosts(t *testing.T) {
	for _, root := range []string{"main", ""} {
		page := openSite(t, "/session/main",
			threadLog{id: "main", project: "shop", began: march, dollars: []int{3}},
			threadLog{id: "child", parent: "main", root: root, began: march.Add(time.Minute), dollars: []int{6}},
			threadLog{id: "deepest", parent: "child", root: root, began: march.Add(2 * time.Minute), dollars: []int{12}})
		page.shows("cost", "$21.00")
		page.shows("subagents", "child with 1 subagent .* $18.00")
		page = page.follow("subagents", "child")
		page.shows("cost", "$18.00")
		page.shows("subagents", "deepest .* $12.00")
		page = page.follow("subagents", "deepest")
		page.shows("cost", "$12.00")
		page.shows("facts", "subagent of child within main")
		page.follow("facts", "child").shows("cost", "$18.00")
	}
}

func TestASessionOfWhichOnlySubagentsHaveLogsHasAPage(t *testing.T) {
	for _, root := range []string{"gone", ""} {
		page := openSite(t, "/?since=", threadLog{id: "child", parent: "gone", root: root, project: "shop", began: march, dollars: []int{6}})
		page = page.follow("sessions", "gone")
		page.shows("cost", "$6.00")
		page.shows("part", "No request of the session itself")
		page.shows("facts", "project shop")
		page.follow("subagents", "child").follow("facts", "gone").shows("cost", "$6.00")
	}
}

func TestAnOldSessionsProjectLeadsToASpanThatHoldsIt(t *testing.T) {
	page := openSite(t, "/session/main", threadLog{id: "main", project: "shop", began: march, dollars: []int{6}})
	page = page.follow("facts", "shop")
	page.shows("cost", "$6.00")
	page.shows("by-branch", "lone $6.00")
}

func twoWeeks(t *testing.T) shownPage {
	return openSite(t, "/?since=2026-03-09&until=2026-03-15",
		threadLog{id: "a", project: "blog", began: march.AddDate(0, 0, -7), dollars: []int{12}},
		threadLog{id: "b", project: "shop", began: march, dollars: []int{3}},
		threadLog{id: "c", project: "=1+1", began: march.AddDate(0, 0, 2), dollars: []int{15}})
}

func TestASpanStandsBesideTheOneBefore(t *testing.T) {
	page := twoWeeks(t)
	page.shows("changes", "$6.00 more Up 50%: $18.00 against $12.00", "2 Mar 2026 – 8 Mar 2026", "blog $12.00 less $12.00 → unused", "gpt-5.5 $6.00 more", "reply $6.00 more")
	page.follow("changes", "blog").shows("cost", "$12.00")
	page.follow("neighbours", "Earlier").shows("cost", "$12.00")
	page.follow("neighbours", "Earlier").follow("neighbours", "Later").shows("cost", "$18.00")
	page = page.visit("/?since=2026-04&until=2026-04").follow("neighbours", "Earlier")
	if page.path != "/?since=2026-03-01&until=2026-03-31" {
		t.Errorf("the span before April is %s, want all of March", page.path)
	}
}

func TestOnlySoManyContextsAreDivided(t *testing.T) {
	srv := serverOf(t,
		threadLog{id: "a", project: "shop", began: march.Add(-time.Hour), dollars: []int{12}},
		threadLog{id: "b", project: "shop", began: march, dollars: []int{3, 3}})
	l, err := srv.state.OpenLedger()
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	q := query.ExplainQuery{Scope: query.Scope{Span: query.Span{Start: march, End: march.Add(2 * time.Hour)}}, Prices: srv.state.Prices}
	project, projectErr := query.FindLabel("the label", "project")
	model, modelErr := query.FindLabel("the label", query.Model)
	span := query.Query{Since: march.Format(time.RFC3339), Until: q.Span.End.Format(time.RFC3339), Calendar: query.NewCalendar(srv.state.Config), Now: q.Span.End}
	overview, err := query.ReadOverview(l, span, []query.Label{project, model})
	if err = errors.Join(err, projectErr, modelErr); err != nil {
		t.Fatal(err)
	}
	// The changes are those of the project and the model, and then of the source.
	for most, want := range map[int64][2]int{1: {0, 2}, 2: {1, 2}, 3: {1, 3}} {
		causes, err := q.ReadCauses(l, overview, most)
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]int{len(causes.Sources), len(causes.Previous.Changes)}; got != want || causes.Previous.Changes[0].Cost != -6e9 {
			t.Errorf("at most %d requests: %v sources and changes, want %v: %+v", most, got, want, causes.Previous.Changes)
		}
	}
}

func TestDaysAndSourcesLeadToTheirUsage(t *testing.T) {
	page := twoWeeks(t)
	days := page.visit("/by/day?since=")
	days.shows("ranking", "Thu 12 Mar .* $15.00 Tue 3 Mar .* $12.00 Tue 10 Mar .* $3.00 Total .* $30.00")
	days.follow("ranking", "Tue 3 Mar").shows("cost", "$12.00")
	page.shows("sources", "reply .* 100% $18.00")
	page.follow("sources", "All").shows("sources", "reply .* 100% $18.00")
	page.follow("sources", "reply").follow("source", "shop").shows("sources", "reply .* $3.00")
}

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	page := twoWeeks(t)
	for _, path := range []string{"/by/project", "/by/session", "/source/reply"} {
		if csv := page.visit(path + "?since=&format=csv").body; !strings.Contains(csv, "'=1+1,") {
			t.Errorf("%s: %s", path, csv)
		}
	}
	for path, want := range map[string]int{
		"/?format=xlsx": 400, "/session/a?format=csv&table=x": 400, "/session/a?order=x": 400, "/by/colour?format=csv": 404, "/source/luck": 404,
	} {
		if status, _ := ask(page.site, path); status != want {
			t.Errorf("%s: status %d, want %d", path, status, want)
		}
	}
}
