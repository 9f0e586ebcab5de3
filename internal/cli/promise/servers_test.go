//go:build unix

package promise

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

var (
	typeLine   = regexp.MustCompile(`^# TYPE (\w+) (\w+)`)
	sampleLine = regexp.MustCompile(`^((?:codex|gen_ai)_\w+)(.*)`)
	labelPair  = regexp.MustCompile(`(\w+)="(?:[^"\\]|\\.)*"`)
)

// seeMetrics notes each metric's type, and all labels of its series as one name.
func (u *user) seeMetrics(source string, text []byte) {
	labels := surface{}
	kind := ""
	for line := range strings.Lines(string(text)) {
		if found := typeLine.FindStringSubmatch(line); found != nil {
			kind = found[2]
		}
		sample := sampleLine.FindStringSubmatch(line)
		if sample == nil {
			continue
		}
		subject := source + " " + sample[1] + " " + kind
		labels.add(subject)
		for _, pair := range labelPair.FindAllStringSubmatch(sample[2], -1) {
			labels.add(subject, pair[1])
		}
	}
	for subject, names := range labels {
		u.seen.add(subject, "{"+strings.Join(names, ",")+"}")
	}
}

// startCollector accepts every push.
func (u *user) startCollector() (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	u.t.Cleanup(server.Close)
	return server.URL
}

const token = "a-token-for-the-test"

// ask sends a request such as "GET /metrics".
func (u *user) ask(url, route string) (status int, body []byte) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, url+path, nil)
	check(u.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	check(u.t, err)
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	check(u.t, err)
	return response.StatusCode, body
}

func (u *user) seeRoutes(program, url string, routes ...string) {
	for _, route := range routes {
		status, body := u.ask(url, route)
		u.seen.add("route "+program+" "+route, strconv.Itoa(status))
		if bytes.HasPrefix(body, []byte("{")) {
			u.seeJSON(program+" "+route, body)
		}
	}
	_, metrics := u.ask(url, "GET /metrics")
	u.seeMetrics("metric", metrics)
}

func (u *user) seeServe() {
	// A session that is published and then forgotten brings out the counters of retractions.
	sessions := u.sessions()
	check(u.t, u.command("codex-exporter serve --once").Run())
	u.run("codex-exporter ledger forget --session " + sessions[len(sessions)-1])
	url := u.start("codex-exporter serve --otlp-records --otlp-endpoint " + u.startCollector())
	u.await(func() error {
		_, metrics := u.ask(url, "GET /metrics")
		if !bytes.Contains(metrics, []byte("\ncodex_exporter_ready 1")) || !bytes.Contains(metrics, []byte("\ncodex_exporter_last_sweep")) {
			return errors.New("serve shows no finished scan:\n" + string(metrics))
		}
		return nil
	})
	u.seeRoutes("serve", url, "GET /", "GET /metrics", "GET /-/healthy", "GET /-/ready", "GET /by/model", "GET /windows", "GET /window?window=5h")
	status, _ := u.ask(url, "GET /session/"+sessions[0])
	u.seen.add("route serve GET /session/ID", strconv.Itoa(status))
}

// seeGateway sends no prompt: the gateway's own tests hold its answers to OpenAI's schemas.
func (u *user) seeGateway() {
	codex, err := filepath.Abs("testdata/codex")
	check(u.t, err)
	u.env = append(u.env, "CODEX_EXPORTER_GATEWAY_CODEX="+codex)
	corpus.WriteFile(u.t, filepath.Join(u.home, "token"), []byte(token))
	url := u.start("codex-gateway --listen 127.0.0.1:0 --token-file token")
	u.seeRoutes("gateway", url, "POST /v1/chat/completions", "POST /v1/responses", "GET /v1/models", "GET /v1/models/big", "GET /metrics", "GET /-/healthy")
}
