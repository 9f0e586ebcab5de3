package server

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/codex-exporter/codex-exporter/internal/gateway/apierror"
	"github.com/codex-exporter/codex-exporter/internal/gateway/exchange"
	"github.com/codex-exporter/codex-exporter/internal/gateway/history"
	"github.com/codex-exporter/codex-exporter/usage"
)

const (
	chatPath      = "/v1/chat/completions"
	responsesPath = "/v1/responses"
	hello         = `{"model":"big","messages":[{"role":"user","content":"Hi"}]}`
	helloStreamed = `{"model":"big","stream":true,"input":"Hi","messages":[{"role":"user","content":"Hi"}]}`
)

// rig is a server, and its backend.
type rig struct {
	t       testing.TB
	handler http.Handler
	log     strings.Builder

	// The backend gives result's items to the sink, waits for wait if that is set, and returns result and err.
	result exchange.Result
	err    error
	wait   chan struct{}
	down   bool
	asked  []exchange.Request
}

func newRig(t testing.TB, edits ...func(*Options)) *rig {
	r := &rig{t: t, result: exchange.Result{
		Items:  []exchange.Item{message("msg_1", "Hello")},
		Finish: exchange.Stop, Usage: usage.Tokens{Input: 100, CachedInput: 60, CacheWrite: 10, Output: 20, Reasoning: 5},
	}}
	now := func() time.Time { return time.Unix(1800000000, 0) }
	options := Options{
		Backend: r, History: history.New(1<<20, time.Hour, now), Token: "sesame", Aliases: map[string]string{"gpt-4o": "big"},
		MaxConcurrent: 2, KeepAlive: time.Hour, Logger: slog.New(slog.NewTextHandler(&r.log, nil)), Now: now,
	}
	for _, edit := range edits {
		edit(&options)
	}
	r.handler = New(options)
	return r
}

func message(id, text string) exchange.Item {
	item := exchange.TextMessage(exchange.Assistant, text)
	item.ID = id
	return item
}

func (r *rig) Up() bool        { return !r.down }
func (r *rig) Restarts() int64 { return 3 }
func (r *rig) Models() []exchange.Model {
	return []exchange.Model{{ID: "big"}, {ID: "secret", Hidden: true}}
}

func (r *rig) Answer(ctx context.Context, request exchange.Request, sink exchange.Sink) (exchange.Result, error) {
	r.asked = append(r.asked, request)
	for _, item := range r.result.Items {
		if sink == nil {
			break
		}
		for i, part := range item.Summary {
			sink.Summary(item.ID, i, part.Text)
		}
		if item.Text() != "" {
			sink.Text(item.ID, item.Text())
		}
		sink.Done(item)
	}
	if r.wait != nil {
		select {
		case <-r.wait:
		case <-ctx.Done():
			return exchange.Result{}, ctx.Err()
		}
	}
	return r.result, r.err
}

func request(method, path, body string) *http.Request {
	req := httptest.NewRequest(method, path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer sesame")
	return req
}

func (r *rig) do(req *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	r.handler.ServeHTTP(w, req)
	return w
}

func (r *rig) post(path, body string) *httptest.ResponseRecorder {
	return r.do(request(http.MethodPost, path, body))
}

func (r *rig) get(path string) *httptest.ResponseRecorder {
	return r.do(request(http.MethodGet, path, ""))
}

// field returns a text at the top of a JSON answer.
func field(w *httptest.ResponseRecorder, name string) string {
	var fields map[string]any
	_ = json.Unmarshal(w.Body.Bytes(), &fields)
	text, _ := fields[name].(string)
	return text
}

// failure returns the status, code and param of an error.
func failure(w *httptest.ResponseRecorder) []any {
	var body struct{ Error struct{ Code, Param string } }
	_ = json.Unmarshal(w.Body.Bytes(), &body)
	return []any{w.Code, body.Error.Code, body.Error.Param}
}

// withoutIDs returns a body with an X for the random part of each id.
func withoutIDs(w *httptest.ResponseRecorder) string {
	return regexp.MustCompile(`[a-z2-7]{26}`).ReplaceAllString(w.Body.String(), "X")
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in:\n%s", part, text)
		}
	}
}

