package audit

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/source/codex"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// auditCase returns the sum of the results for a case's rollouts.
func auditCase(t *testing.T, c corpus.Case) (sum Result) {
	t.Helper()
	agent := codex.Agent()
	logs := agent.Open(c.Dir(t), agent.Formats).List().Logs
	family := NewFamily(logs)
	var results []*Result
	for _, log := range logs {
		r, err := family.File(log.Path)
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, &r)
	}
	Relate(results)
	for _, r := range results {
		sum.Total += r.Expected()
		sum.Shared += r.Shared
		sum.Undecided += r.Undecided
		sum.Unmetered = sum.Unmetered || r.Unmetered
		note(&sum.Missing, r.Missing...)
		note(&sum.Unknown, r.Unknown...)
		note(&sum.Strays, r.Strays...)
	}
	return sum
}

func served(t *testing.T, c corpus.Case) int64 {
	totals := c.Truth(t).Totals
	return totals.Input + totals.Output
}

// edited returns a case with the old and new strings of pairs exchanged in every file but the truth.
func edited(t *testing.T, name string, pairs ...string) corpus.Case {
	c := corpus.Get(t, "rollouts", name)
	c.Files = maps.Clone(c.Files)
	for _, path := range c.Paths() {
		c.Files[path] = []byte(strings.NewReplacer(pairs...).Replace(string(c.Files[path])))
	}
	return c
}

// The audit is held to what the API served, not to the parser.
func TestAuditAgreesWithTheTruthOfEveryRecording(t *testing.T) {
	for _, c := range corpus.Cases(t, "rollouts", "field") {
		r := auditCase(t, c)
		if r.Expected() != served(t, c) || r.Undecided != 0 || r.Shared != 0 || r.Missing != nil || r.Unknown != nil || r.Strays != nil || r.Unmetered {
			t.Errorf("%s: served %d, audit %+v", c.Name, served(t, c), r)
		}
	}
}

func TestRenamedFieldsAreNamedAndTheTotalStillKnown(t *testing.T) {
	for _, name := range []string{"0.63.0-single", "0.177.3-single"} {
		c := edited(t, name, `"input_tokens"`, `"prompt_tokens"`, `"output_tokens"`, `"completion_tokens"`)
		r := auditCase(t, c)
		if r.Unexplained(0) != -served(t, c) || !slices.Equal(r.Missing, []string{"input_tokens", "output_tokens"}) ||
			!slices.Equal(r.Unknown, []string{"completion_tokens", "prompt_tokens"}) {
			t.Errorf("%s: served %d, audit %+v", name, served(t, c), r)
		}
	}
}

func TestUsageInAnUnknownPlaceIsFound(t *testing.T) {
	for _, tc := range [][3]string{
		{`"token_count"`, `"usage_update"`, "usage_update.info.last_token_usage"},
		{`"info"`, `"usage"`, "token_count.usage.last_token_usage"},
		{`"total_token_usage"`, `"so_far"`, "token_count.info.so_far"},
		{`"token_usage_record"`, `"billing"`, "billing.usage"},
	} {
		if r := auditCase(t, edited(t, "0.177.3-single", tc[0], tc[1])); !slices.Contains(r.Strays, tc[2]) {
			t.Errorf("%v: %+v", tc, r)
		}
	}
}

func TestTurnsWithNoUsageAtAllAreNoticed(t *testing.T) {
	if r := auditCase(t, edited(t, "0.177.3-single", "token", "unit")); !r.Unmetered {
		t.Errorf("%+v", r)
	}
}

func TestALostReadingIsStillInTheRunningTotal(t *testing.T) {
	c := edited(t, "0.144.6-tools")
	path := c.Paths()[0]
	readings := 0
	lines := slices.DeleteFunc(bytes.SplitAfter(c.Files[path], []byte("\n")), func(line []byte) bool {
		if !bytes.Contains(line, []byte("total_token_usage")) {
			return false
		}
		readings++
		return readings == 2
	})
	c.Files[path] = bytes.Join(lines, nil)
	if r := auditCase(t, c); readings < 3 || r.Expected() != served(t, c) {
		t.Errorf("%d readings, served %d, audit %+v", readings, served(t, c), r)
	}
}

func FuzzRead(f *testing.F) {
	c := corpus.Get(f, "field", "damaged-lines")
	f.Add(c.Files[c.Paths()[0]])
	f.Add([]byte(`{"type":"token_usage_record","payload":{"usage":{"input_tokens":"5","x":{}},"thread_token_usage":{"total_tokens":1e9}}}`))
	f.Fuzz(func(t *testing.T, log []byte) {
		a := auditor{family: NewFamily(nil)}
		for line := range bytes.Lines(log) {
			a.read(line)
		}
		if r := a.finish(); r.Expected() < 0 || r.Expected() > r.Total || r.Unexplained(r.Expected()) != 0 {
			t.Fatalf("%+v", r)
		}
	})
}
