package otlp_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

// line is a line of a statement. Its cost is in nano-dollars.
type line struct{ requests, tokens, cost int64 }

// statement is by "TEAM USER REPO".
type statement map[string]line

// laptop is a machine of a fleet on which the real Codex works in one repository.
type laptop struct {
	*machine
	team, user, repo string
	exporter         *harness.Process
}

// fleet knows who caused each of the mock's responses.
type fleet struct {
	*backend
	api *mockapi.Server
	// owners has a key of the statement for each entry of the mock's ledger.
	owners    []string
	forgotten map[string]bool
	// halved are the users whose price file has a discount of 50%.
	halved map[string]bool
}

func (f *fleet) newLaptop(i int) *laptop {
	m, team := member(f.t, f.backend, i)
	l := &laptop{machine: m, team: team, user: fmt.Sprint("u", i), repo: fmt.Sprint("acme/r", i%4)}
	m.Vars["OTEL_METRIC_EXPORT_INTERVAL"] = "2000"
	m.UseMock(f.api)
	m.Run("git", "init", "--quiet")
	m.Run("git", "remote", "add", "origin", "git@example.com:"+l.repo+".git")
	return l
}

func (l *laptop) serve() {
	l.Vars["TEAM"] = l.team
	l.exporter = l.start("serve")
}

// work has Codex make a request, and returns its session.
func (f *fleet) work(l *laptop, args ...string) string {
	session := l.CodexExec(append(args, "Say it.")...)
	for len(f.owners) < len(f.api.Ledger()) {
		f.owners = append(f.owners, strings.Join([]string{l.team, l.user, l.repo}, " "))
	}
	return session
}

// want prices the mock's ledger at the rates of newMachine.
func (f *fleet) want() statement {
	want := statement{}
	for i, e := range f.api.Ledger() {
		if f.forgotten[e.Thread] {
			continue
		}
		cost := 2000*(e.Usage.Input-e.Usage.Cached) + 500*e.Usage.Cached + 10_000*e.Usage.Output
		if f.halved[strings.Fields(f.owners[i])[1]] {
			cost /= 2
		}
		sum := want[f.owners[i]]
		want[f.owners[i]] = line{sum.requests + 1, sum.tokens + e.Usage.Total(), sum.cost + cost}
	}
	return want
}

// statement runs the shipped query. It returns the rows without the header.
func (b *backend) statement() ([][]string, error) {
	command := harness.NewEnv(b.t).Command(harness.Tool(b.t, "duckdb"), "-csv", "-bail")
	command.Dir = b.dir
	command.Stdin = strings.NewReader(harness.ReadFile(b.t, fleetFile(b.t, "statement.sql")))
	output, err := command.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	rows, err := csv.NewReader(strings.NewReader(string(output))).ReadAll()
	return rows[min(1, len(rows)):], err
}

// statementBy adds up the lines by the first labels after the month, since a month may end during the test.
func (b *backend) statementBy(labels int) (statement, error) {
	rows, err := b.statement()
	got := statement{}
	for _, row := range rows {
		var next line
		var dollars, nanos int64
		_, bad := fmt.Sscanf(strings.Join(row[7:10], " "), "%d %d %d.%9d", &next.requests, &next.tokens, &dollars, &nanos)
		err = errors.Join(err, bad)
		key := strings.Join(row[1:1+labels], " ")
		got[key] = line{got[key].requests + next.requests, got[key].tokens + next.tokens, got[key].cost + dollars*1e9 + nanos}
	}
	return got, err
}

func (f *fleet) agrees() error {
	got, err := f.statementBy(3)
	if want := f.want(); err == nil && !maps.Equal(got, want) {
		err = fmt.Errorf("the statement is\n%v, but the mock's ledger gives\n%v", got, want)
	}
	return err
}

// muffle stands between a laptop and the Collector, and passes on no answer.
func muffle(t *testing.T, collector string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	var relays sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		relays.Wait()
	})
	relays.Go(func() {
		for {
			from, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() {
				defer from.Close()
				if to, err := net.Dial("tcp", collector); err == nil {
					_, _ = io.Copy(to, from) // It ends when the laptop is killed.
					to.Close()
				}
			})
		}
	})
	return listener.Addr().String()
}

