package gateway

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

// Codex sends the newer models another form of request, and by default gives them their tools through JavaScript.
var models = []string{harness.CodexModel, "gpt-6.2-sol"}

func TestPlainText(t *testing.T) {
	r := newRig(t).start()
	eachMode(t, func(t *testing.T, m mode) {
		for _, model := range models {
			r.script(says(mockapi.Reasoning("Hm", "m."), mockapi.Message("Grüß ", "dich\n", "😀")))
			a := r.ask(t, m, question{model: model, system: "Be brief.", prompt: "Hello", effort: "high", tier: "priority"})
			equal(t, "text", a.text, "Grüß dich\n😀")
			equal(t, "finish", a.finish, "stop")
			equal(t, "usage", a.usage, r.lastUsage())
			if m.streamed {
				equal(t, "pieces", a.pieces, []string{"Grüß ", "dich\n", "😀"})
			}
			sent := r.lastRequest()
			equal(t, "the model's input", transcript(sent), []string{"developer: Be brief.", "user: Hello"})
			equal(t, "settings", []string{sent.Model, sent.Reasoning.Effort, sent.ServiceTier, sent.Instructions}, []string{model, "high", "priority", ""})
		}
	})
}

func TestTextIsStreamedBeforeTheModelEnds(t *testing.T) {
	r := newRig(t).start()
	for _, m := range []mode{{true, true}, {false, true}} {
		message, seen := mockapi.Message("early"), make(chan struct{})
		message.Wait = seen
		r.script(says(message))
		equal(t, "text", r.ask(t, m, question{prompt: "Go", onText: func(string) { close(seen) }}).text, "early")
	}
}

func TestImage(t *testing.T) {
	var file bytes.Buffer
	harness.Must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8))))
	url := "data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())
	r := newRig(t).start()
	eachMode(t, func(t *testing.T, m mode) {
		r.ask(t, m, question{prompt: "What is this?", image: url})
		equal(t, "the model's input", transcript(r.lastRequest()), []string{"user: What is this? " + url})
	})
}

func TestContinuedConversation(t *testing.T) {
	r := newRig(t).start()
	eachMode(t, func(t *testing.T, m mode) {
		for _, resend := range []bool{false, true} {
			name := fmt.Sprint("I am ", m, resend)
			r.script(says(mockapi.Reasoning("A name."), mockapi.Message("Noted.")))
			first := r.ask(t, m, question{system: "Be brief.", prompt: name})
			thread := r.lastRequest().Thread()
			second := r.ask(t, m, question{system: "Be brief.", prompt: "Who am I?", after: first, resend: resend})

			want := []string{"developer: Be brief.", "user: " + name, "assistant: Noted.", "user: Who am I?"}
			equal(t, "the model's input", transcript(r.lastRequest()), want)
			equal(t, "thread", r.lastRequest().Thread(), thread)
			equal(t, "usage of the second answer alone", second.usage, r.lastUsage())
			if m.chat && !resend {
				equal(t, "conversation_id", second.conversation, first.conversation)
			}

			// Other settings need another thread, which must be told all of it.
			r.ask(t, m, question{model: models[1], system: "Be brief.", prompt: "Sure?", after: second, resend: resend})
			equal(t, "the new model's input", transcript(r.lastRequest()), append(want, "assistant: "+mockapi.Reply, "user: Sure?"))
		}
	})
}

func TestResponsesBranchAndConversation(t *testing.T) {
	r := newRig(t).start()
	root := r.ask(t, mode{}, question{prompt: "root"})
	r.ask(t, mode{}, question{prompt: "left", after: root})
	r.ask(t, mode{}, question{prompt: "right", after: root})
	equal(t, "the second branch", transcript(r.lastRequest()), []string{"user: root", "assistant: Done.", "user: right"})

	params := responses.ResponseNewParams{Model: harness.CodexModel}
	params.Input.OfString, params.Conversation.OfString = openai.String("on"), openai.String(root.conversation)
	response, err := r.client.Responses.New(t.Context(), params)
	harness.Must(t, err)
	equal(t, "conversation", response.Conversation.ID, root.conversation)
	equal(t, "the conversation", transcript(r.lastRequest()), []string{"user: root", "assistant: Done.", "user: on"})
}

