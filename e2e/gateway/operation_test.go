package gateway

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

// lastSaid returns the last line of a request's transcript.
func lastSaid(request *mockapi.Request) string {
	lines := transcript(request)
	return lines[len(lines)-1]
}

// hold has the model begin each answer, and end it only when release is called.
func (r *rig) hold() (release func()) {
	released := make(chan struct{})
	r.api.SetHook(func(request *mockapi.Request, response *mockapi.Response) {
		message := mockapi.Message("echo ", lastSaid(request))
		message.Wait = released
		response.Items = []mockapi.Item{message}
	})
	return func() { close(released) }
}

func (r *rig) awaitRequests(n int) {
	r.t.Helper()
	r.gateway.Await(func() error {
		if got := len(r.api.Requests()); got != n {
			return fmt.Errorf("the model has had %d requests, not %d", got, n)
		}
		return nil
	})
}

func (r *rig) awaitMetric(line string) {
	r.t.Helper()
	r.gateway.Await(func() error {
		if text := r.metrics(); !strings.Contains(text, line+"\n") {
			return fmt.Errorf("no %s in\n%s", line, text)
		}
		return nil
	})
}

func TestSixteenClientsGetTheirOwnAnswers(t *testing.T) {
	const clients = 16
	r := newRig(t).start("--max-concurrent", strconv.Itoa(clients))
	release := r.hold()
	var running sync.WaitGroup
	for i := range clients {
		running.Go(func() {
			var previous *answer
			for round := range 3 {
				prompt := fmt.Sprintf("client %d, round %d", i, round)
				a, err := r.try(t.Context(), modes[i%len(modes)], question{prompt: prompt, after: previous})
				if err != nil {
					t.Errorf("%s: %v", prompt, err)
					return
				}
				equal(t, "text", a.text, "echo user: "+prompt)
				previous = a
			}
		})
	}
	r.awaitRequests(clients) // so all are with the model at once

	_, err := r.try(t.Context(), modes[0], question{prompt: "One more."})
	equal(t, "the seventeenth", failureOf(t, err), failure{429, "rate_limit_error", "concurrency_limit_exceeded", "", false})
	equal(t, "Retry-After", httpError(t, err).Response.Header.Get("Retry-After"), "1")
	release()
	running.Wait()
	for _, request := range r.api.Requests() {
		names := regexp.MustCompile(`client \d+,`).FindAllString(string(request.Body), -1)
		equal(t, "one client in each request", strings.Join(names, ""), strings.Repeat(names[0], len(names)))
	}
}

// The usage of a tool call comes only after an interrupt, which under load can overtake it.
func TestConcurrentToolCallsAreAllMetered(t *testing.T) {
	r := newRig(t).start()
	r.api.SetHook(func(request *mockapi.Request, response *mockapi.Response) {
		response.Items = nil
		for n := range 4 {
			response.Items = append(response.Items, request.Call("weather", mockapi.Object{"city": fmt.Sprint(lastSaid(request), n)}))
		}
	})
	var running sync.WaitGroup
	for i := range 16 {
		running.Go(func() {
			for round := range 4 {
				prompt := fmt.Sprintf("%d.%d.", i, round)
				a, err := r.try(t.Context(), modes[i%len(modes)], question{prompt: prompt, tools: []string{"weather"}})
				if err != nil || len(a.calls) != 4 || a.usage.Output == 0 {
					t.Errorf("%s: %+v, %v", prompt, a, err)
					return
				}
				for n, c := range a.calls {
					equal(t, "arguments", c.arguments, fmt.Sprintf(`{"city":"user: %s%d"}`, prompt, n))
				}
			}
		})
	}
	running.Wait()
	equal(t, "requests to the model", len(r.api.Requests()), 64)
}

func TestKillingCodexFailsOnlyTheRequestsInFlight(t *testing.T) {
	r := newRig(t).start()
	var before []*answer
	for _, m := range modes {
		before = append(before, r.ask(t, m, question{prompt: "Remember " + m.String()}))
	}
	r.hold()
	var running, streaming sync.WaitGroup
	errs := make([]error, len(modes))
	for i, m := range modes {
		q := question{prompt: "In flight."}
		if m.streamed {
			streaming.Add(1)
			begun := sync.OnceFunc(streaming.Done)
			q.onText = func(string) { begun() }
		}
		running.Go(func() { _, errs[i] = r.try(t.Context(), m, q) })
	}
	r.awaitRequests(2 * len(modes))
	streaming.Wait()
	r.api.SetHook(nil)
	harness.Must(t, syscall.Kill(r.codexPID(), syscall.SIGKILL))
	running.Wait()

	for i, m := range modes {
		equal(t, "the request in flight", failureOf(t, errs[i]), failure{502, "server_error", "codex_exited", "", m.streamed})
		// The first of these comes before Codex is back.
		r.ask(t, m, question{prompt: "Still there?", after: before[i]})
		equal(t, "the conversation", transcript(r.lastRequest()), []string{"user: Remember " + m.String(), "assistant: Done.", "user: Still there?"})
	}
	contains(t, "the metrics", r.metrics(), "codex_gateway_codex_restarts_total 1\n", `codex_gateway_errors_total{code="codex_exited",endpoint="responses"} 2`)
}