func TestAFleetsStatementEqualsTheMocksLedger(t *testing.T) {
	f := &fleet{backend: startBackend(t), api: mockapi.Start(t), forgotten: map[string]bool{}, halved: map[string]bool{}}
	settled := func(step string) {
		t.Helper()
		t.Log(step)
		f.collector.Await(f.agrees)
	}
	var (
		laptops  []*laptop
		sessions []string
	)
	for i := range fleetSize {
		l := f.newLaptop(i)
		laptops = append(laptops, l)
		sessions = append(sessions, f.work(l))
		l.serve()
	}
	settled("twenty exporters")

	f.collector.Kill()
	for _, l := range laptops[:2] {
		f.work(l)
		l.exporter.Await(func() error {
			if !strings.Contains(l.exporter.Stderr(), "Sending records failed") {
				return errors.New("the outage has not been noticed")
			}
			return nil
		})
	}
	laptops[1].exporter.Kill()
	laptops[1].serve()
	if f.agrees() == nil {
		t.Fatal("records cannot have arrived")
	}
	f.startCollector()
	settled("an outage")

	for _, l := range []*laptop{laptops[2], laptops[4]} {
		l.exporter.Kill()
		f.work(l)
		l.Vars["CODEX_EXPORTER_OTLP_ENDPOINT"] = "http://" + muffle(t, f.address[protocolHTTP])
		l.serve()
		settled("a batch that arrives, and whose answer does not")
		l.exporter.Kill()
		f.receive(l.Env, protocolGRPC)
		l.RunExporter("serve", "--once")
		l.serve()
	}

	laptops[5].RunExporter("ledger", "forget", "--session", sessions[5])
	f.forgotten[sessions[5]] = true
	prices := laptops[6].Vars["CODEX_EXPORTER_PRICES"]
	harness.WriteFile(t, prices, harness.ReadFile(t, prices)+"adjustments: [{multiplier: 0.5}]\n")
	laptops[6].exporter.Stop()
	laptops[6].serve()
	f.halved["u6"] = true
	settled("a correction and a discount")

	mover := laptops[7]
	mover.exporter.Stop()
	mover.team = "new"
	mover.serve()
	f.work(mover, "resume", sessions[7])
	settled("a change of team in mid-session")
	mover.RunExporter("ledger", "forget", "--session", sessions[7])
	f.forgotten[sessions[7]] = true
	settled("a forget")
	mover.RunExporter("ledger", "forget", "--session", sessions[7], "--undo")
	delete(f.forgotten, sessions[7])
	settled("its undoing, which sends the old team's record again")

	for _, i := range []int{5, 8} {
		laptops[i].exporter.Stop()
		successor := f.newLaptop(i)
		successor.team = "new"
		harness.Must(t, os.CopyFS(filepath.Join(successor.CodexHome, "sessions"), os.DirFS(filepath.Join(laptops[i].CodexHome, "sessions"))))
		f.work(successor)
		successor.serve()
	}
	settled("successors in another team, with copies of the logs")

	var stored string
	files, _ := filepath.Glob(filepath.Join(f.dir, "records", "*"))
	for _, file := range files {
		stored += harness.ReadFile(t, file)
	}
	// Two batches came twice, two sessions were copied, one request was forgotten and one repriced, and two were forgotten and came back.
	if got, least := strings.Count(stored, `"eventName":"gen_ai.client.inference.operation.details"`), len(f.owners)+10; got < least {
		t.Errorf("%d records arrived, want %d or more", got, least)
	}
}

func TestTheStatementKeepsMonthsApartAndUnpricedUsageFromZero(t *testing.T) {
	b := startBackend(t)
	m, _ := member(t, b, 0)
	midnight := time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC)
	cost := m.work(1, midnight.Add(-time.Hour))
	harness.WriteFile(t, filepath.Join(m.CodexHome, "sessions", "a.jsonl"), `{"timestamp":"2026-10-01T00:00:00Z","type":"session_meta","payload":{"id":"a"}}
{"timestamp":"2026-10-01T00:00:00Z","type":"turn_context","payload":{"model":"acme-9"}}
{"timestamp":"2026-10-01T00:00:00Z","type":"event_msg","payload":{"type":"token_count","info":{"last_token_usage":{"input_tokens":500,"output_tokens":50}}}}
`)
	harness.WriteFile(t, filepath.Join(m.CodexHome, "sessions", "guessed.jsonl"), `{"timestamp":"2026-11-01T00:00:00Z","type":"session_meta","payload":{"id":"b","model_provider":"azure"}}
{"timestamp":"2026-11-01T00:00:00Z","type":"event_msg","payload":{"type":"token_count","info":{"last_token_usage":{"input_tokens":800,"output_tokens":10}}}}
`)
	m.RunExporter("serve", "--once")
	rows, err := b.statement()
	harness.Must(t, err)
	// The guess is gpt-5: 800 × $1.25 + 10 × $10, for a million.
	want := fmt.Sprintf("[[2026-09 web u0 unknown codex openai plan 2 %.0f %.9f 0 0] [2026-10 web u0 unknown codex openai unknown 1 550 NULL 550 0] "+
		"[2026-11 web u0 unknown codex azure api 1 810 0.001100000 0 810]]", m.tokens(), cost)
	if got := fmt.Sprint(rows); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
