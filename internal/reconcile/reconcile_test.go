package reconcile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/codex-exporter/codex-exporter/pricing"
)

const (
	// october1 is 2026-10-01T00:00:00Z.
	october1     = 1790812800
	exportHeader = "start_time,end_time,model,service_tier,num_model_requests,input_tokens,input_cached_tokens,output_tokens\n"
	recordHeader = "id,version,time,agent,provider,model,tier,fallback,aggregate,input_tokens,cached_input_tokens,output_tokens\n"
)

// day is a line of an export, for a day of October.
func day(n int, rest string) string {
	return fmt.Sprintf("%d,%d,%s\n", october1+(n-1)*86400, october1+n*86400, rest)
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func compare(texts ...string) (*Result, error) {
	var files Files
	for i, text := range texts {
		if err := files.Read(fmt.Sprint("f", i+1), strings.NewReader(text)); err != nil {
			return nil, err
		}
	}
	c, err := files.Compare(pricing.Default())
	if err != nil {
		return nil, err
	}
	c.WithRecords()
	return c.Result(time.Date(2026, 10, 21, 9, 0, 0, 0, time.UTC)), nil
}

// want checks each row's day, model, OpenAI's tokens, our tokens and causes.
func want(t *testing.T, rows []string, texts ...string) *Result {
	t.Helper()
	r, err := compare(texts...)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range r.Rows {
		got = append(got, fmt.Sprint(row.Date[5:], " ", row.Model, " ", row.OpenAI.Total, row.Ours.Total, row.Causes))
	}
	if diff := cmp.Diff(rows, got); diff != "" {
		t.Error(diff)
	}
	return r
}

func TestAnExportReadsAlikeInEveryForm(t *testing.T) {
	csv, json := sample(t, "usage.csv"), sample(t, "usage.json")
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(csv) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t", "\n", "\r\n"))
	for name, texts := range map[string][]string{
		"as downloaded":     {csv},
		"JSON":              {json},
		"a list of pages":   {"[" + json + "]"},
		"both, and twice":   {csv + csv, json + json},
		"German Excel":      {"\ufeffsep=;\r\n" + replace("1234567.0", "1.234.567", "4321.0", "4.321", ".0,", ",0;", ",", ";", "\n", "\r\n")},
		"Unicode text":      {utf16},
		"Macintosh":         {replace("\n", "\r")},
		"formatted":         {replace("1234567.0", `"1,234,567.00"`, "21000.0", `"21,000"`, "input_tokens", "Input Tokens")},
		"rounded times":     {replace("1790726400", "1.79E+09", "1790812800", "1.79E+09")},
		"milliseconds":      {regexp.MustCompile(`\d{10}`).ReplaceAllString(json, "${0}000")},
		"a title and total": {"Usage, October\n\n" + csv + ",,,,\nTotal,,,,,8,,,,,,1260988,2310,768,0,0\nChecked by finance\n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := want(t, []string{
				"09-30 gpt-5.5 1160 0 [not_logged]", "10-01 gpt-4o-mini 4571 0 [not_logged]", "10-01 gpt-5.5 1257567 0 [not_logged]",
			}, texts...)
			// 332 × 5 + 768 × 0.5 + 60 × 30 millionths
			if *r.Totals.OpenAI.Requests != 8 || *r.Rows[0].Cost != 0.003844 || r.Notes[0] != "Compared: 2026-09-30 to 2026-10-02, in UTC." {
				t.Errorf("%d requests, $%v, %q", *r.Totals.OpenAI.Requests, *r.Rows[0].Cost, r.Notes)
			}
		})
	}
}

func TestTheHighestVersionOfARecordCounts(t *testing.T) {
	line := func(id string, version, input int) string {
		return fmt.Sprintf(`{"id":%q,"version":%d,"time":"2026-10-01T09:00:00Z","agent":"codex","provider":"openai","model":"gpt-5.6",`+
			`"input_tokens":%d,"cached_input_tokens":0,"output_tokens":0,"credits":null}`+"\n", id, version, input)
	}
	export := exportHeader + day(1, "gpt-5.6-sol-2026-07-09,,2,107,0,0")
	jsonl := line("corrected", 10, 100) + line("retracted", 1, 50) + line("twice", 1, 7) + line("retracted", 2, 0)
	csv := recordHeader + "corrected,9,2026-10-01 09:00:00+00,codex,openai,gpt-5.6,standard,FALSE,FALSE,900,0,0\n" +
		"twice,1,2026/10/01 9:00 AM,codex,openai,gpt-5.6,standard,FALSE,FALSE,7,0,0\n"
	want(t, []string{"10-01 gpt-5.6-sol 107 107 []"}, export, jsonl, csv)
	want(t, []string{"10-01 gpt-5.6-sol 107 107 []"}, csv, jsonl, export)
}

