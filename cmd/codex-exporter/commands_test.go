//go:build unix

package main

import (
	"os"
	"strings"
	"testing"
)

func TestOnlyAUserWithNoLogsIsPointedToTheDemo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	check(t, os.RemoveAll(u.codex))
	if _, stderr, status := u.run("status"); status != 0 || !strings.Contains(stderr, "serve --demo") {
		t.Errorf("with no home: status %d, %s", status, stderr)
	}
	logRequests(t, u.codex, "first", 1, "")
	if _, stderr, _ := u.run("status"); strings.Contains(stderr, "--demo") {
		t.Errorf("with a home: %s", stderr)
	}
}

func TestEventsKeepToTheSpan(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	logRequests(t, u.codex, "first", 3, "") // They are 59 minutes old.
	for flags, want := range map[string]int{"--since=2h": 3, "--since=30m": 0, "--until=30m": 3, "--until=2h": 0} {
		stdout, stderr, status := u.run("events", flags)
		if got := strings.Count(stdout, `"type":"request"`); got != want || status != 0 {
			t.Errorf("%s: %d requests, want %d; status %d, %s", flags, got, want, status, stderr)
		}
	}
	u.says(2, "--since", "events", "--since", "soon")
}
