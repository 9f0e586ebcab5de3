//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	logs "go.opentelemetry.io/proto/otlp/logs/v1"
)

// writeHourly is writeRequests with an hour between the requests.
func (u *user) writeHourly(session string, requests int, first time.Time) {
	u.writeRequests(session, requests)
	path := filepath.Join(u.codex, "sessions", session+".jsonl")
	text, err := os.ReadFile(path)
	check(u.t, err)
	lines := slices.Collect(strings.Lines(string(text)))
	const headLines = 2
	for i, line := range lines {
		at := first.Add(time.Duration(max(i-headLines, 0)) * time.Hour)
		_, rest, _ := strings.Cut(line, ",")
		lines[i] = fmt.Sprintf(`{"timestamp":%q,%s`, at.Format(time.RFC3339), rest)
	}
	check(u.t, os.WriteFile(path, []byte(strings.Join(lines, "")), 0o644))
}

// refusesOld answers 400 to a request with any record before oldest, and keeps nothing of that request.
func refusesOld(oldest time.Time, statusOfEmpty int) func(http.ResponseWriter, []*logs.LogRecord) bool {
	return func(w http.ResponseWriter, batch []*logs.LogRecord) bool {
		switch {
		case len(batch) == 0:
			w.WriteHeader(statusOfEmpty)
		case slices.ContainsFunc(batch, func(r *logs.LogRecord) bool { return r.TimeUnixNano < uint64(oldest.UnixNano()) }):
			http.Error(w, "timestamp too old", http.StatusBadRequest)
		default:
			return true
		}
		return false
	}
}

func TestNewRecordsReachAStoreThatRefusesOldOnes(t *testing.T) {
	t.Parallel()
	// Two requests of 500 are old throughout, and the third has 132 old records and the 168 of the last week.
	const requests, week = 1300, 7 * 24
	first := time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)
	end := first.Add(requests * time.Hour)
	for _, statusOfEmpty := range []int{http.StatusUnprocessableEntity, http.StatusBadRequest, http.StatusOK} {
		u, store := newUser(t), startLogStore(t)
		store.answers(refusesOld(end.Add(-week*time.Hour), statusOfEmpty))
		u.writeHourly("a", requests, first)
		u.says(1, "1,132 records did not arrive", store.once()...)
		if got := store.sum("requests"); got != week {
			t.Errorf("%d to an empty request: %d of the last week's %d records arrived", statusOfEmpty, got, week)
		}
		u.writeHourly("b", 2, end)
		u.says(0, "Sent the records", store.once()...)
		if got := store.sum("requests"); got != week+2 {
			t.Errorf("%d to an empty request: %d records after two more requests", statusOfEmpty, got)
		}
	}
}

func TestAWrongPortOrAnOutageAfterARefusalLosesNoRecord(t *testing.T) {
	t.Parallel()
	const requests = 700
	// The statuses answer the requests in turn, and the last one all the rest.
	for _, statuses := range [][]int{{400}, {422}, {400, 503}, {400, 422, 200, 503}} {
		u, store := newUser(t), startLogStore(t)
		u.writeHourly("a", requests, time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC))
		var seen int
		store.answers(func(w http.ResponseWriter, _ []*logs.LogRecord) bool {
			w.WriteHeader(statuses[min(seen, len(statuses)-1)])
			seen++
			return false
		})
		u.says(1, "cannot push", store.once()...)
		u.deleteLogs()
		store.answers(nil)
		u.says(0, "Sent the records", store.once()...)
		if got := store.sum("requests"); got != requests {
			t.Errorf("after %v: %d of %d records arrived", statuses, got, requests)
		}
	}
}

func TestDoctorTellsAStoreThatWantsContentFromAWrongPort(t *testing.T) {
	t.Parallel()
	u, store := newUser(t), startLogStore(t)
	u.writeHourly("a", 1, time.Now().Add(-time.Hour))
	args := []string{"doctor", "--listen", "off", "--otlp-records", "--otlp-endpoint", store.URL}
	store.answers(refusesOld(time.Now(), http.StatusUnprocessableEntity))
	u.says(0, "refuses an empty request", args...)
	store.answers(refusesOld(time.Now(), http.StatusBadRequest))
	u.says(1, "400 Bad Request", args...)
}
