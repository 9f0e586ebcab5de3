//go:build unix

package main

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// These tests are of backups, sync files and restores. Each request has 1,000 tokens, and the logs are deleted
// once they are read, so that the ledger and its copies are the only record.

// logRequests adds a Codex session of some requests to a home. more is added to its first line's payload.
func logRequests(t *testing.T, home, session string, requests int, more string) {
	t.Helper()
	began := time.Now().UTC().Add(-time.Hour)
	at := began.Format(time.RFC3339)
	text := fmt.Appendf(nil, `{"timestamp":%q,"type":"session_meta","payload":{"id":%q,"timestamp":%[1]q,"cwd":"/src/%[2]s-project","originator":"codex_cli_rs","cli_version":"0.120.0"%s}}`+"\n", at, session, more)
	text = fmt.Appendf(text, `{"timestamp":%q,"type":"turn_context","payload":{"model":"gpt-5.5"}}`+"\n", at)
	text = fmt.Appendf(text, `{"timestamp":%q,"type":"event_msg","payload":{"type":"task_started","started_at":%d}}`+"\n", at, began.Unix()+5)
	for n := 1; n <= requests; n++ {
		text = fmt.Appendf(text, `{"timestamp":%q,"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":%d,"cached_input_tokens":0,"output_tokens":0,"reasoning_output_tokens":0,"total_tokens":%[2]d},`+
			`"last_token_usage":{"input_tokens":1000,"cached_input_tokens":0,"output_tokens":0,"reasoning_output_tokens":0,"total_tokens":1000}}}}`+"\n", began.Add(time.Minute).Format(time.RFC3339), 1000*n)
	}
	check(t, appendTo(filepath.Join(home, "sessions", "rollout-"+session+".jsonl"), text))
}

// works has serve read a new session, and then deletes its log.
func (u *user) works(session string, requests int) {
	u.t.Helper()
	logRequests(u.t, u.codex, session, requests, "")
	u.syncs()
	u.deleteLogs()
}

func (u *user) syncs() { u.says(0, "", "serve", "--once") }

func (u *user) hasRequests(step string, want int64, args ...string) {
	u.t.Helper()
	u.reports(step, 1000*want, args...)
}

func syncingUser(t *testing.T, name, shared, more string) *user {
	u := newUser(t)
	check(t, os.MkdirAll(u.codex, 0o700))
	u.configure("machine: " + name + "\nsync_dir: " + shared + "\n" + strings.ReplaceAll(more, "CODEX", u.codex))
	return u
}

func copyFolder(t *testing.T, from, to string) {
	t.Helper()
	check(t, os.RemoveAll(to))
	check(t, os.CopyFS(to, os.DirFS(from)))
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func (u *user) syncFile(shared string) string {
	stdout, _, _ := u.run("ledger", "info", "--format", "json")
	var info struct{ ID string }
	check(u.t, json.Unmarshal([]byte(stdout), &info))
	return filepath.Join(shared, "codex-exporter-"+info.ID+".db")
}

func TestABackupNeverReplacesWhatTheLedgerLacks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.works("old", 100)
	u.says(0, "Wrote", "ledger", "backup", "backup.db")
	only := read(t, filepath.Join(u.home, "backup.db"))

	check(t, os.RemoveAll(u.state()))
	u.works("new", 1)
	u.says(1, "ledger repair backup.db", "ledger", "backup", "backup.db")
	u.says(1, "--force", "ledger", "backup", "backup.db")
	if !bytes.Equal(only, read(t, filepath.Join(u.home, "backup.db"))) {
		t.Fatal("the only backup was changed")
	}
	u.says(0, "sound", "ledger", "repair", "backup.db")
	u.hasRequests("the repair", 101)
	u.says(0, "Wrote", "ledger", "backup", "backup.db")

	db, err := sql.Open("sqlite", filepath.Join(u.home, "notes.db"))
	check(t, err)
	_, err = db.Exec("CREATE TABLE notes (text); PRAGMA user_version = 1")
	check(t, errors.Join(err, db.Close()))
	u.says(1, "--force", "ledger", "backup", "notes.db")
	u.says(0, "Wrote", "ledger", "backup", "notes.db", "--force")

	other := newUser(t)
	copyFolder(t, u.home, other.home)
	check(t, os.RemoveAll(other.state()))
	other.says(0, "Merged", "ledger", "merge", "notes.db")
	other.hasRequests("a merge by a relative path", 101)
}