func TestParallelToolCalls(t *testing.T) {
	r := newRig(t).start()
	// The last two are names that Codex keeps for itself.
	tools := []string{"weather", "time", "exec_command", "mcp__maps__find"}
	eachMode(t, func(t *testing.T, m mode) {
		for i, model := range models {
			for _, resend := range []bool{false, true} {
				var want []call
				var history []string
				r.script(func(request *mockapi.Request, response *mockapi.Response) {
					response.Items = []mockapi.Item{mockapi.Reasoning("Two things."), mockapi.Message("Looking.")}
					for j, city := range []string{"Oslo", "Lima"} {
						name := offered(request)[2*i+j]
						item := request.Call(name, mockapi.Object{"city": city})
						response.Items = append(response.Items, item)
						want = append(want, call{item.Fields["call_id"].(string), tools[2*i+j], `{"city":"` + city + `"}`})
						history = append(history, fmt.Sprintf("call %s: %s", want[j].id, name))
					}
				})
				requests := len(r.api.Requests())
				first := r.ask(t, m, question{model: model, prompt: "Both, please.", tools: tools})
				equal(t, "calls", first.calls, want)
				equal(t, "text and finish", []string{first.text, first.finish}, []string{"Looking.", "tool_calls"})
				equal(t, "usage", first.usage, r.lastUsage())

				second := r.ask(t, m, question{model: model, tools: tools, after: first, resend: resend, results: []string{"rain", "noon"}})
				equal(t, "text and finish", []string{second.text, second.finish}, []string{mockapi.Reply, "stop"})
				equal(t, "the model's input", transcript(r.lastRequest()), slices.Concat(
					[]string{"user: Both, please.", "assistant: Looking."}, history,
					[]string{"result " + want[0].id + `: "rain"`, "result " + want[1].id + `: "noon"`}))
				equal(t, "requests to the model", len(r.api.Requests())-requests, 2)
			}
		}
	})
	events := r.env.RunExporter("events")
	if strings.Contains(events, "interrupted") || strings.Contains(events, "failed") {
		t.Errorf("handing a call to the client counts as trouble:\n%s", events)
	}
}

func TestLongToolResultArrivesWhole(t *testing.T) {
	r := newRig(t).start("--pass-through")
	// Codex keeps a context window only for a model that it does not know.
	for model, words := range map[string]int{models[0]: 400_000, models[1]: 400_000, "unheard-of": 40_000} {
		long := strings.Repeat("word ", words)
		r.script(func(request *mockapi.Request, response *mockapi.Response) {
			response.Items = []mockapi.Item{request.Call("read", mockapi.Object{})}
		})
		first := r.ask(t, modes[0], question{model: model, prompt: "Read.", tools: []string{"read"}})
		r.ask(t, modes[0], question{model: model, tools: []string{"read"}, after: first, results: []string{long}})
		equal(t, model+" got all of it", bytes.Contains(r.lastRequest().Body, []byte(long)), true)
	}
	equal(t, "requests, with none for a summary", len(r.api.Requests()), 6)
}

func TestStructuredOutput(t *testing.T) {
	r := newRig(t).start()
	schema := fromJSON[map[string]any](`{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"],"additionalProperties":false}`)
	eachMode(t, func(t *testing.T, m mode) {
		aside := mockapi.Message("Let me count.")
		aside.Fields["phase"] = "commentary"
		r.script(says(aside, mockapi.Message(`{"n":`, `3}`)))
		equal(t, "text", r.ask(t, m, question{prompt: "Count.", schema: schema}).text, `{"n":3}`)
		sent := fromJSON[struct {
			Text struct {
				Format struct{ Schema map[string]any }
			}
		}](string(r.lastRequest().Body))
		equal(t, "the model's schema", sent.Text.Format.Schema, schema)
	})
}