func TestOnlyHealthNeedsNoToken(t *testing.T) {
	r := newRig(t)
	for _, header := range []string{"", "Bearer", "Bearer ", "Bearer sesam", "Bearer sesame2", "Basic sesame", "sesame"} {
		for _, path := range []string{chatPath, responsesPath, "/v1/models", "/metrics", "/nowhere"} {
			req := request(http.MethodPost, path, hello)
			req.Header.Set("Authorization", header)
			equal(t, failure(r.do(req)), []any{401, "invalid_api_key", ""})
		}
	}
	equal(t, len(r.asked), 0)
	for down, want := range map[bool]int{false: 200, true: 503} {
		r.down = down
		equal(t, r.do(httptest.NewRequest(http.MethodGet, "/-/healthy", nil)).Code, want)
	}
}

func TestWrongRoutes(t *testing.T) {
	r := newRig(t)
	equal(t, failure(r.get(chatPath)), []any{405, "method_not_allowed", ""})
	equal(t, failure(r.post("/chat/completions", hello)), []any{404, "unknown_url", ""})
}

func TestBodiesAreCappedAt32MiB(t *testing.T) {
	r := newRig(t)
	full := hello + strings.Repeat(" ", 32*1024*1024-len(hello))
	equal(t, r.post(chatPath, full).Code, 200)
	declared, chunked := request(http.MethodPost, chatPath, full+" "), request(http.MethodPost, chatPath, "")
	chunked.Body, chunked.ContentLength = io.NopCloser(strings.NewReader(full+" ")), -1
	for _, req := range []*http.Request{declared, chunked} {
		equal(t, failure(r.do(req)), []any{413, "request_too_large", ""})
	}
}

func TestModels(t *testing.T) {
	r := newRig(t)
	equal(t, r.get("/v1/models").Body.String(), `{"object":"list","data":[`+
		`{"id":"big","object":"model","created":1800000000,"owned_by":"codex"},{"id":"gpt-4o","object":"model","created":1800000000,"owned_by":"codex"}]}`+"\n")
	equal(t, field(r.get("/v1/models/gpt-4o"), "id"), "gpt-4o")
	ask := func(r *rig, model string) *httptest.ResponseRecorder {
		return r.post(chatPath, strings.Replace(hello, "big", model, 1))
	}
	equal(t, field(ask(r, "gpt-4o"), "model"), "big")
	equal(t, field(ask(r, "secret"), "model"), "secret")
	unknown := ask(r, "tiny")
	equal(t, failure(unknown), []any{404, "model_not_found", "model"})
	contains(t, unknown.Body.String(), "are big, gpt-4o.")

	r = newRig(t, func(o *Options) { o.PassThrough = true })
	equal(t, field(ask(r, "tiny"), "model"), "tiny")
	equal(t, ask(r, "not a name").Code, 404)
}

func TestConcurrencyIsCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.wait = make(chan struct{})
		busy := `{"model":"big","input":"Hi","conversation_id":"mine"}`
		go r.post(responsesPath, busy)
		synctest.Wait()
		equal(t, failure(r.post(responsesPath, busy)), []any{409, "conversation_busy", "conversation_id"})
		go r.post(chatPath, hello)
		synctest.Wait()
		third := r.post(chatPath, hello)
		equal(t, append(failure(third), third.Header().Get("Retry-After")), []any{429, "concurrency_limit_exceeded", "", "1"})
		contains(t, r.get("/metrics").Body.String(), "codex_gateway_requests_in_flight 2\n")
		close(r.wait)
		synctest.Wait()
		equal(t, r.post(responsesPath, busy).Code, 200)
	})
}

func TestASilentStreamIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.result.Items, r.wait = nil, make(chan struct{})
		ctx, cancel := context.WithTimeoutCause(t.Context(), 90*time.Minute, apierror.ShuttingDown.New("Bye."))
		defer cancel()
		equal(t, r.do(request(http.MethodPost, chatPath, helloStreamed).WithContext(ctx)).Body.String(), ": waiting\n\n"+
			`data: {"error":{"message":"Bye.","type":"server_error","param":null,"code":"shutting_down","status":503}}`+"\n\n")
	})
}