func TestAnIdleMachinesEmptyRecordsAreNamedAndDoNotBringInTheLedger(t *testing.T) {
	var files Files
	err := errors.Join(files.Read("usage.csv", strings.NewReader(sample(t, "usage.csv"))), files.Read("idle.jsonl", strings.NewReader("")))
	if err != nil || !files.HasRecords() {
		t.Fatalf("records: %t, %v", files.HasRecords(), err)
	}
	c, err := files.Compare(pricing.Default())
	if err != nil {
		t.Fatal(err)
	}
	c.WithRecords()
	if notes := c.Result(time.Now()).Notes; !strings.HasSuffix(notes[len(notes)-1], "failed export: idle.jsonl.") {
		t.Errorf("notes: %q", notes)
	}
}

func TestEachDifferenceGetsItsLikelyCause(t *testing.T) {
	export, records := exportHeader, recordHeader
	add := func(n int, theirs string, ours ...string) {
		export += day(n, theirs)
		for i, rest := range ours {
			records += fmt.Sprintf("%d-%d,1,2026-10-%02dT23:59:59Z,codex,%s\n", n, i, n, rest)
		}
	}
	const theirs, ours = "gpt-5.5,default,1,100,0,10", "openai,gpt-5.5,standard,false,false,100,0,10"
	add(1, theirs, ours, "azure,gpt-5.5,standard,false,false,7,0,0", "anthropic,claude-opus-5,standard,false,false,8,0,0")
	add(2, theirs)
	add(3, ",,,,,", ours)
	add(5, theirs, "openai,gpt-5,standard,true,false,100,0,10")
	add(7, theirs, "openai,gpt-5.5,standard,false,false,100,64,10")
	add(8, theirs, "openai,gpt-5.5,priority,false,false,100,0,10")
	add(9, theirs, "unknown,gpt-5.5,standard,false,true,100,0,10")
	add(10, "gpt-5.5,default,2,100,0,10", ours)
	add(12, theirs, ours, "my-proxy,openai/gpt-5.5,standard,false,false,5,0,0")
	add(14, ",,2,200,0,20", ours, "openai,gpt-5.4,standard,false,false,100,0,10")
	add(16, ",,,,,", ours)
	add(20, theirs)
	records += "late,1,2026-10-21T00:00:00Z,codex," + ours + "\n"
	r := want(t, []string{
		"10-01 gpt-5.5 110 110 []", "10-02 gpt-5.5 110 0 [midnight]", "10-03 gpt-5.5 0 110 [midnight]",
		"10-05 gpt-5 0 110 [model]", "10-05 gpt-5.5 110 0 [model]", "10-07 gpt-5.5 110 110 [cache]", "10-08 gpt-5.5 110 110 [tier]",
		"10-09 gpt-5.5 110 110 [aggregate]", "10-10 gpt-5.5 110 110 [requests]", "10-12 gpt-5.5 110 115 [not_billed provider]",
		"10-14 (all) 220 220 []", "10-16 gpt-5.5 0 110 [not_billed]", "10-20 gpt-5.5 110 0 [not_logged recent]",
	}, export, records)
	if notes := strings.Join(r.Notes, "\n"); r.Differing != 11 || !strings.Contains(notes, "anthropic (8 tokens), azure (7 tokens)") {
		t.Errorf("%d rows differ; %s", r.Differing, notes)
	}
}

func TestOnlyTheMinutesOfAnExportAreCompared(t *testing.T) {
	export := fmt.Sprintf("start_time,end_time,model,input_tokens,output_tokens\n%d,%d,gpt-5.5,100,10\n", october1, october1+60)
	const rest = ",codex,openai,gpt-5.5,standard,false,false,100,64,10\n"
	r := want(t, []string{"10-01 gpt-5.5 110 110 []"}, export, recordHeader+"a,1,2026-10-01T00:00:59Z"+rest+"b,1,2026-10-01T00:01:00Z"+rest)
	if d := r.Rows[0].Difference; d.Requests != nil || d.CachedInput != nil {
		t.Errorf("a count that the export lacks is compared: %+v", d)
	}
}