func TestAnswersThatAreCutShort(t *testing.T) {
	// With its retries, as by default, Codex would ask again after a content filter.
	for _, r := range []*rig{newRig(t).start(), newRig(t).withoutRetries().start()} {
		eachMode(t, func(t *testing.T, m mode) {
			for reason, finish := range map[string]string{"max_output_tokens": "length", "content_filter": "content_filter"} {
				r.script(func(_ *mockapi.Request, response *mockapi.Response) {
					response.Items, response.End, response.IncompleteReason = []mockapi.Item{mockapi.Message("Once ", "upon")}, mockapi.Incomplete, reason
					if reason == "content_filter" {
						response.Usage = nil // Codex drops it, so nothing could count it
					}
				}, func(_ *mockapi.Request, response *mockapi.Response) { response.End = mockapi.Hang })
				a := r.ask(t, m, question{prompt: "Tell a story."})
				equal(t, "text and finish", []string{a.text, a.finish}, []string{"Once upon", finish})
				if finish == "length" {
					equal(t, "usage", a.usage, r.lastUsage())
				}
			}
		})
	}
}

func TestErrorsOfTheModelsAPI(t *testing.T) {
	refuses := func(status int, kind, code string) mockapi.Hook {
		return func(_ *mockapi.Request, response *mockapi.Response) {
			response.Status, response.Error = status, mockapi.Object{"type": kind, "code": code, "message": "No."}
		}
	}
	fails := func(code string) mockapi.Hook {
		return func(_ *mockapi.Request, response *mockapi.Response) {
			response.Items, response.End = []mockapi.Item{mockapi.Message("So far")}, mockapi.Failed
			response.Error = mockapi.Object{"code": code, "message": "No."}
		}
	}
	const request, server = "invalid_request_error", "server_error"
	cases := []struct {
		hook mockapi.Hook
		want failure
	}{
		{refuses(400, request, "invalid_json_schema"), failure{400, request, "upstream_rejected", "", false}},
		{refuses(400, request, "context_length_exceeded"), failure{400, request, "context_length_exceeded", "input", false}},
		{refuses(401, request, "invalid_api_key"), failure{502, server, "upstream_unauthorized", "", false}},
		{refuses(404, request, "model_not_found"), failure{404, request, "model_not_found", "model", false}},
		{refuses(429, "requests", "rate_limit_exceeded"), failure{429, "rate_limit_error", "rate_limit_exceeded", "", false}},
		{refuses(429, "usage_limit_reached", ""), failure{429, "insufficient_quota", "insufficient_quota", "", false}},
		{refuses(500, server, ""), failure{502, server, "upstream_error", "", false}},
		{refuses(503, server, "server_is_overloaded"), failure{503, server, "upstream_overloaded", "", false}},
		{fails("context_length_exceeded"), failure{400, request, "context_length_exceeded", "input", true}},
		{fails("rate_limit_exceeded"), failure{429, "rate_limit_error", "rate_limit_exceeded", "", true}},
		{fails("insufficient_quota"), failure{429, "insufficient_quota", "insufficient_quota", "", true}},
		{fails("cyber_policy"), failure{400, request, "content_policy_violation", "", true}},
		{fails("server_error"), failure{502, server, "upstream_error", "", true}},
	}
	r := newRig(t).withoutRetries().start()
	eachMode(t, func(t *testing.T, m mode) {
		for _, c := range cases {
			r.script(c.hook)
			_, err := r.try(t.Context(), m, question{prompt: "Fail."})
			want := c.want
			if want.midStream = want.midStream && m.streamed; want.Param == "input" && m.chat {
				want.Param = "messages"
			}
			equal(t, fmt.Sprint(err), failureOf(t, err), want)
		}
	})
}

func TestCodexMayRetryOnlyBeforeTheAnswer(t *testing.T) {
	drops := func(items ...mockapi.Item) mockapi.Hook {
		return func(_ *mockapi.Request, response *mockapi.Response) {
			response.Items, response.End = items, mockapi.Drop
		}
	}
	r := newRig(t).start()
	eachMode(t, func(t *testing.T, m mode) {
		r.script(drops(mockapi.Reasoning("Hm.")))
		equal(t, "text after a retry", r.ask(t, m, question{prompt: "Go."}).text, mockapi.Reply)

		r.script(drops(mockapi.Message("Half")), func(_ *mockapi.Request, response *mockapi.Response) { response.End = mockapi.Hang })
		_, err := r.try(t.Context(), m, question{prompt: "Go."})
		equal(t, "failure", failureOf(t, err), failure{502, "server_error", "upstream_error", "", m.streamed})
	})
}

