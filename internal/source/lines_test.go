package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// probe is a parser and a sink, which writes down what happens to it. It needs all of a record that starts with {"need.
type probe struct {
	trace  []string
	cursor []byte
}

func (p *probe) Parse(record []byte, _ parser.Emit) error {
	p.trace = append(p.trace, fmt.Sprintf("%.8s %d", record, len(record)))
	return nil
}
func (*probe) NeedsAll(head []byte) bool { return bytes.HasPrefix(head, []byte(`{"need`)) }
func (*probe) State() []byte             { return nil }
func (*probe) Restore([]byte) error      { return nil }
func (*probe) Event(*usage.Event)        {}
func (p *probe) Revision(int)            {}

func (p *probe) Restart(intact bool) {
	p.trace = append(p.trace, map[bool]string{false: "restart", true: "intact"}[intact])
}

func (p *probe) Skip(offset int64, cause error) {
	p.trace = append(p.trace, fmt.Sprint(Reason(cause), " at ", offset))
}

func (p *probe) Commit(cursor []byte, _ int64) error {
	p.cursor = cursor
	return nil
}

func (p *probe) formats(revision int) []Format {
	return []Format{{Name: "probe", Revision: revision, Detect: func([]byte) bool { return true }, New: func(Input) parser.Parser { return p }}}
}

// read replaces the file and reads on from the last cursor.
func (p *probe) read(t *testing.T, path string, revision int, text []byte, want ...string) {
	t.Helper()
	p.trace = nil
	if err := errors.Join(os.WriteFile(path, text, 0o600), ReadLines(t.Context(), p.formats(revision), Input{Path: path}, p.cursor, p)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, p.trace); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// object returns a JSON object of a length.
func object(key string, length int) string {
	return `{"` + key + `":"` + strings.Repeat("x", length-len(key)-7) + `"}`
}

func pack(text string) []byte {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return encoder.EncodeAll([]byte(text), nil)
}

func TestTheCursorAdvancesOnlyOverWholeRecords(t *testing.T) {
	p, path := &probe{}, filepath.Join(t.TempDir(), "log")
	p.read(t, path, 1, []byte(`{"a":1}`+"\n"+`{"b":{}`), `{"a":1} 7`)
	p.read(t, path, 1, []byte(`{"a":1}`+"\n"+`{"b":{}}`), `{"b":{}} 8`)
	p.read(t, path, 1, []byte(`{"a":1}`+"\n"+`{"b":{}}`+"\r\n\n\x00\x00"))
	p.read(t, path, 1, []byte(`{"a":1}`+"\n"+`{"b":{}}`+"\r\n\n\x00\x00"+`{"c":3}`+"\n"), `{"c":3} 7`)
}

func TestALogIsKnownByItsContent(t *testing.T) {
	const a, b, c, d = "{\"a\":1}\n", "{\"b\":2}\n", "{\"c\":3}\n", "{\"d\":4}\n"
	p, path := &probe{}, filepath.Join(t.TempDir(), "log")
	p.read(t, path, 1, []byte(a), `{"a":1} 7`)
	p.read(t, path, 1, pack(a+b), `{"b":2} 7`)
	p.read(t, path, 1, []byte(a+b+c), `{"c":3} 7`)
	p.read(t, path, 1, []byte(a+b+d), "restart", `{"a":1} 7`, `{"b":2} 7`, `{"d":4} 7`)
	p.read(t, path, 1, []byte(c+b+d), "restart", `{"c":3} 7`, `{"b":2} 7`, `{"d":4} 7`)
	p.read(t, path, 1, pack(c), "restart", `{"c":3} 7`)
	p.read(t, path, 2, pack(c), "restart", `{"c":3} 7`)
	p.read(t, path, 2, nil, "restart")
}

func TestAFileTooShortToShowItsEncodingIsWaitedFor(t *testing.T) {
	p, path := &probe{}, filepath.Join(t.TempDir(), "log")
	p.read(t, path, 1, []byte("\xff"))
	p.read(t, path, 1, []byte("\xff\xfe{\x00}\x00\n\x00"), "{} 2")
}

func TestUTF16IsReadLikeUTF8(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte("{\"é\":1}\r\n{\"b\":2}\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		p, path := &probe{}, filepath.Join(t.TempDir(), "log")
		p.read(t, path, 1, text[:23], `{"é":1} 8`)
		p.read(t, path, 1, text, `{"b":2} 7`)
	}
}

func TestLinesThatEndInCRAloneAreRefusedWithTheCause(t *testing.T) {
	for _, records := range []int{2, bufferSize} {
		p := &probe{}
		err := ReadStream(t.Context(), p.formats(1), Input{}, strings.NewReader(strings.Repeat("{}\r", records)), p)
		if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "carriage return") {
			t.Errorf("%d records: %v", records, err)
		}
	}
}

func TestLongLines(t *testing.T) {
	var (
		text string
		want []string
	)
	for _, length := range []int{bufferSize - 2, bufferSize - 1, bufferSize, bufferSize + 1, 2 * bufferSize, largeLine + 10} {
		text += object("need", length) + "\n" + object("skip", length) + "\n"
		want = append(want, fmt.Sprint(`{"need": `, length), fmt.Sprint(`{"skip": `, min(length, bufferSize)))
	}
	want = append(want, fmt.Sprint("too_long at ", len(text)), fmt.Sprint(`{"skip": `, bufferSize))
	text += object("need", maxLine+1) + "\n" + object("skip", maxLine+1) + "\n"
	last := object("need", 3*bufferSize)

	p, path := &probe{}, filepath.Join(t.TempDir(), "log")
	all := []byte(text + last)
	p.read(t, path, 1, all[:len(all)-1], want...)
	p.read(t, path, 1, all, fmt.Sprint(`{"need": `, len(last)))
}

func TestAPipesLastLineIsARecordEvenIfBroken(t *testing.T) {
	for name, r := range map[string]io.Reader{
		"byte by byte": iotest.OneByteReader(strings.NewReader("\uFEFF{\"a\":1}\n{\"b")),
		"compressed":   bytes.NewReader(pack("{\"a\":1}\n{\"b")),
	} {
		p := &probe{}
		err := ReadStream(t.Context(), p.formats(1), Input{}, r, p)
		if want := []string{`{"a":1} 7`, `{"b 3`}; err != nil || !cmp.Equal(want, p.trace) {
			t.Errorf("%s: %q, %v", name, p.trace, err)
		}
	}
}

func TestOnlyAHigherRevisionOfALogThatLostNothingIsIntact(t *testing.T) {
	const a, b = "{\"a\":1}\n", "{\"b\":2}\n"
	p, path := &probe{}, filepath.Join(t.TempDir(), "log")
	p.read(t, path, 1, []byte(a), `{"a":1} 7`)
	p.read(t, path, 2, pack(a+b), "intact", `{"a":1} 7`, `{"b":2} 7`)
	p.read(t, path, 1, []byte(a+b), "restart", `{"a":1} 7`, `{"b":2} 7`)
	p.read(t, path, 3, []byte(a+b), "intact", `{"a":1} 7`, `{"b":2} 7`)
	p.read(t, path, 4, []byte(a), "restart", `{"a":1} 7`)
	p.read(t, path, 4, []byte(a))
	// Its marks are in place, but the log no longer holds b.
	p.read(t, path, 5, []byte(a), "restart", `{"a":1} 7`)
}