func TestALeavingClientInterruptsItsTurn(t *testing.T) {
	r := newRig(t).start()
	release := r.hold()
	for i, m := range modes {
		ctx, leave := context.WithCancel(t.Context())
		left := make(chan error)
		go func() {
			_, err := r.try(ctx, m, question{prompt: "Take your time."})
			left <- err
		}()
		r.awaitRequests(i + 1)
		leave()
		equal(t, "the client left", errors.Is(<-left, context.Canceled), true)
	}
	r.awaitMetric("codex_gateway_requests_in_flight 0")
	equal(t, "interrupted turns", strings.Count(r.env.RunExporter("events"), `"status":"interrupted"`), len(modes))
	r.awaitMetric(`codex_gateway_requests_total{endpoint="responses",status="499"} 2`)
	release()
	r.ask(t, modes[0], question{prompt: "And now?"})
	equal(t, "answers that the model finished", len(r.api.Ledger()), 1)
}

func TestShutdownEndsRequestsAndCodex(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.hold()
	pid := r.codexPID()
	stop := sync.OnceFunc(func() { r.gateway.Signal(syscall.SIGTERM) })
	_, err := r.try(t.Context(), modes[1], question{prompt: "Take your time.", onText: func(string) { stop() }})
	equal(t, "the request", failureOf(t, err), failure{503, "server_error", "shutting_down", "", true})
	equal(t, "exit status", r.gateway.Wait(), 0)
	_, err = os.Stat(fmt.Sprint("/proc/", pid))
	equal(t, "Codex is gone", errors.Is(err, os.ErrNotExist), true)
}

func TestTheExporterServesTheGatewaysTokensOnce(t *testing.T) {
	r := newRig(t).start()
	exporter := r.env.StartExporter()
	r.env.CodexExec("The user's own work. [[shell say]]")
	for _, m := range modes {
		r.ask(t, m, question{model: models[1], prompt: "Hi", effort: "low", tier: "flex"})
	}
	equal(t, "exit status", r.gateway.Stop(), 0)
	r.start().ask(t, modes[0], question{prompt: "Hi again"})

	exporter.Await(func() error {
		var sum float64
		for _, found := range regexp.MustCompile(`(?m)^codex_usage_tokens_total\{.*\} (\S+)$`).FindAllStringSubmatch(exporter.Scrape(), -1) {
			value, _ := strconv.ParseFloat(found[1], 64) // a bad value shows in the sum
			sum += value
		}
		if want := r.api.Total().Total(); int64(sum) != want {
			return fmt.Errorf("the exporter serves %.0f tokens, not %d", sum, want)
		}
		return nil
	})
	contains(t, "the scrape", exporter.Scrape(), `project="codex-gateway"`,
		`codex_usage_requests_total{agent="codex",effort="low",fallback="false",home="run",model="gpt-6.2-sol",role="main",tier="flex"} 4`)

	check := r.env.Command(harness.Tool(t, "promtool"), "check", "metrics")
	check.Stdin = strings.NewReader(r.metrics())
	harness.Run(t, check)
}

func TestStartWithoutCodex(t *testing.T) {
	env := harness.NewEnv(t)
	env.Vars["PATH"] = t.TempDir()
	gateway := env.Start(harness.Binary(t, "codex-gateway"), "--listen", "127.0.0.1:0")
	equal(t, "exit status", gateway.Wait(), 1)
	contains(t, "the error", gateway.Stderr(), "cannot run codex", "--codex")
}

func TestStartWithABrokenCodexConfig(t *testing.T) {
	r := newRig(t).configure("", "model = = 1")
	gateway := r.env.Start(harness.Binary(t, "codex-gateway"), "--listen", "127.0.0.1:0")
	equal(t, "exit status", gateway.Wait(), 1)
	contains(t, "the error", gateway.Stderr(), "config.toml")
}