func TestAStreamsErrorHasItsStatusUntilTheFirstEvent(t *testing.T) {
	r := newRig(t)
	r.err = apierror.ContextTooLong.New("Too long.")
	nested := `"error":{"message":"Too long.","type":"invalid_request_error","param":"input","code":"context_length_exceeded","status":400}`
	late := r.post(responsesPath, helloStreamed)
	equal(t, late.Code, 200)
	contains(t, late.Body.String(), "event: error\n"+`data: {"type":"error","sequence_number":8,"code":"context_length_exceeded","message":"Too long.","param":"input",`+nested,
		"event: response.failed\n", `"status":"failed",`+nested)

	r.result.Items = nil
	equal(t, failure(r.post(chatPath, helloStreamed)), []any{400, "context_length_exceeded", "messages"})
	contains(t, r.get("/metrics").Body.String(), `codex_gateway_requests_total{endpoint="responses",status="400"} 1`)
}

func TestMetricsAndLogs(t *testing.T) {
	quiet := newRig(t)
	quiet.post(chatPath, hello)
	equal(t, quiet.log.String(), "")

	r := newRig(t, func(o *Options) { o.LogRequests = true })
	r.post(chatPath, strings.Replace(hello, "Hi", "private", 1))
	r.post(chatPath, strings.Replace(hello, "big", "private", 1))
	r.get("/private")
	gone, leave := context.WithCancel(t.Context())
	leave()
	r.wait = make(chan struct{})
	r.do(request(http.MethodPost, chatPath, hello).WithContext(gone))

	metrics := r.get("/metrics").Body.String()
	contains(t, metrics,
		`codex_gateway_requests_total{endpoint="chat_completions",status="200"} 1`,
		`codex_gateway_errors_total{code="model_not_found",endpoint="chat_completions"} 1`,
		`codex_gateway_errors_total{code="client_disconnected",endpoint="chat_completions"} 1`,
		`codex_gateway_request_duration_seconds_count{endpoint="chat_completions"} 3`,
		"codex_gateway_codex_restarts_total 3\n", "codex_gateway_codex_up 1\n")
	contains(t, r.log.String(), `status=200 error="" duration=0s model=big finish=stop input_tokens=100 output_tokens=20`, "status=404 error=model_not_found")
	equal(t, regexp.MustCompile("private|Hello|sesame").FindString(metrics+r.log.String()), "")
}

// lastAsked returns the last request's instructions and the texts of its items.
func (r *rig) lastAsked() string {
	request := r.asked[len(r.asked)-1]
	texts := []string{"(" + strings.Join(request.Instructions, " ") + ")"}
	for _, item := range request.Items {
		texts = append(texts, item.Text())
	}
	return strings.Join(texts, " ")
}

func TestChatConversations(t *testing.T) {
	r := newRig(t)
	id := field(r.post(chatPath, `{"model":"big","messages":[{"role":"system","content":"Brief"},{"role":"user","content":"A"}]}`), "conversation_id")
	say := func(id, text string) *httptest.ResponseRecorder {
		return r.post(chatPath, `{"model":"big","conversation_id":"`+id+`","messages":[{"role":"user","content":"`+text+`"}]}`)
	}
	r.err = apierror.Upstream.New("A failed exchange is not remembered.")
	say(id, "lost")
	r.err = nil
	equal(t, field(say(id, "B"), "conversation_id"), id)
	equal(t, r.lastAsked(), "(Brief) A Hello B")

	say("mine", "C")
	say("mine", "D")
	equal(t, r.lastAsked(), "() C Hello D")
	equal(t, failure(say(id+"x", "E")), []any{404, "conversation_not_found", "conversation_id"})
}

func TestResponseChains(t *testing.T) {
	r := newRig(t)
	after := func(id string) *httptest.ResponseRecorder {
		return r.post(responsesPath, `{"model":"big","input":"B","previous_response_id":"`+id+`"}`)
	}
	id := field(r.post(responsesPath, `{"model":"big","instructions":"Brief","input":"A"}`), "id")
	after(id)
	equal(t, field(after(id), "previous_response_id"), id)
	equal(t, r.lastAsked(), "() A Hello B")

	unstored := r.post(responsesPath, `{"model":"big","input":"A","store":false}`)
	equal(t, field(unstored, "conversation_id"), "")
	equal(t, failure(after(field(unstored, "id"))), []any{400, "previous_response_not_found", "previous_response_id"})
}
