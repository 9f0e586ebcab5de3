package human_test

import (
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

func TestASafeWriterEscapesWhereverAWriteEnds(t *testing.T) {
	const text = "é\t日本\x1b[2J\u009b\u202e\u2066\r\x7f\x9b\uFFFD\n"
	const want = "é\t日本" + `\u001b[2J\u009b\u202e\u2066\u000d\u007f\ufffd` + "\uFFFD\n"
	for cut := range len(text) {
		var out strings.Builder
		w := human.SafeWriter(&out)
		for _, part := range []string{text[:cut], text[cut:]} {
			if n, err := w.Write([]byte(part)); n != len(part) || err != nil {
				t.Fatalf("wrote %d of %d bytes: %v", n, len(part), err)
			}
		}
		if out.String() != want {
			t.Errorf("cut at %d: got %q, want %q", cut, &out, want)
		}
	}
}