func TestARestoredStateFolderTakesInItsNewerCopy(t *testing.T) {
	t.Parallel()
	for _, newer := range []string{"the sync file", "backups", "a backup"} {
		t.Run(newer, func(t *testing.T) {
			t.Parallel()
			shared, snapshot := t.TempDir(), t.TempDir()
			u := syncingUser(t, "desk", shared, "")
			u.works("old", 10)
			copyFolder(t, u.state(), snapshot)
			u.works("new", 100)
			u.says(0, "Wrote", "ledger", "backup", "backup.db")
			if newer == "backups" {
				copyFolder(t, filepath.Join(u.state(), "backups"), filepath.Join(snapshot, "backups"))
			}
			if newer != "the sync file" {
				check(t, os.RemoveAll(shared))
			}
			copyFolder(t, snapshot, u.state())
			// The restored ledger moves on, so that it has more commits than its newer copy, and a request that the copy lacks.
			for n := range 5 {
				logRequests(t, u.codex, fmt.Sprint("later", n), 1, "")
				if newer != "backups" {
					u.hasRequests("before the copy is seen", int64(11+n))
				}
			}
			if newer == "a backup" {
				u.says(0, "took it in", "ledger", "backup", "backup.db")
			} else {
				u.says(0, "took it in", "serve", "--once")
			}
			u.deleteLogs()
			u.hasRequests("after the restore", 115)
			if got := u.serve().scrape().sum("codex_usage_requests_total", ""); got != 115 {
				t.Errorf("the counters have %d requests", got)
			}
		})
	}
}

func TestAClonedStateFolderBecomesAnotherMachine(t *testing.T) {
	t.Parallel()
	for _, cloneName := range []string{"laptop", "desk"} {
		shared := t.TempDir()
		desk, clone, third := syncingUser(t, "desk", shared, ""), syncingUser(t, cloneName, shared, ""), syncingUser(t, "third", shared, "")
		desk.works("common", 10)
		copyFolder(t, desk.state(), clone.state())
		desk.works("first", 1000)
		clone.works("second", 100)
		for _, u := range []*user{desk, clone, third} {
			u.syncs()
			u.hasRequests("a clone called "+cloneName, 1110)
		}
		if desk.syncFile(shared) == clone.syncFile(shared) {
			t.Error("the two still have one id")
		}
	}
}

func TestALookAtAnotherHomeStaysOnTheMachine(t *testing.T) {
	t.Parallel()
	shared, client := t.TempDir(), filepath.Join(t.TempDir(), "secret-home")
	desk, laptop, carried := syncingUser(t, "desk", shared, ""), syncingUser(t, "laptop", shared, ""), newUser(t)
	desk.works("mine", 10)
	logRequests(t, client, "secret", 1000, "")
	logRequests(t, client, "mine", 10, "")
	desk.hasRequests("the client's logs", 1010, "--codex-home", client)
	desk.syncs()
	laptop.syncs()
	laptop.hasRequests("the other machine", 10)
	if bytes.Contains(read(t, desk.syncFile(shared)), []byte("secret")) {
		t.Error("the sync file names the client's home, session or project")
	}
	backup := filepath.Join(desk.home, "backup.db")
	desk.says(0, "Wrote", "ledger", "backup", backup)
	carried.says(0, "Merged", "ledger", "merge", backup)
	carried.hasRequests("a machine that merges a backup", 10)

	check(t, errors.Join(os.RemoveAll(desk.state()), os.RemoveAll(filepath.Join(client, "sessions"))))
	desk.says(0, "sound", "ledger", "repair", backup)
	desk.hasRequests("the backup's other home", 1010, "--codex-home", client)
}

func TestARepairMergesAnotherMachinesFile(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	u := syncingUser(t, "desk", shared, "")
	u.works("theirs", 100)
	theirs := u.syncFile(shared)
	check(t, os.RemoveAll(u.state()))
	u.configure("machine: laptop\nsync_dir: " + shared + "\n")
	u.works("ours", 1)
	u.says(0, "from the machine desk", "ledger", "repair", theirs, u.syncFile(shared))
	u.hasRequests("both machines", 101)
	if got := u.serve().scrape().sum("codex_usage_requests_total", ""); got != 1 {
		t.Errorf("the counters have %d requests", got)
	}
}

func (u *user) costs(step string, want float64) {
	u.t.Helper()
	stdout, stderr, _ := u.run("report", "--format", "json")
	var report struct {
		Totals struct {
			Cost float64 `json:"cost_usd"`
		}
	}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || report.Totals.Cost != want {
		u.t.Errorf("%s: the cost is %v, want %v: %v\n%s", step, report.Totals.Cost, want, err, stderr)
	}
}

const assumesPriority = "homes: [{path: CODEX, assume_tier: priority}]\n"

