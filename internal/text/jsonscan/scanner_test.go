package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/codex-exporter/codex-exporter/parser"
)

// decode reads any value the way encoding/json does with UseNumber.
func decode(s *Scanner) any {
	switch s.Peek() {
	case '{':
		object := map[string]any{}
		for key := range s.Fields {
			name := string(key)
			object[name] = decode(s)
		}
		return object
	case '[':
		array := []any{}
		for range s.Items {
			array = append(array, decode(s))
		}
		return array
	case '"':
		return string(s.Text())
	case 't', 'f':
		return s.Bool()
	case 'n':
		s.Skip()
		return nil
	}
	return json.Number(s.Raw())
}

// blank empties the strings of a text, whose insides the scanner does not check.
func blank(text []byte) (out []byte) {
	inside := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inside, out = !inside, append(out, c)
		case inside && c == '\\':
			i++
		case !inside:
			out = append(out, c)
		}
	}
	return out
}

func FuzzScannerAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e3,true,null,{"b":"c"}],"":""}`, ` { "k\u00e9y" : "a\"b\\" , "x" : [ ] } `, `{"a":1,}`, `[1 2]`, `01`, `15.0`, `120`, `-`, `1.e3`,
		`"\"\\\"\\\\ quotes \" in \\\" a long \"\"\"\" string \\\\"`, `{"a":"\ud83d\ude00\n"}`, `{"a"}`, `{"a":}`, `[,]`, `nul`, `{}x`, "{}\x00",
		`{"n":9007199254740993}`, `{"n":12.0}`, `{"n":007}`, strings.Repeat("[", 513) + strings.Repeat("]", 513),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var s Scanner
		s.Reset(text)
		s.Skip()
		err := s.End()
		if errors.Is(err, parser.ErrTooDeep) {
			if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= maxDepth {
				t.Fatal(err)
			}
			return
		}
		if valid := json.Valid(text); valid && err != nil || err == nil && !json.Valid(blank(text)) {
			t.Fatalf("scanner: %v; valid for encoding/json: %v", err, valid)
		} else if !valid || !utf8.Valid(text) {
			return
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil {
			t.Fatal(err)
		}
		s.Reset(text)
		if got := decode(&s); s.End() != nil || !reflect.DeepEqual(want, got) {
			t.Fatalf("read %#v (%v), want %#v", got, s.Err(), want)
		}
		if number, ok := want.(json.Number); ok {
			n, err := number.Float64()
			s.Reset([]byte(number + ","))
			if got, ok := s.IfNumber(); ok != (err == nil) || ok && got != n {
				t.Fatalf("number %v from %s", got, number)
			}
			isCount := err == nil && n >= 0 && n <= maxCount && n == math.Trunc(n)
			s.Reset([]byte(number + ","))
			if got := s.Count(); isCount != (s.Err() == nil) || isCount && float64(got) != n {
				t.Fatalf("count %d (%v) from %s", got, s.Err(), number)
			}
		}
	})
}

func TestNestingStopsAt512(t *testing.T) {
	for depth, want := range map[int]error{512: nil, 513: parser.ErrTooDeep} {
		var s Scanner
		s.Reset([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)))
		if s.Skip(); !errors.Is(s.End(), want) {
			t.Errorf("depth %d: %v, want %v", depth, s.End(), want)
		}
	}
}

func TestAnErrorNamesTheColumnAndNoText(t *testing.T) {
	var s Scanner
	s.Reset([]byte(`{"secret":"secret"}`))
	for range s.Fields {
		s.Count()
	}
	if got, want := s.End().Error(), "malformed record: expected a number at column 11"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTimesAsToolsWriteThem(t *testing.T) {
	want := time.Date(2026, 10, 5, 9, 0, 0, 0, time.UTC)
	for _, text := range []string{"2026-10-05T09:00:00.000Z", "2026-10-05T11:00:00+02:00", "2026-10-05T11:00:00+0200", "2026-10-05 09:00:00"} {
		if got, ok := ParseTime([]byte(text)); !ok || !got.Equal(want) {
			t.Errorf("%s: %v", text, got)
		}
	}
	if got, ok := ParseTime([]byte("10/05/2026 09:00")); ok {
		t.Errorf("an ambiguous date was read as %v", got)
	}
}

func FuzzTimesAgreesWithParseTime(f *testing.F) {
	f.Add("2026-10-05T09:00:01.250Z", "2026-10-05T09:59:59.999Z")
	f.Add("2026-10-05T09:10:01.250Z", "2026-10-05T09:60:00.000Z")
	f.Add("2026-10-05T09:10:01.250Z", "2026-10-05T10:00:00.0x0Z")
	f.Fuzz(func(t *testing.T, first, second string) {
		var times Times
		for _, text := range []string{first, second} {
			want, valid := ParseTime([]byte(text))
			if got, ok := times.Parse([]byte(text)); ok != valid || !got.Equal(want) {
				t.Fatalf("%s: %v, want %v", text, got, want)
			}
		}
	})
}

func TestCountsOfEveryLengthBeforeEveryByte(t *testing.T) {
	const digits = "98706543210123"
	for length := range len(digits) + 1 {
		want, _ := strconv.ParseInt(digits[:length], 10, 64)
		wantLength := length
		if length > 13 {
			want, wantLength = 0, 0
		}
		for c := range 256 {
			for _, more := range []string{"", "12345678"} {
				text := append(append([]byte(digits[:length]), byte(c)), more...)
				if got, gotLength := leadingCount(text); (c < '0' || c > '9') && (got != want || gotLength != wantLength) {
					t.Fatalf("%q starts with %d, of %d digits", text, got, gotLength)
				}
			}
		}
	}
}
