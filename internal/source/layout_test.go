package source

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/codex-exporter/codex-exporter/parser"
)

func TestADeclarationIsEnoughToFindHomesAndLogs(t *testing.T) {
	var input Input
	format := Format{Name: "log", Revision: 1, Documents: []string{"*.messages.json"}, Detect: func([]byte) bool { return true }}
	format.New = func(in Input) parser.Parser {
		input = in
		return &probe{}
	}
	layout := Layout{Home: ".tool/data", Folders: []string{"sessions/*/agents/*"}, Files: []string{"wire.jsonl"}}
	agent := layout.Complete(Agent{Formats: []Format{format}, Env: []Variable{{Name: "DATA", Home: "."}, {Name: "TOOL", Home: "data"}}})
	equal := func(what string, got, want []string) {
		t.Helper()
		if !cmp.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", what, got, want)
		}
	}

	user := t.TempDir()
	env := map[string]string{}
	homes := func() []string { return agent.Homes(func(name string) string { return env[name] }, user) }
	home := filepath.Join(user, ".tool", "data")
	equal("the default home", homes(), []string{home})
	env["TOOL"] = "tool"
	equal("the second variable", homes(), []string{filepath.Join("tool", "data")})
	env["DATA"] = "moved"
	equal("the first variable", homes(), []string{"moved"})

	logs := []string{"sessions/s/agents/main/s.messages.json", "sessions/s/agents/main/wire.jsonl"}
	for _, name := range append([]string{"wire.jsonl", "sessions/s/wire.jsonl", "sessions/s/agents/main/other.jsonl"}, logs...) {
		file := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte("{\n \"a\": 1\n}"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	names := func(listing Listing) (names []string) {
		for _, log := range listing.Logs {
			names = append(names, log.Name)
		}
		return names
	}
	src := agent.Open(home, nil, "other")
	equal("all logs", names(src.List()), logs)
	equal("new logs", names(src.ListNew(time.Now())), logs)
	equal("recent logs", names(src.ListRecent(Recent{Since: time.Now()})), logs)
	equal("a log's home", []string{agent.HomeOf(filepath.Join(home, logs[1]))}, []string{home})
	if !HasMatch(home, agent.Signs...) {
		t.Errorf("none of the signs %q fits", agent.Signs)
	}

	sink := &probe{}
	if err := src.ReadContent(t.Context(), src.List().Logs[0], sink); err != nil || !input.Content || len(sink.trace) > 0 {
		t.Errorf("error %v, input %+v, skipped %q", err, input, sink.trace)
	}
	equal("other homes", input.OtherHomes, []string{"other"})
}

func TestLinesThatAreWholeRecordsAreNotJoinedInADocument(t *testing.T) {
	p, path := &probe{}, filepath.Join(t.TempDir(), "session.json")
	formats := p.formats(1)
	formats[0].Documents = []string{"*.json"}
	if err := os.WriteFile(path, []byte("{\"a\":1}\n{\n \"b\":2\n}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := ReadLines(t.Context(), formats, Input{Path: path}, nil, p)
	if want := []string{`{"a":1} 7`, `{  "b":2 10`}; err != nil || !cmp.Equal(p.trace, want) {
		t.Errorf("got %q, %v; want %q", p.trace, err, want)
	}
}