// A million input tokens of gpt-5.5 cost $5, and $12.50 at the tier priority.
func TestAMergedHomeKeepsItsTierAndItsNewestName(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	desk, laptop := syncingUser(t, "old-name", shared, ""), syncingUser(t, "laptop", shared, "")
	desk.works("work", 1000)
	laptop.syncs()
	laptop.costs("the standard tier", 5)
	old := read(t, desk.syncFile(shared))

	desk.configure("machine: desk\nsync_dir: " + shared + "\n" + strings.ReplaceAll(assumesPriority, "CODEX", desk.codex))
	desk.syncs()
	laptop.syncs()
	check(t, os.WriteFile(filepath.Join(shared, "z (conflicted copy).db"), old, 0o600))
	desk.syncs()
	laptop.syncs()
	laptop.costs("the assumed tier", 12.5)
	laptop.hasRequests("the new name", 1000, "--where", "machine=desk")
}

type exported struct {
	Version, Requests int64
	Cost              int64 `json:"cost_nano_usd"`
}

func (u *user) exportsOne() (r exported) {
	u.t.Helper()
	stdout, stderr, _ := u.run("export")
	if err := json.Unmarshal([]byte(stdout), &r); err != nil {
		u.t.Fatalf("%v\n%s%s", err, stdout, stderr)
	}
	return r
}

func TestAVersionRisesWhateverChangesTheRecord(t *testing.T) {
	t.Parallel()
	for _, serves := range []bool{false, true} {
		u := newUser(t)
		logRequests(t, u.codex, "work", 1, "")
		store := startLogStore(t)
		var last exported
		for _, settings := range []string{"", assumesPriority, "", "machine: desk\n", "labels: {project: hash}\n", "labels: {constant: {team: web}}\n", ""} {
			u.configure(strings.ReplaceAll(settings, "CODEX", u.codex))
			sent := len(store.received())
			if serves {
				u.says(0, "", store.once()...)
			}
			r := u.exportsOne()
			if r.Version <= last.Version || r != u.exportsOne() {
				t.Errorf("serves: %t; with %q, %+v follows %+v, and then comes %+v", serves, settings, r, last, u.exportsOne())
			}
			if serves && (len(store.received()) != sent+1 || store.sum("cost_nano_usd") != r.Cost) {
				t.Errorf("with %q the warehouse lacks %+v: %s", settings, r, store.text())
			}
			last = r
			u.deleteLogs()
		}
	}
}

func TestARemoteForgetOutranksALaterChangeOfPrices(t *testing.T) {
	t.Parallel()
	desk, laptop, store := newUser(t), newUser(t), startLogStore(t)
	desk.works("work", 1)
	laptop.works("work", 1)
	laptop.says(0, "", store.once()...)
	desk.says(0, "no longer count", "ledger", "forget", "--session", "work")
	backup := filepath.Join(desk.home, "backup.db")
	desk.says(0, "Wrote", "ledger", "backup", backup)

	prices := filepath.Join(laptop.home, "prices.yaml")
	check(t, os.WriteFile(prices, []byte("adjustments: [{multiplier: 0.5}]"), 0o600))
	laptop.configure("prices: " + prices + "\n")
	laptop.says(0, "", store.once()...)
	halved := store.sum("cost_nano_usd")
	laptop.says(0, "Merged", "ledger", "merge", backup)
	laptop.says(0, "", store.once()...)
	if left := store.sum("requests"); halved != 2_500_000 || left != 0 {
		t.Errorf("the warehouse had a cost of %d, and keeps %d requests: %s", halved, left, store.text())
	}
}

func TestASubagentOfAForgottenSessionIsForgottenToo(t *testing.T) {
	t.Parallel()
	spawnedBy := func(parent string) string {
		return fmt.Sprintf(`,"source":{"subagent":{"thread_spawn":{"parent_thread_id":%q}}}`, parent)
	}
	u := newUser(t)
	u.works("top", 3)
	backups := func() int {
		found, _ := filepath.Glob(filepath.Join(u.state(), "backups", "*.db"))
		return len(found)
	}
	u.syncs()
	time.Sleep(time.Second) // A backup's name has whole seconds.
	before := backups()
	u.says(0, "no longer count", "ledger", "forget", "--session", "top")
	if backups() != before+1 {
		t.Errorf("%d backups follow %d", backups(), before)
	}
	logRequests(t, u.codex, "child", 5, spawnedBy("top"))
	logRequests(t, u.codex, "grandchild", 2, spawnedBy("child"))
	p := u.serve()
	u.deleteLogs()
	u.hasRequests("forgotten", 0)
	w := &watcher{t: t}
	w.nets(p, "forgotten", 0)
	u.says(0, "10 requests", "ledger", "forget", "--session", "top", "--undo")
	w.nets(p, "undone", 10_000)
}

