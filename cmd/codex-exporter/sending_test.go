//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// endpoint accepts every request, and keeps its Authorization header.
type endpoint struct {
	*httptest.Server
	mu     sync.Mutex
	tokens []string
}

func startEndpoint(t *testing.T) *endpoint {
	e := &endpoint{}
	e.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		e.mu.Lock()
		defer e.mu.Unlock()
		e.tokens = append(e.tokens, "["+r.Header.Get("Authorization")+"]")
	}))
	t.Cleanup(e.Close)
	return e
}

// takeTokens returns the distinct tokens since the last call, each in brackets. It is empty if no request came.
func (e *endpoint) takeTokens() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	tokens := e.tokens
	e.tokens = nil
	slices.Sort(tokens)
	return strings.Join(slices.Compact(tokens), "")
}

// sendingCommands is each command that can push and then ends, with some flags.
func sendingCommands(flags ...string) [][]string {
	return [][]string{
		slices.Concat([]string{"serve", "--once"}, flags),
		slices.Concat([]string{"run"}, flags, []string{"--", "/bin/sh", "-c", "true"}),
		slices.Concat([]string{"doctor", "--listen", "off"}, flags),
		slices.Concat([]string{"backfill", "--step", "24h", "--since", "2026-09-29", "--until", "2026-10-02"}, flags),
	}
}

func TestStandardVariablesAloneSendNothing(t *testing.T) {
	t.Parallel()
	u, theirs := newUser(t), startEndpoint(t)
	u.writeRequests("a", 1)
	u.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + theirs.URL, "OTEL_EXPORTER_OTLP_HEADERS=Authorization=theirs"}
	saysHowOnce := func(output string) bool { return strings.Count(output, "--otlp ") == 1 }
	for _, args := range append(sendingCommands(), []string{"service", "install", "--dry-run"}) {
		stdout, stderr, _ := u.run(args...)
		if !saysHowOnce(stdout + stderr) {
			t.Errorf("%v does not say once how to push:\n%s%s", args, stdout, stderr)
		}
	}
	p := u.serve()
	if status := p.end(syscall.SIGTERM); status != 0 || !saysHowOnce(p.log.String()) {
		t.Errorf("serve ended with %d:\n%s", status, &p.log)
	}
	u.configure("otlp: {enabled: false}\n")
	if _, stderr, _ := u.run("serve", "--once"); strings.Contains(stderr, "OTEL") {
		t.Errorf("a user who has said no is still told:\n%s", stderr)
	}
	if got := theirs.takeTokens(); got != "" {
		t.Errorf("the other program's endpoint got requests with %s", got)
	}
}

func TestEachWayToAskPushesToTheStandardEndpoint(t *testing.T) {
	t.Parallel()
	u, standard := newUser(t), startEndpoint(t)
	u.writeRequests("a", 1)
	u.says(2, "--otlp needs somewhere to push", "serve", "--once", "--otlp")
	u.says(2, "--otlp needs somewhere to push", "service", "install", "--dry-run", "--otlp")

	u.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + standard.URL}
	for config, commands := range map[string][][]string{
		"enabled: true": sendingCommands(),
		"records: true": sendingCommands(),
		// As in a copy of config.example.yaml.
		"enabled: false": slices.Concat(sendingCommands("--otlp"), sendingCommands("--otlp-records")[:3], sendingCommands("--ephemeral")[:2]),
	} {
		u.configure("otlp: {headers: {Authorization: mine}, " + config + "}\n")
		for _, args := range commands {
			stdout, stderr, _ := u.run(args...)
			if got := standard.takeTokens(); got != "[mine]" {
				t.Errorf("%s, %v: the endpoint got %q\n%s%s", config, args, got, stdout, stderr)
			}
		}
	}
}

