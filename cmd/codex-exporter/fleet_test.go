//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

const onlyAcme = "labels.repos: [ACME/*, docs]\n"

// workOutsideAcme logs a request in a private repository, one in a private folder, and one in a folder that onlyAcme lists.
func (u *user) workOutsideAcme() {
	for i, meta := range []string{
		`"cwd":"/src/docs","git":{"branch":"hush-branch","repository_url":"git@example.com:hush-owner/hush-repo.git"}`,
		`"cwd":"/src/hush-folder"`, `"cwd":"/src/docs"`,
	} {
		corpus.WriteFile(u.t, filepath.Join(u.codex, "sessions", fmt.Sprint(i, ".jsonl")), fmt.Appendf(nil, `{"timestamp":"%s","type":"session_meta","payload":{"id":"s%d",%s}}
{"timestamp":"%[1]s","type":"event_msg","payload":{"type":"token_count","info":{"last_token_usage":{"input_tokens":100}}}}
`, time.Now().UTC().Add(-time.Hour).Format(time.RFC3339), i, meta))
	}
}

func TestUnlistedWorkIsCountedButNotNamed(t *testing.T) {
	t.Parallel()
	u, store := newUser(t), startLogStore(t)
	u.writeRequests("a", 1)
	u.workOutsideAcme()
	u.says(0, "Sent the records", store.once()...)
	before := len(store.received())

	u.configure(onlyAcme)
	u.says(0, "Sent the records", store.once()...)
	again := store.received()[before:]
	if len(again) != 2 || attributes(again[0])["vcs.repository.name"].GetStringValue() != "other" || store.sum("total_tokens") != 1301 {
		t.Errorf("want higher versions of the two private records: %v", again)
	}
	p := u.serve()
	scrape, err := p.get("/metrics")
	check(t, err)
	if got := p.scrape().sum("codex_usage_project_tokens_total", `project="other"`); got != 200 {
		t.Errorf("other has %d tokens, want 200", got)
	}
	outputs := map[string]string{"scrape": scrape}
	for _, command := range []string{"export", "export --format csv", "report --format prometheus", "backfill -o - --step 24h --until now"} {
		outputs[command], _, _ = u.run(strings.Fields(command)...)
	}
	for name, text := range outputs {
		if strings.Contains(text, "hush") || !strings.Contains(text, "shop") || !strings.Contains(text, "docs") || !strings.Contains(text, "other") {
			t.Errorf("%s must name shop, docs and other, and nothing private:\n%s", name, text)
		}
	}
	u.says(0, "hush-owner/hush-repo", "report", "repo")

	u.configure("labels: {repos: [acme/*], project: hash}")
	u.says(0, `project="other",role="main"} 300`, "report", "--format", "prometheus")
}

func TestARunningPushDoesNotTakeSettingsThatAreNotMeantForIt(t *testing.T) {
	t.Parallel()
	u, store := newUser(t), startLogStore(t)
	u.workOutsideAcme()
	system := filepath.Join(u.home, "etc", "config.yaml")
	corpus.WriteFile(t, system, []byte(quickSweeps+onlyAcme+"otlp: {records: true, interval: 100ms, endpoint: "+store.URL+"}"))
	p := u.serve()
	check(t, os.Remove(system))
	p.awaitSum(reloadWorked, 0)
	u.writeRequests("a", 1)
	p.await("the records", func() bool { return store.sum("total_tokens") == 1301 })
	if strings.Contains(store.text(), "hush") {
		t.Errorf("a private name was sent: %s", store.text())
	}
}

func TestNoRecordFromBeforeTheFirstDayIsSent(t *testing.T) {
	t.Parallel()
	u, store := newUser(t), startLogStore(t)
	u.writeRequests("a", 2) // At 20:00 UTC on September 30, which is October 1 in Tokyo.
	u.workOutsideAcme()
	for _, step := range []struct {
		zone   string
		tokens int64
	}{{"UTC", 300}, {"Asia/Tokyo", 2302}} {
		u.configure("otlp.since: 2026-10-01\ntimezone: " + step.zone)
		u.says(0, "Sent the records", store.once()...)
		if got := store.sum("total_tokens"); got != step.tokens {
			t.Errorf("in %s, records of %d tokens were sent, want %d", step.zone, got, step.tokens)
		}
	}
}

func TestBillingIsWhatTheSessionsLogShows(t *testing.T) {
	t.Parallel()
	const (
		at      = `{"timestamp":"2026-09-30T20:00:00Z",`
		request = at + `"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},"last_token_usage":{"input_tokens":10}},"rate_limits":%s}}` + "\n"
		window  = `{"limit_id":"codex","primary":{"used_percent":5,"window_minutes":300,"resets_at":1790812800}}`
		nothing = `{"limit_id":"codex","primary":null,"secondary":null,"credits":null}`
	)
	u := newUser(t)
	for id, log := range map[string]struct{ provider, lastLimits string }{"seat": {"openai", window}, "host": {"Azure-EU", nothing}, "key": {"openai", nothing}} {
		text := fmt.Appendf(nil, at+`"type":"session_meta","payload":{"id":%q,"model_provider":%q}}`+"\n", id, log.provider)
		for i := range 1000 { // So many that the reading is in a later piece of the ledger.
			text = fmt.Appendf(text, request, 10+10*i, "null")
		}
		corpus.WriteFile(t, filepath.Join(u.codex, "sessions", id+".jsonl"), fmt.Appendf(text, request, 10_010, log.lastLimits))
	}
	corpus.WriteFile(t, filepath.Join(u.home, ".claude", "projects", "p", "cloud.jsonl"), []byte(at+
		`"type":"assistant","sessionId":"cloud","message":{"id":"msg_bdrk_01AbCdEfGhIjKlMnOpQrStUv","model":"claude-sonnet-4-6","stop_reason":"end_turn","usage":{"input_tokens":10}}}`+"\n"))
	want := map[string]int{"seat plan": 1001, "host api": 1001, "key unknown": 1001, "cloud api": 1}
	for _, command := range []string{"events", "export"} {
		stdout, _, _ := u.run(command)
		got := map[string]int{}
		for line := range strings.Lines(stdout) {
			var event struct{ Type, Session, Billing string }
			check(t, json.Unmarshal([]byte(line), &event))
			if event.Type == "request" {
				got[event.Session+" "+event.Billing]++
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", command, diff)
		}
	}
	u.says(0, `"requests":1002`, "report", "billing", "--where", "billing=api", "--format", "json")
}
