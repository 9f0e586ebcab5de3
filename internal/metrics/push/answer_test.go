package push

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
)

// answering gives its first request an answer, and takes all others. It counts them.
func answering(t *testing.T, code int, kind, body string, header ...string) (*Client, *atomic.Int64) {
	requests := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) > 1 {
			return
		}
		w.Header().Set("Content-Type", kind)
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	client, _ := newClient(t, "_ENDPOINT="+server.URL)
	client.Retries = 2
	return client, requests
}

func TestOnlyAnUnavailableEndpointGetsARequestAgainAndNoAnswerHoldsBackTheNext(t *testing.T) {
	partly, _ := proto.Marshal(&service.ExportMetricsServiceResponse{PartialSuccess: &service.ExportMetricsPartialSuccess{RejectedDataPoints: 7, ErrorMessage: "too old"}})
	reason, _ := proto.Marshal(status.New(codes.InvalidArgument, "bad label").Proto())
	for _, test := range []struct {
		code             int
		kind, body, want string
		requests         int64
	}{
		{200, protobufType, "", "", 2},
		{202, "application/json", "{}", "", 2},
		{200, "text/html; charset=utf-8", "<html>Sign in</html>", "sign-in page", 2},
		{200, "text/html", "", "sign-in page", 2},
		{200, "text/plain", "OK", "sign-in page", 2},
		{200, "application/json", "<html>", "sign-in page", 2},
		{200, "application/json", `{"error":{"message":"login required"}}`, "login required", 2},
		{200, "application/json", `{"code":200,"error":null}`, "", 2},
		{200, protobufType, string(partly), "7 rejected: too old", 2},
		{200, "application/json", `{"partialSuccess":{"rejectedDataPoints":"3"}}`, "3 rejected", 2},
		{400, protobufType, string(reason), "400 Bad Request: bad label", 2},
		{401, "text/plain", "who?", "401 Unauthorized: who?", 2},
		{500, "text/plain", "", "500", 2},
		{429, "text/plain", "", "", 3},
		{502, "text/html", "", "", 3},
		{503, "text/plain", "", "", 3},
		{504, "text/plain", "", "", 3},
	} {
		t.Run(fmt.Sprint(test.code), func(t *testing.T) {
			t.Parallel()
			client, requests := answering(t, test.code, test.kind, test.body)
			err := client.Push(t.Context(), counters(MaxPoints+1))
			if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) || requests.Load() != test.requests {
				t.Errorf("%+v: got %v after %d requests", test, err, requests.Load())
			}
		})
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	client, requests := answering(t, http.StatusTooManyRequests, "text/plain", "", "Retry-After", "1")
	began := time.Now()
	must(t, client.Push(t.Context(), counters(1)))
	if waited := time.Since(began); waited < time.Second || requests.Load() != 2 {
		t.Errorf("%d requests in %s", requests.Load(), waited)
	}

	for _, pause := range []string{"600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		client, requests = answering(t, http.StatusTooManyRequests, "text/plain", "slow down", "Retry-After", pause)
		for range 2 {
			if err := client.Push(t.Context(), counters(1)); err == nil || !strings.Contains(err.Error(), "429 Too Many Requests: slow down; it asks for a pause") {
				t.Errorf("%s: got %v", pause, err)
			}
		}
		if requests.Load() != 1 {
			t.Errorf("%s: %d requests within the pause", pause, requests.Load())
		}
	}
}

func TestTheTotalsOfAJobFollowZerosThatWereRejected(t *testing.T) {
	client, requests := answering(t, http.StatusBadRequest, "text/plain", "out of order")
	if err := client.PushFromZero(t.Context(), counters(1)); err == nil || requests.Load() != 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestGRPCAnswers(t *testing.T) {
	throttled, err := status.New(codes.ResourceExhausted, "slow down").WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(time.Minute)})
	must(t, err)
	for want, err := range map[failure]error{
		{verdict: unavailable, cause: "ResourceExhausted: slow down", wait: time.Minute}: throttled.Err(),
		{verdict: refused, cause: "ResourceExhausted: too large"}:                        status.Error(codes.ResourceExhausted, "too large"),
		{verdict: refused, cause: "Unauthenticated: who?"}:                               status.Error(codes.Unauthenticated, "who?"),
		{verdict: invalid, cause: "InvalidArgument: bad"}:                                status.Error(codes.InvalidArgument, "bad"),
		{verdict: unavailable, cause: "DeadlineExceeded: context deadline exceeded"}:     status.FromContextError(context.DeadlineExceeded).Err(),
	} {
		if got := failureOf(judgeGRPC(err)); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