func TestUnmergeRemovesTheDemoAndDoctorPointsToIt(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	desk, laptop := syncingUser(t, "desk", shared, ""), syncingUser(t, "laptop", shared, "")
	// This is what a demo was that took the user's sync_dir and machine.
	demo := syncingUser(t, "desk", shared, "homes: [{path: CODEX, name: demo}]\n")
	desk.works("real", 10)
	demo.works("made-up", 500)
	desk.works("more", 1)
	laptop.works("own", 1)
	laptop.hasRequests("with the demo", 512)

	id := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(demo.syncFile(shared)), "codex-exporter-"), ".db")
	logRequests(t, laptop.codex, "own", 1, "")
	laptop.says(0, "ledger unmerge "+id, "doctor", "--listen", "off")
	laptop.says(1, "2 merged ledgers", "ledger", "unmerge", "desk")
	laptop.says(1, "no merged machine", "ledger", "unmerge", "laptop")
	laptop.says(0, "Removed 500 facts", "ledger", "unmerge", id)
	desk.works("later", 1)
	laptop.syncs()
	laptop.says(0, "sound", "ledger", "repair")
	laptop.hasRequests("though the demo's file, the desk's and the backups have it", 13)
	if stdout, _, _ := laptop.run("doctor", "--listen", "off"); strings.Contains(stdout, "unmerge") {
		t.Error(stdout)
	}
	laptop.says(0, "500 facts new", "ledger", "merge", demo.syncFile(shared))
	laptop.hasRequests("merged again", 513)
}

// age makes a sync file old enough to be rewritten.
func age(t *testing.T, path string) {
	t.Helper()
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Minute)))
}

func TestASyncFileWaitsAMinuteOrForTheStop(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	u := syncingUser(t, "desk", shared, quickSweeps)
	u.works("first", 1)
	own := u.syncFile(shared)
	// A little ahead of the clock, so that a slow machine has two minutes for what follows.
	check(t, os.Chtimes(own, time.Time{}, time.Now().Add(55*time.Second)))
	p := u.serve()
	for i, session := range []string{"second", "third"} {
		logRequests(t, u.codex, session, 1, "")
		p.await(session, func() bool { return p.scrape().net("") == int64(2000+1000*i) })
	}
	if bytes.Contains(read(t, own), []byte("second")) {
		t.Error("the file was rewritten within the minute")
	}
	p.end(syscall.SIGTERM)
	if !bytes.Contains(read(t, own), []byte("third")) {
		t.Error("the stop left usage out of the file")
	}
}

func TestASyncFileThatFailedIsTriedAgain(t *testing.T) {
	t.Parallel()
	shared := filepath.Join(t.TempDir(), "shared")
	u := syncingUser(t, "desk", shared, quickSweeps)
	u.works("first", 1)
	own := u.syncFile(shared)
	age(t, own)

	// The folder is out of reach for a while, as a network drive can be.
	check(t, errors.Join(os.Rename(shared, shared+"-away"), os.WriteFile(shared, nil, 0o600)))
	u.says(1, "sync folder", "doctor", "--listen", "off")
	logRequests(t, u.codex, "second", 2, "")
	p := u.serve()
	p.await("the failure", func() bool { return strings.Contains(p.log.String(), "Cannot back up") })
	check(t, errors.Join(os.Remove(shared), os.Rename(shared+"-away", shared)))
	p.await("the file", func() bool { return bytes.Contains(read(t, own), []byte("second")) })

	check(t, replace(own, read(t, own)[:5000]))
	p.await("a whole file", func() bool {
		data, _ := os.ReadFile(own)
		return len(data) > 5000
	})
	if aside, _ := filepath.Glob(own + ".damaged-*"); len(aside) != 1 {
		t.Errorf("the damaged file is kept as %v", aside)
	}
}

func TestBackupsIntoOneFolderAtOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.says(1, "no ledger", "ledger", "check")
	u.works("work", 1000)
	u.serve()
	var backups sync.WaitGroup
	for n := range 6 {
		backups.Go(func() { u.says(0, "Wrote", "ledger", "backup", fmt.Sprint("copies/", n%3, ".db")) })
	}
	backups.Wait()
	if entries, _ := os.ReadDir(filepath.Join(u.home, "copies")); len(entries) != 3 {
		t.Errorf("the folder has %v", entries)
	}
}