func TestATokenGoesOnlyToItsOwnEndpoint(t *testing.T) {
	t.Parallel()
	mine, other := startEndpoint(t), startEndpoint(t)
	const (
		standardEndpoint = "OTEL_EXPORTER_OTLP_ENDPOINT="
		standardToken    = "OTEL_EXPORTER_OTLP_HEADERS=Authorization=standard"
		ownEndpoint      = "CODEX_EXPORTER_OTLP_ENDPOINT="
		ownToken         = "CODEX_EXPORTER_OTLP_HEADERS=Authorization=own"
	)
	theirs := []string{
		standardEndpoint + other.URL, "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=" + other.URL, standardToken,
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_CERTIFICATE=missing.pem",
	}
	toOther := []string{"--otlp-endpoint", other.URL}
	for name, test := range map[string]struct {
		config          string
		env, flags      []string
		toMine, toOther string
	}{
		"another program's variables":     {env: theirs, toMine: "[file]"},
		"and --otlp":                      {env: theirs, flags: []string{"--otlp"}, toMine: "[file]"},
		"variables for traces":            {env: []string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + other.URL, standardToken}, toMine: "[file]"},
		"variables for the same server":   {env: []string{standardEndpoint + mine.URL + "/", standardToken}, toMine: "[standard]"},
		"variables with no endpoint":      {env: []string{standardToken}, toMine: "[standard]"},
		"our variable beats the standard": {env: []string{standardToken, ownToken}, toMine: "[own]"},
		"a flag for the same server":      {flags: []string{"--otlp-endpoint", mine.URL + "/otlp"}, toMine: "[file]"},
		"a flag for another server":       {config: "cert_file: missing.pem, key_file: missing.pem", flags: toOther, toOther: "[]"},
		"and the file's token outside it": {env: []string{ownToken, "OTEL_EXPORTER_OTLP_HEADERS=a=b"}, flags: toOther, toOther: "[]"},
		"our variable for another server": {env: []string{ownEndpoint + other.URL}, toOther: "[]"},
		"with a token of its own":         {env: []string{ownEndpoint + other.URL, ownToken}, toOther: "[own]"},
		"the push turned off":             {env: theirs, flags: []string{"--otlp=false"}},
	} {
		u := newUser(t)
		u.writeRequests("a", 1)
		u.configure("otlp: {endpoint: '" + mine.URL + "', records: true, headers: {Authorization: file}, " + test.config + "}\n")
		u.env = test.env
		for _, args := range sendingCommands(test.flags...) {
			stdout, stderr, _ := u.run(args...)
			if toMine, toOther := mine.takeTokens(), other.takeTokens(); toMine != test.toMine || toOther != test.toOther {
				t.Errorf("%s: %s sent %q to the config's endpoint, and %q to the other\n%s%s", name, args[0], toMine, toOther, stdout, stderr)
			}
		}
	}
}

func TestAServiceKeepsOnlyTheStandardVariablesThatItUses(t *testing.T) {
	t.Parallel()
	u, mine, theirs := newUser(t), startEndpoint(t), startEndpoint(t)
	u.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + theirs.URL, "OTEL_EXPORTER_OTLP_HEADERS=a=b", "OTEL_EXPORTER_OTLP_TRACES_HEADERS=a=b"}
	for flag, keepsHeaders := range map[string]bool{"--listen=off": false, "--otlp-endpoint=" + mine.URL: false, "--otlp": true} {
		definition, stderr, status := u.run("service", "install", "--dry-run", flag)
		if status != 0 || !strings.Contains(definition, flag) || strings.Contains(definition, "TRACES") ||
			strings.Contains(definition, "OTEL_EXPORTER_OTLP_HEADERS") != keepsHeaders {
			t.Errorf("%s: status %d\n%s%s", flag, status, definition, stderr)
		}
	}
}

func TestTheDemoUsesOnlyHowToListenAndLog(t *testing.T) {
	t.Parallel()
	u, configured, named := newUser(t), startEndpoint(t), startEndpoint(t)
	shared := filepath.Join(u.home, "shared")
	check(t, os.Mkdir(shared, 0o700))
	u.writeRequests("a", 10)
	u.configure("machine: desk\nsync_dir: " + shared + "\n")
	u.says(0, "", "serve", "--once")
	u.deleteLogs()
	before, err := os.ReadDir(shared)
	check(t, err)

	laptop := newUser(t)
	laptop.configure("machine: laptop\nsync_dir: " + shared + "\nlisten: 127.0.0.1:0\nlog: {level: debug}\nprices: missing.yaml\n" +
		"labels: {constant: {site: berlin}}\nmetrics: {disable: [codex_usage_tokens_total]}\n" +
		"otlp: {endpoint: '" + configured.URL + "', records: true, headers: {Authorization: file}}\n")
	laptop.env = []string{"OTEL_EXPORTER_OTLP_HEADERS=Authorization=standard"}
	p := laptop.start("serve", "--demo", "--label", "team=show", "--otlp-endpoint", named.URL)
	p.await("a push", func() bool {
		s, _ := p.tryScrape()
		return s.sum("codex_exporter_otlp_pushes_total", "success") > 0
	})
	s := p.scrape()
	all := s.sum("codex_usage_tokens_total", "")
	for label, want := range map[string]int64{`home="demo"`: all, `team="show"`: all, `user="demo"`: all, "berlin": 0} {
		if got := s.sum("codex_usage_tokens_total", label); got != want || all == 0 {
			t.Errorf("%d of %d tokens have %s", got, all, label)
		}
	}
	if strings.HasSuffix(p.address(), ":19464") {
		t.Error("the demo does not listen where the config says")
	}
	p.end(syscall.SIGTERM)
	laptop.says(0, "not pushed", "serve", "--demo", "--once")
	laptop.says(2, "the demo takes no endpoint", "serve", "--demo", "--once", "--otlp")

	if toConfigured, toNamed := configured.takeTokens(), named.takeTokens(); toConfigured != "" || toNamed != "[]" {
		t.Errorf("the config's endpoint got %q, and the flag's %q", toConfigured, toNamed)
	}
	after, err := os.ReadDir(shared)
	check(t, err)
	if len(before) == 0 || len(after) != len(before) {
		t.Errorf("sync_dir had %v, and now has %v", before, after)
	}
	u.says(0, "", "serve", "--once")
	u.reports("after the demo on another machine", 10*1001)
}
