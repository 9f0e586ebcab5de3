//go:build unix

package main

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// exportsDistinctIDs holds that export has so many requests that count, each under an id of its own. It returns their sessions by id.
func (u *user) exportsDistinctIDs(want int) map[string]string {
	u.t.Helper()
	sessions := map[string]string{}
	counted := map[string]string{}
	for _, r := range u.printedRequests("export") {
		if other, taken := sessions[r.ID]; taken {
			u.t.Errorf("the id %s is in the sessions %s and %s", r.ID, other, r.Session)
		}
		sessions[r.ID] = r.Session
		if r.Cost > 0 {
			counted[r.ID] = r.Session
		}
	}
	if len(counted) != want {
		u.t.Errorf("export has %d requests, want %d: %v", len(counted), want, counted)
	}
	return counted
}

func TestTwoRequestsWithOneMessageIDHaveTwoRecordIDs(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configureWithMadePrices("agents: [claude]\n")
	publish := func() { u.says(0, "Ready", "serve", "--once", "--listen", "off") }
	// A gateway numbers its responses, and starts again in the middle of the next day's session.
	u.logClaudeResponse("monday", "msg_000000000001", "/src/shop", noon)
	publish()
	first := u.exportsDistinctIDs(1)
	u.logClaudeResponse("tuesday", "msg_000000000002", "/src/shop", noon.AddDate(0, 0, 1))
	publish()
	u.logClaudeResponse("tuesday", "msg_000000000001", "/src/shop", noon.AddDate(0, 0, 1).Add(time.Second))
	publish()

	all := u.exportsDistinctIDs(3)
	for id, session := range first {
		if all[id] != session {
			t.Errorf("the first request has lost its id %s", id)
		}
	}
	if s := u.serve().scrape(); s.tally().Requests != 3 || s.net("") != 3*1010 {
		t.Errorf("the counters have %+v", s.tally())
	}

	other := newUser(t)
	other.configureWithMadePrices("agents: [claude]\n")
	check(t, os.Rename(filepath.Join(u.home, ".claude"), filepath.Join(other.home, ".claude")))
	if rebuilt := other.exportsDistinctIDs(3); !maps.Equal(rebuilt, all) {
		t.Errorf("a new ledger gives the ids %v, and the first gave %v", rebuilt, all)
	}
	u.exportsDistinctIDs(3)
}

func TestAGatewayWithOneRandomLookingIDGivesEachSessionItsOwnRecord(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configureWithMadePrices("agents: [claude]\n")
	const id = "msg_01XqT7hVb3KpZr9LmWc4NdYs"
	u.logClaudeResponse("monday", id, "/src/shop", noon)
	u.reports("monday", 1010)
	line := `{"type":"assistant","sessionId":"tuesday","timestamp":"2026-10-06T12:00:00Z","message":{"id":"` + id +
		`","model":"made-up","stop_reason":"end_turn","usage":{"input_tokens":2000,"output_tokens":20}}}` + "\n"
	check(t, appendTo(filepath.Join(u.home, ".claude", "projects", "p", "tuesday.jsonl"), []byte(line)))
	u.reports("tuesday", 1010+2020)
	check(t, os.RemoveAll(filepath.Join(u.home, ".claude", "projects")))
	u.exportsDistinctIDs(2)
}
