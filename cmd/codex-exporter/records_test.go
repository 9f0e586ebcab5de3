//go:build unix

package main

import (
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/proto"
)

// logStore takes metrics and records by OTLP over HTTP, and keeps the records.
type logStore struct {
	*httptest.Server
	mu      sync.Mutex
	records []*logs.LogRecord
	// answer, if set, is given the records of each request first, and reports whether they are to be kept.
	answer func(w http.ResponseWriter, batch []*logs.LogRecord) (keep bool)
}

func startLogStore(t *testing.T) *logStore {
	s := &logStore{}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *logStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request collector.ExportLogsServiceRequest
	body, err := gzip.NewReader(r.Body)
	if err != nil || r.URL.Path != "/v1/logs" {
		return
	}
	data, err := io.ReadAll(body)
	if err != nil || proto.Unmarshal(data, &request) != nil {
		return // The sender was killed.
	}
	var batch []*logs.LogRecord
	for _, scope := range request.ResourceLogs[0].ScopeLogs {
		batch = append(batch, scope.LogRecords...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answer == nil || s.answer(w, batch) {
		s.records = append(s.records, batch...)
	}
}

func (s *logStore) answers(answer func(http.ResponseWriter, []*logs.LogRecord) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

func (s *logStore) received() []*logs.LogRecord {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records
}

func (s *logStore) text() string { return fmt.Sprint(s.received()) }

func attributes(r *logs.LogRecord) map[string]*common.AnyValue {
	all := map[string]*common.AnyValue{}
	for _, a := range r.Attributes {
		all[a.Key] = a.Value
	}
	return all
}

// sum adds an attribute over the highest version of each record.
func (s *logStore) sum(name string) (total int64) {
	newest := map[string]map[string]*common.AnyValue{}
	for _, r := range s.received() {
		a := attributes(r)
		if id := a["id"].GetStringValue(); a["version"].GetIntValue() > newest[id]["version"].GetIntValue() {
			newest[id] = a
		}
	}
	for _, a := range newest {
		total += a[name].GetIntValue()
	}
	return total
}

// writeRequests logs a session of requests that each have 1,000 tokens of input and one of output.
func (u *user) writeRequests(session string, requests int) {
	text := fmt.Appendf(nil, `{"timestamp":"2026-09-30T20:00:00Z","type":"session_meta","payload":{"id":%q,"cwd":"/src/shop","cli_version":"0.144.6",`+
		`"git":{"branch":"=cmd()","repository_url":"git@example.com:acme/shop.git"}}}`+"\n"+
		`{"timestamp":"2026-09-30T20:00:01Z","type":"turn_context","payload":{"model":"gpt-5.5"}}`+"\n", session)
	for i := 1; i <= requests; i++ {
		text = fmt.Appendf(text, `{"timestamp":"2026-09-30T20:00:02Z","type":"event_msg","payload":{"type":"token_count","info":{`+
			`"total_token_usage":{"input_tokens":%d,"output_tokens":%d},"last_token_usage":{"input_tokens":1000,"output_tokens":1}}}}`+"\n", 1000*i, i)
	}
	check(u.t, appendTo(filepath.Join(u.codex, "sessions", session+".jsonl"), text))
}

func (s *logStore) once(more ...string) []string {
	return append([]string{"serve", "--once", "--otlp-records", "--otlp-endpoint", s.URL}, more...)
}

func TestARecordIsItsEventInEveryFormat(t *testing.T) {
	t.Parallel()
	u, store := newUser(t), startLogStore(t)
	u.configure("labels: {constant: {team: web, repo: mine, user: 'in ${TZ}'}}\n")
	u.writeRequests("a", 1)
	u.says(0, "Sent the records", store.once()...)
	var event, exported map[string]any
	events, _, _ := u.run("events")
	check(t, json.Unmarshal([]byte(events), &event))
	check(t, os.RemoveAll(filepath.Join(u.codex, "sessions")))
	lines, _, _ := u.run("export")
	check(t, json.Unmarshal([]byte(lines), &exported))
	table, _, _ := u.run("export", "--format", "csv")
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	check(t, err)

	// 1,000 × $5 + 1 × $30 a million.
	for name, value := range map[string]any{"version": 1.0, "requests": 1.0, "cost_nano_usd": 5_030_000.0, "team": "web", "label.repo": "mine", "user": "in UTC"} {
		event[name] = value
	}
	for name, want := range event {
		if exported[name] != want {
			t.Errorf("the record has %s=%v, want %v", name, exported[name], want)
		}
	}
	if len(rows) != 2 || len(rows[0]) != len(exported) {
		t.Fatalf("%d fields in JSON, and this CSV:\n%s", len(exported), table)
	}
	exported["branch"] = "'=cmd()"
	for i, name := range rows[0] {
		want := fmt.Sprint(exported[name])
		if n, isNumber := exported[name].(float64); isNumber {
			want = strconv.FormatFloat(n, 'f', -1, 64)
		}
		if rows[1][i] != want {
			t.Errorf("the CSV has %s=%s, want %s", name, rows[1][i], want)
		}
	}

	sent := store.received()[0]
	a := attributes(sent)
	got := fmt.Sprintln(sent.EventName, time.Unix(0, int64(sent.TimeUnixNano)).UTC().Format(time.RFC3339), a["id"].GetStringValue(), a["team"].GetStringValue(),
		a["gen_ai.provider.name"].GetStringValue(), a["gen_ai.request.model"].GetStringValue(), a["gen_ai.conversation.id"].GetStringValue(),
		a["gen_ai.usage.input_tokens"].GetIntValue(), a["gen_ai.usage.output_tokens"].GetIntValue(), a["cost_usd"].GetDoubleValue(),
		a["vcs.repository.name"].GetStringValue(), a["vcs.ref.head.name"].GetStringValue())
	if want := fmt.Sprintln("gen_ai.client.inference.operation.details 2026-09-30T20:00:02Z", exported["id"], "web openai gpt-5.5 a 1000 1 0.00503 acme/shop =cmd()"); got != want {
		t.Errorf("sent %swant %s", got, want)
	}
}

func TestMergedUsageIsInNoRecord(t *testing.T) {
	t.Parallel()
	u, other, store := newUser(t), newUser(t), startLogStore(t)
	u.writeRequests("both", 2)
	other.writeRequests("both", 3)
	other.writeRequests("theirs", 5)
	backup := filepath.Join(other.home, "ledger.db")
	other.says(0, "Wrote", "ledger", "backup", backup)
	u.says(0, "", "ledger", "merge", backup)
	u.reports("all machines", 8*1001)
	u.says(0, "Sent", store.once()...)
	if lines, _, _ := u.run("export"); strings.Count(lines, "\n") != 2 || len(store.received()) != 2 {
		t.Errorf("sent %d records, want 2, and exported:\n%s", len(store.received()), lines)
	}
}

func TestABacklogSurvivesAKillInEveryBatchAndThenIdlingWritesNothing(t *testing.T) {
	t.Parallel()
	const requests, batch = 1700, 500
	u, store := newUser(t), startLogStore(t)
	u.configure(quickSweeps + "otlp: {records: true, interval: 20ms, endpoint: " + store.URL + "}\n")
	u.writeRequests("a", requests)
	for range requests / batch {
		// Each life gets one answer, and is killed while it waits for the second.
		var seen int
		waiting, killed := make(chan struct{}), make(chan struct{})
		store.answers(func(http.ResponseWriter, []*logs.LogRecord) bool {
			if seen++; seen == 2 {
				close(waiting)
				<-killed
			}
			return true
		})
		p := u.launch()
		select {
		case <-waiting:
		case <-time.After(patience):
			t.Fatalf("no second request:\n%s", &p.log)
		}
		p.end(syscall.SIGKILL)
		close(killed)
	}
	store.answers(nil)
	p := u.serve()
	p.await("the last batch", func() bool { return p.scrape().sum("codex_exporter_otlp_records_total", "accepted") == requests%batch })
	if got, n := store.sum("total_tokens"), len(store.received()); got != requests*1001 || n != requests+2*batch+requests%batch {
		t.Errorf("%d records with %d tokens", n, got)
	}

	pushes := func(n int64) {
		before := p.scrape().sum("codex_exporter_otlp_pushes_total", "success")
		p.await("pushes", func() bool { return p.scrape().sum("codex_exporter_otlp_pushes_total", "success") > before+n })
	}
	p.end(syscall.SIGTERM)
	witness := func() string {
		text, err := os.ReadFile(filepath.Join(u.state(), "ledger.seen"))
		check(t, err)
		return string(text)
	}
	commits, sent := witness(), len(store.received())
	p = u.serve()
	pushes(5)
	if witness() != commits || len(store.received()) != sent {
		t.Errorf("an idle serve made a commit, or sent %d records", len(store.received())-sent)
	}
}

func TestWhatARefusalCosts(t *testing.T) {
	t.Parallel()
	partly, _ := proto.Marshal(&collector.ExportLogsServiceResponse{PartialSuccess: &collector.ExportLogsPartialSuccess{RejectedLogRecords: 2, ErrorMessage: "too old"}})
	for _, test := range []struct {
		code       int
		body, says string
		// ofEmpty says that a request with no records gets the answer too, and again that the records are sent again.
		ofEmpty, again bool
	}{
		{200, "<html>Sign in</html>", "sign-in page", true, true},
		{401, "expired", "401", true, true},
		{400, "this port speaks TLS", "400", true, true},
		{400, "bad record", "3 records did not arrive", false, false},
		{200, string(partly), "2 records did not arrive", false, false},
	} {
		u, store := newUser(t), startLogStore(t)
		u.writeRequests("a", 3)
		var offered int
		store.answers(func(w http.ResponseWriter, batch []*logs.LogRecord) bool {
			offered += len(batch)
			if len(batch) > 0 || test.ofEmpty {
				w.WriteHeader(test.code)
				fmt.Fprint(w, test.body)
			}
			return false
		})
		u.says(1, test.says, store.once()...)
		store.answers(nil)
		u.says(0, "Sent", store.once()...)
		if again := len(store.received()) == 3; offered != 3 || again != test.again {
			t.Errorf("%+v: %d records were offered, and then %d", test, offered, len(store.received()))
		}
		if !test.again {
			u.says(0, "Sent", store.once("--resend-records")...)
		}
		if got := store.sum("requests"); got != 3 {
			t.Errorf("%+v: %d records in the end", test, got)
		}
	}
}

func TestVariablesForAnotherProgramDoNotStopTheScrape(t *testing.T) {
	t.Parallel()
	u, store := newUser(t), startLogStore(t)
	u.writeRequests("a", 1)
	u.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + store.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "OTEL_EXPORTER_OTLP_COMPRESSION=zstd"}
	p := u.serve("--otlp")
	p.await("a push", func() bool { return p.scrape().sum("codex_exporter_otlp_pushes_total", "success") > 0 })
	p.end(syscall.SIGTERM)
	u.env = append(u.env, "OTEL_EXPORTER_OTLP_CERTIFICATE=missing.pem")
	p = u.serve("--otlp")
	for _, want := range []string{"http/json", "zstd", "missing.pem"} {
		if !strings.Contains(p.log.String(), want) || p.scrape().tally().Requests != 1 {
			t.Errorf("no word of %s, or no usage:\n%s", want, &p.log)
		}
	}
}

func TestAnEndpointThatHangsGetsOneRequestOfAFinishedJob(t *testing.T) {
	t.Parallel()
	u, store := newUser(t), startLogStore(t)
	u.writeRequests("a", 1)
	ended := make(chan struct{})
	store.answers(func(http.ResponseWriter, []*logs.LogRecord) bool {
		<-ended
		return true
	})
	u.env = []string{"OTEL_EXPORTER_OTLP_TIMEOUT=1000"}
	u.says(0, "Timeout exceeded", "run", "--otlp-records", "--otlp-endpoint", store.URL, "--", "/bin/sh", "-c", "true")
	close(ended)
	store.Close()
	if n := len(store.received()); n > 1 {
		t.Errorf("the job waited for %d requests", n)
	}
}