func TestABadFileIsNamedWithItsLineAndCause(t *testing.T) {
	good := exportHeader + day(1, "gpt-5.5,,1,100,0,10")
	for _, tc := range [][2]string{
		{"", "f2: the file is empty"},
		{"<html>", "f2: this is neither"},
		{`{"error": {"message": "no"}}`, "f2:1: this is neither"},
		{"PK\x03\x04", "save it as CSV"},
		{"start_time,end_time,amount_value\n", "f2:1: this is OpenAI's export of costs"},
		{`{"data":[{"start_time":1790812800,"results":[{"amount":{"value":1}}]}]}`, "f2: bucket 1: this is OpenAI's export of costs"},
		{"start_time,end_time,model,input_tokens\n", "no column output_tokens"},
		{"start_time,input_tokens,output_tokens,input_tokens\n", "two columns input_tokens"},
		{"Title\n" + exportHeader + day(2, "m,,1,1.23E+11,0,1"), `f2:3: input_tokens is "1.23E+11"; a spreadsheet has rounded it`},
		{exportHeader + day(2, "m,,1,91.000,0,1"), "could be 91 or 91000"},
		{exportHeader + day(2, "m,,1,-5,0,1"), "must be 0 or more"},
		{exportHeader + day(2, "m,,1,1,234,0,1"), "f2:2: this line has 9 cells"},
		{exportHeader + day(2, "m,,1,12"), "is the file cut off?"},
		{exportHeader + "01/02/2026,,m,,1,1,0,1\n", "could be 2026-02-01 or 2026-01-02"},
		{exportHeader + "1790812800,1791417600,m,,1,1,0,1\n", "not within one UTC day"},
		{exportHeader + day(1, ",,1,100,0,10"), "f1 and f2 both cover 2026-10-01, but are grouped differently"},
		{exportHeader + "1790812800,1790812860,gpt-5.5,,1,1,0,1\n", "both cover 2026-10-01"},
		{"{\n\"data\": [\n{]}", "f2:3: not valid JSON"},
		{"[\n{\"data\": []},\n{\"data\":\n[}]", "f2:4: item 2: not valid JSON"},
		{"[\n{\"data\": []}\n{\"data\": []}\n]", "f2:3: item 2: not valid JSON"},
		{`[{"data": []}`, "f2:1: not valid JSON: the list has no end"},
		{`[{"data": []},`, "f2:1: item 2: not valid JSON: the list has no end"},
		{`{"data": [`, "f2:1: not valid JSON"},
		{`{"data": []}]`, "f2:1: not valid JSON"},
		{`{"data": [7]}`, "f2: bucket 1: this is neither"},
		{`{"id":"a","version":1,"time":"2026-10-01T00:00:00Z","input_tokens":1,"cached_input_tokens":0,"output_tokens":1}` + "\n" + `{"id":"b","version":1}` + "\n", "f2:2: time is missing"},
	} {
		if _, err := compare(good, tc[0]); err == nil || !strings.Contains(err.Error(), tc[1]) {
			t.Errorf("%q: %v\nwant %s", tc[0], err, tc[1])
		}
	}
}

// endless repeats a text, and counts the bytes that it has given.
type endless struct {
	text  string
	given int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.given%len(e.text):])
	e.given += n
	return n, nil
}

func TestARecordWithNoEndIsRefusedWithItsLine(t *testing.T) {
	for _, tc := range []struct {
		start, rest, want string
		most              int
	}{
		{exportHeader + day(1, ",,,,,"), "7", "f:2: the row after this line is over 1 MiB", 2 << 20},
		{exportHeader + `"`, "open\n", "f:1: the row after this line is over 1 MiB", 2 << 20},
		{"[{\"data\":[]},\n{\"id\":\"", "x", "f:2: item 2: this value is over 64 MiB", 65 << 20},
	} {
		rest := &endless{text: strings.Repeat(tc.rest, 1<<16)}
		err := new(Files).Read("f", io.MultiReader(strings.NewReader(tc.start), rest))
		if err == nil || !strings.HasPrefix(err.Error(), tc.want) || rest.given > tc.most {
			t.Errorf("after %d bytes: %v\nwant %s", rest.given, err, tc.want)
		}
	}
}

func TestTheBoundIsOnARowAndNotOnTheFile(t *testing.T) {
	rows := strings.Repeat(day(1, "gpt-5.5,,1,100,0,10"), 30_000)
	want(t, []string{"10-01 gpt-5.5 3300000 0 [not_logged]"}, exportHeader+rows)
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f, "usage.csv"))
	f.Add(sample(f, "usage.json"))
	f.Add(recordHeader + "a,1,2026-10-01 9:00,codex,openai,gpt-5.5,standard,false,false,100,64,10\n")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := compare(text, exportHeader+day(1, ",,,,,"))
		if err == nil {
			err = json.NewEncoder(io.Discard).Encode(r)
		}
		if err != nil && !strings.HasPrefix(err.Error(), "f1") {
			t.Fatalf("the error names no file: %v", err)
		}
	})
}