// Codex waits for the call's result before it tells of the break, so this takes half a minute.
func TestAnswerCutShortAfterAToolCall(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.script(func(request *mockapi.Request, response *mockapi.Response) {
		response.Items, response.End, response.IncompleteReason = []mockapi.Item{request.Call("weather", mockapi.Object{})}, mockapi.Incomplete, "max_output_tokens"
	})
	a := r.ask(t, modes[0], question{prompt: "Go.", tools: []string{"weather"}})
	equal(t, "finish", a.finish, "length")
	equal(t, "usage", a.usage, r.lastUsage())
}

func TestErrorsOfTheRequest(t *testing.T) {
	r := newRig(t).start()
	const request = "invalid_request_error"
	eachMode(t, func(t *testing.T, m mode) {
		_, err := r.try(t.Context(), m, question{model: "gpt-4o", prompt: "Hi"})
		equal(t, "an unknown model", failureOf(t, err), failure{404, request, "model_not_found", "model", false})
		contains(t, "the error", httpError(t, err).Message, models...)

		want := failure{400, request, "previous_response_not_found", "previous_response_id", false}
		if m.chat {
			want = failure{404, request, "conversation_not_found", "conversation_id", false}
		}
		_, err = r.try(t.Context(), m, question{prompt: "Hi", after: &answer{id: "resp_gone", conversation: "conv_gw_gone"}})
		equal(t, "a forgotten conversation", failureOf(t, err), want)

		_, err = r.try(t.Context(), m, question{prompt: "Hi", image: "https://images.invalid/a.png"})
		equal(t, "an image to fetch", failureOf(t, err).Code, "unsupported_parameter")
		_, err = r.try(t.Context(), m, question{prompt: "Hi", effort: "persistent"})
		equal(t, "an effort that brings tools", failureOf(t, err).Code, "invalid_value")
		_, err = r.try(t.Context(), m, question{})
		equal(t, "no input", failureOf(t, err).Code, "missing_required_parameter")
	})
	params, _ := question{model: harness.CodexModel, prompt: "Hi"}.chatParams()
	_, err := r.client.Chat.Completions.New(t.Context(), params, option.WithJSONSet("n", 2))
	equal(t, "n", failureOf(t, err), failure{400, request, "unsupported_parameter", "n", false})
	_, err = r.client.Chat.Completions.New(t.Context(), params, option.WithJSONSet("stream", "yes"))
	equal(t, "stream", failureOf(t, err), failure{400, request, "invalid_type", "stream", false})
	_, err = r.client.Chat.Completions.New(t.Context(), params, option.WithJSONSet("user", strings.Repeat("x", 32<<20)), option.WithHeader("Expect", "100-continue"))
	equal(t, "a large body", failureOf(t, err), failure{413, request, "request_too_large", "", false})
	status, _, body := r.send(http.MethodPost, "/v1/responses", r.token, "{")
	equal(t, body, status, 400)
	equal(t, "requests to the model", len(r.api.Requests()), 0)
}

func TestModels(t *testing.T) {
	r := newRig(t)
	config := harness.WriteFile(t, r.env.Home+"/gateway.yaml", "gateway:\n  aliases:\n    gpt-4.1: gpt-6.2-sol\n")
	r.start("--config", config)
	page, err := r.client.Models.List(t.Context())
	harness.Must(t, err)
	harness.Must(t, conforms(page.Data))
	contains(t, "the list", page.RawJSON(), `"gpt-5.5"`, `"gpt-6.2-sol"`, `"gpt-4.1"`)
	r.ask(t, modes[0], question{model: "gpt-4.1", prompt: "Hi"})
	equal(t, "the alias's model", r.lastRequest().Model, "gpt-6.2-sol")
}

func TestTheUsersOwnCatalogIsKept(t *testing.T) {
	r := newRig(t)
	catalog := r.env.Run(harness.Tool(t, "codex"), "debug", "models", "--bundled")
	path := harness.WriteFile(t, r.env.Home+"/catalog.json", strings.ReplaceAll(catalog, `"gpt-6.2-sol"`, `"house-model"`))
	r.configure("", fmt.Sprintf("model_catalog_json = %q", path)).start()
	r.ask(t, modes[0], question{model: "house-model", prompt: "Hi"})
	equal(t, "its tools", offered(r.lastRequest()), []string{})
}
