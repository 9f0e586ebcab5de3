package streams

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
)

func TestAppServer(t *testing.T) {
	m := newMachine(t)
	connect := func() *client {
		c := m.connect("codex", "app-server")
		c.call("initialize", `{"clientInfo":{"name":"editor","version":"1"}}`)
		return c
	}
	c := connect()
	turn := func(thread, prompt, more string) {
		c.send("turn/start", `{"threadId":%q,"input":[{"type":"text","text":%q}]%s}`, thread, prompt, more)
		c.await(`"turn/completed"`, thread)
	}
	logged := c.call("thread/start", `{}`).Result.Thread.ID
	turn(logged, "One. [[shell say]]", "")
	ephemeral := c.call("thread/start", `{"ephemeral":true}`).Result.Thread.ID
	turn(ephemeral, "Two. [[spawn=a wait say]]", "")
	turn(ephemeral, "Three. [[shell overflow]]", "")
	turn(ephemeral, "Four.", "")
	turn(ephemeral, "Five.", `,"model":"gpt-6.2-sol"`)
	turn(ephemeral, "Six.", `,"serviceTier":"priority"`)
	c.close()

	c = connect()
	c.call("thread/resume", `{"threadId":%q}`, logged)
	turn(logged, "Seven.", "")
	turn(c.call("thread/fork", `{"threadId":%q,"ephemeral":true,"excludeTurns":true}`, logged).Result.Thread.ID, "Eight.", "")
	c.close()
	m.expect(m.served(), m.served())
}

func TestASampleCountsThoughNoRolloutHoldsIt(t *testing.T) {
	m := newMachine(t)
	c := m.connect("codex", "app-server")
	c.call("initialize", `{"clientInfo":{"name":"editor","version":"1"},"capabilities":{"experimentalApi":true}}`)
	thread := c.call("thread/start", `{}`).Result.Thread.ID
	turn := func(prompt string) string {
		defer c.await(`"turn/completed"`)
		return c.call("turn/start", `{"threadId":%q,"input":[{"type":"text","text":%q}]}`, thread, prompt).Result.Turn.ID
	}
	c.call("thread/sample", `{"threadId":%q,"expectedTurnId":%q,"prompt":"Sum it up."}`, thread, turn("One."))
	turn("Two.")
	c.close()
	// A sample's result has no counts of cache writes or reasoning.
	want, sample := m.served(), m.api.Ledger()[1].Usage
	for key, sum := range want {
		sum.CacheWrite, sum.Reasoning = sum.CacheWrite-sample.CacheWrite, sum.Reasoning-sample.Reasoning
		want[key] = sum
	}
	m.expect(want, want)
}

func TestACPAdapter(t *testing.T) {
	for version, greeting := range map[int]string{1: `"clientCapabilities":{}`, 2: `"capabilities":{},"info":{"name":"editor","version":"1"}`} {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) {
			m := newMachine(t)
			m.Vars["CODEX_PATH"] = harness.Tool(t, "codex")
			c := m.connect(harness.Tool(t, "codex-acp"))
			c.call("initialize", `{"protocolVersion":%d,%s}`, version, greeting)
			session := c.call("session/new", `{"cwd":%q,"mcpServers":[]}`, m.Dir).Result.SessionID
			for _, prompt := range []string{"One. [[shell say]]", "Two."} {
				c.send("session/prompt", `{"sessionId":%q,"prompt":[{"type":"text","text":%q}]}`, session, prompt)
				c.await(`"stopReason"`)
			}
			c.close()
			// The adapter names the session in a thread that it shows nowhere.
			m.expect(m.served(session), m.served(session))
		})
	}
}

func TestBehindTheAdapterItsHiddenThreadShows(t *testing.T) {
	m := newMachine(t)
	script := fmt.Sprintf("#!/bin/sh\nexec %q run -- codex \"$@\"\n", harness.Binary(t, "codex-exporter"))
	m.Vars["CODEX_PATH"] = harness.WriteFile(t, filepath.Join(m.Home, "metered-codex"), script)
	harness.Must(t, os.Chmod(m.Vars["CODEX_PATH"], 0o700))
	c := m.connect(harness.Tool(t, "codex-acp"))
	c.call("initialize", `{"protocolVersion":1,"clientCapabilities":{}}`)
	session := c.call("session/new", `{"cwd":%q,"mcpServers":[]}`, m.Dir).Result.SessionID
	c.call("session/prompt", `{"sessionId":%q,"prompt":[{"type":"text","text":"One. [[shell say]]"}]}`, session)
	harness.Eventually(t, func() error {
		// The thread that names the session runs on a model of its own.
		if got, want := m.counted(), m.served(); len(want) != 2 || !maps.Equal(got, want) {
			return fmt.Errorf("counted %v, want %v", got, want)
		}
		return nil
	})
	c.close()
}
