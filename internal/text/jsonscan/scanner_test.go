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

func TestCountsOfEveryLength(t *testing.T) {
	const digits = "98706543210123"
	for length := 1; length <= len(digits); length++ {
		want, _ := strconv.ParseInt(digits[:length], 10, 64)
		for _, end := range []string{",", "}", " }", ".0}"} {
			var s Scanner
			s.Reset([]byte(digits[:length] + end))
			if got := s.Count(); (s.Err() == nil) != (want <= maxCount) || s.Err() == nil && got != want {
				t.Errorf("%s%s is %d, %v", digits[:length], end, got, s.Err())
			}
		}
	}
}
