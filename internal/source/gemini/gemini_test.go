package gemini_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/gemini"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/internal/testutil/streamtest"
	"github.com/codex-exporter/codex-exporter/parser"
)

func document(inputs ...int) string {
	messages := []string{fmt.Sprintf(`    {"type": "user", "content": %q}`, strings.Repeat("long ", 200))}
	for i, input := range inputs {
		messages = append(messages, fmt.Sprintf("    {\n      \"id\": \"%d\", \"type\": \"gemini\",\n      \"tokens\": {\"input\": %d}\n    }", i, input))
	}
	return "{\n  \"sessionId\": \"s\",\n  \"projectHash\": \"h\",\n  \"messages\": [\n" + strings.Join(messages, ",\n") + "\n  ]\n}"
}

func TestADocumentThatIsRewrittenInPlaceCountsEachMessageOnce(t *testing.T) {
	for name, style := range map[string]*strings.Replacer{
		"indented": strings.NewReplacer(), "from Windows": strings.NewReplacer("\n", "\r\n"), "on one line": strings.NewReplacer("\n", ""),
	} {
		home, sink := t.TempDir(), &streamtest.Sink{}
		src := gemini.Agent().Open(home, nil)
		for _, step := range []struct {
			text string
			want int64
		}{{document(1), 1}, {"", 1}, {document(1, 20)[:1200], 1}, {document(1, 20), 21}, {document(1, 20, 300) + "\n", 321}, {document(), 321}} {
			corpus.WriteFile(t, filepath.Join(home, "tmp", strings.Repeat("ab", 32), "chats", "session-1.json"), []byte(style.Replace(step.text)))
			if err := src.Read(t.Context(), src.List().Logs[0], sink.Cursor, sink); err != nil || len(sink.Skips) > 0 {
				t.Fatal(err, sink.Skips)
			}
			streamtest.Equal(t, name, sink.Sum().Input, step.want)
		}
		streamtest.Equal(t, "project", sink.Events[0].Session.Project, "abababababab")
	}
}

func TestIndentedJSONThatIsNoDeclaredDocumentIsReportedWithItsCause(t *testing.T) {
	var piped, named streamtest.Sink
	formats, file := gemini.Agent().Formats, filepath.Join(t.TempDir(), "chat.jsonl")
	corpus.WriteFile(t, file, []byte(document(1, 20)))
	err := errors.Join(
		source.ReadStream(t.Context(), formats, source.Input{}, strings.NewReader(document(1, 20)), &piped),
		source.ReadLines(t.Context(), formats, source.Input{Path: file}, nil, &named),
	)
	for _, skips := range [][]error{piped.Skips, named.Skips} {
		if err != nil || len(skips) == 0 || !strings.Contains(skips[0].Error(), "indented") {
			t.Errorf("error %v, skipped %v", err, skips)
		}
	}
}

func TestADamagedDocumentIsReported(t *testing.T) {
	home, sink := t.TempDir(), &streamtest.Sink{}
	corpus.WriteFile(t, filepath.Join(home, "session-1.json"), []byte(strings.Replace(document(1), `"input": 1`, `"input": NaN`, 1)))
	src := gemini.Agent().Open(home, nil)
	if err := src.Read(t.Context(), src.List().Logs[0], nil, sink); err != nil || len(sink.Skips) != 1 || !errors.Is(sink.Skips[0], parser.ErrMalformed) {
		t.Errorf("error %v, skipped %v", err, sink.Skips)
	}
}

func TestADocumentIsIntactOnlyWhileItIsAsItWasRead(t *testing.T) {
	home, sink := t.TempDir(), &streamtest.Sink{}
	for i, step := range []struct {
		text     string
		revision int
		intact   bool
	}{{document(1), 2, false}, {document(1), 2, false}, {document(1), 3, true}, {document(5, 20), 4, false}} {
		agent := gemini.Agent()
		agent.Formats[0].Revision = step.revision
		src := agent.Open(home, nil)
		corpus.WriteFile(t, filepath.Join(home, "session-1.json"), []byte(step.text))
		err := src.Read(t.Context(), src.List().Logs[0], sink.Cursor, sink)
		if err != nil || sink.Restarts != i || sink.Intact != step.intact || sink.Revisions[i] != step.revision {
			t.Errorf("step %d: error %v, restarts %d, intact %v, revisions %v", i, err, sink.Restarts, sink.Intact, sink.Revisions)
		}
	}
}
