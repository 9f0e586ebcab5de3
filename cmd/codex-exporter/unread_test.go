//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

func TestServeThePageAndTheHookNameWhatTheFiguresLack(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure("agents: [codex, cline]\nbudgets: {day: 1000}\n")
	for _, name := range []string{"pi-1.11.0-tools", "cline-3.0.76-tools"} {
		c := corpus.Get(t, "more-agents", name)
		for _, path := range c.Paths() {
			corpus.WriteFile(t, filepath.Join(u.home, strings.TrimPrefix(path, "home/")), c.Files[path])
		}
	}
	p := u.serve()
	page, err := p.get("/?since=")
	check(t, err)
	p.end(syscall.SIGTERM)
	if !strings.Contains(page, "leave out pi.") || !strings.Contains(page, "The logs lack some output") {
		t.Errorf("the page:\n%s", page)
	}
	if log := p.log.String(); strings.Count(log, "Logs of pi are here") != 1 {
		t.Errorf("the log:\n%s", log)
	}
	for _, isFirst := range []bool{true, false} {
		hook := u.command("guard")
		hook.Stdin = strings.NewReader(`{"hook_event_name":"UserPromptSubmit","session_id":"s"}`)
		answer, err := hook.Output()
		check(t, err)
		if strings.Contains(string(answer), "Logs of pi are here") != isFirst {
			t.Errorf("first %v: the hook answers %s", isFirst, answer)
		}
	}
}
