//go:build unix

package main

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

// richSample is described in the README of its parent folder.
const richSample = "../../internal/ledger/testdata/rich"

// sampleHome is where the sample's user had the agents' homes.
const sampleHome = "/tmp/sample-ledger/laptop"

// released is a user who has the rich sample ledger, and none of its logs.
type released struct {
	*user
	// answers are the released program's, by file name.
	answers map[string]string
}

func withReleasedLedger(t *testing.T) *released {
	r := &released{user: newUser(t), answers: map[string]string{}}
	packed, err := os.ReadFile(filepath.Join(richSample, "sample.tar.zst"))
	check(t, err)
	archive, err := unpacker.DecodeAll(packed, nil)
	check(t, err)
	for files := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		data, err := io.ReadAll(files)
		check(t, err)
		name := filepath.Base(header.Name)
		if strings.HasPrefix(name, "ledger.") {
			corpus.WriteFile(t, filepath.Join(r.state(), name), data)
		} else {
			r.answers[name] = string(data)
		}
	}

	config, err := os.ReadFile(filepath.Join(richSample, "config.yaml"))
	check(t, err)
	prices, err := filepath.Abs(filepath.Join(richSample, "prices.yaml"))
	check(t, err)
	r.configure(fmt.Sprintf("%sprices: %q\n", strings.ReplaceAll(string(config), sampleHome, r.home), prices))

	// A home that the settings name must exist, so each moves to an empty folder.
	homes := []string{".codex", ".codex-work", ".claude", ".gemini", ".local/share/opencode"}
	for _, home := range homes {
		check(t, os.MkdirAll(filepath.Join(r.home, home), 0o700))
	}
	for _, home := range homes {
		r.says(0, "", "ledger", "move", filepath.Join(sampleHome, home), filepath.Join(r.home, home))
	}
	return r
}

// leaves flattens JSON into its plain values, by their paths.
func leaves(into map[string]string, path string, value json.RawMessage) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case value[0] == '{' && json.Unmarshal(value, &object) == nil:
		for name, member := range object {
			leaves(into, path+"/"+name, member)
		}
	case value[0] == '[' && json.Unmarshal(value, &list) == nil:
		// The order of homes depends on their paths.
		slices.SortFunc(list, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
		into[path+"/length"] = fmt.Sprint(len(list))
		for i, item := range list {
			leaves(into, fmt.Sprintf("%s/%d", path, i), item)
		}
	default:
		into[path] = string(value)
	}
}

// fieldsOf flattens one JSON object, or the records of an export by their ids.
func fieldsOf(t *testing.T, text string) map[string]string {
	fields := map[string]string{}
	objects := 0
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); objects++ {
		var object json.RawMessage
		check(t, decoder.Decode(&object))
		var record struct {
			ID      string
			Version int64
		}
		check(t, json.Unmarshal(object, &record))
		if record.Version == 0 {
			record.ID = ""
		}
		leaves(fields, record.ID, object)
	}
	fields["objects"] = fmt.Sprint(objects)
	return fields
}

// mayDiffer matches the fields that come from the built-in price table, or from where the files lie.
var mayDiffer = regexp.MustCompile(`credits|/prices|/path$|^/bytes|^/backups`)

// answersAsBefore lets a later release add fields.
func (r *released) answersAsBefore(step, file, command string) {
	r.t.Helper()
	stdout, stderr, status := r.run(strings.Fields(command)...)
	if status != 0 {
		r.t.Fatalf("%s: %s: status %d\n%s", step, command, status, stderr)
	}
	got := fieldsOf(r.t, stdout)
	for path, want := range fieldsOf(r.t, r.answers[file]) {
		// The release did not store what a record held. So one whose cost is not the published one gets a higher version once.
		if strings.HasSuffix(path, "/version") && want != "1" && len(got[path]) == len(want) && got[path] > want {
			continue
		}
		if got[path] != want && !mayDiffer.MatchString(path) {
			r.t.Errorf("%s: %s: %s is %s, and was %s", step, command, path, got[path], want)
		}
	}
}

func (r *released) allAnswersAsBefore(step string) {
	r.t.Helper()
	for file, view := range map[string]string{
		"daily.json": "daily --by agent,home,machine", "session.json": "session",
		"model.json": "model --by tier,effort,role,project", "tag.json": "tag.job",
	} {
		r.answersAsBefore(step, file, "report --format json "+view)
	}
	r.answersAsBefore(step, "export.jsonl", "export")
	r.answersAsBefore(step, "info.json", "ledger info --format json")
}

// A change that is meant to give other answers here must raise ledger.RulesRevision.
func TestARichLedgerOfTheLastReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	r := withReleasedLedger(t)
	r.allAnswersAsBefore("before serve")

	before, err := parseSamples(r.answers["counters.prom"])
	check(t, err)
	for range 2 {
		p := r.serve()
		now := p.scrape()
		p.end(syscall.SIGTERM)
		for series, value := range before {
			if got, present := now[series]; !present || got != value {
				t.Errorf("%s went from %v to %v", series, value, got)
			}
		}
		if now.tally() != before.tally() || now.net("") != before.net("") {
			t.Errorf("the counters went from %+v to %+v", before.tally(), now.tally())
		}
	}
	r.allAnswersAsBefore("after serve")

	r.says(1, "history is missing", "ledger", "check")
	r.says(0, "sound", "ledger", "check", "--acknowledge")
}
