package push

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"time"

	logs "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	rpc "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
)

const (
	protobufType = "application/x-protobuf"
	// mostRead bounds the body of an answer, in bytes.
	mostRead = 1 << 20
)

// verdict is what OTLP's specification has a client do about a request that failed.
type verdict int

const (
	// unavailable: send it again.
	unavailable verdict = iota
	// refused: the endpoint took nothing, and takes nothing until someone mends it or the settings.
	refused
	// invalid: the endpoint took nothing, and says that the data is bad. Never send it again.
	invalid
	// partial: the endpoint took the request, but for some of its items. Never send it again.
	partial
)

// failure is an answer other than plain success.
type failure struct {
	verdict verdict
	cause   string
	// rejected counts the items of a partial success. With none, that is only a warning.
	rejected int64
	// unprocessable is set by HTTP 422: the endpoint has read the request, and cannot use what is in it.
	unprocessable bool
	// wait is how long the endpoint asks to be left alone.
	wait time.Duration
}

func (f *failure) Error() string { return f.cause }

// failureOf takes an error that is no answer, as of a connection, for an endpoint that is unavailable.
func failureOf(err error) failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return *f
	}
	return failure{verdict: unavailable, cause: err.Error()}
}

// WantsContent reports whether the error of an empty request says only that the request was empty. Loki answers so.
func WantsContent(err error) bool { return err != nil && failureOf(err).unprocessable }

// judgeHTTP reads and closes an answer. It returns nil for plain success.
func judgeHTTP(response *http.Response) error {
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, mostRead))
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // Without a type, the body decides.
	if response.StatusCode/100 == 2 {
		return cmp.Or(err, judgeSuccess(response.Status, kind, body))
	}
	f := &failure{verdict: refused, cause: response.Status}
	var detail rpc.Status
	if kind == protobufType && proto.Unmarshal(body, &detail) == nil {
		body = []byte(detail.GetMessage())
	}
	if len(body) > 0 {
		f.cause += ": " + string(body)
	}
	switch response.StatusCode {
	case http.StatusBadRequest:
		f.verdict = invalid
	case http.StatusUnprocessableEntity:
		f.unprocessable = true
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		f.verdict = unavailable
		f.wait = decode.RetryAfter(response.Header.Get("Retry-After"))
	}
	return f
}

// judgeSuccess does not trust the status alone: a proxy's sign-in page has 200 too.
func judgeSuccess(statusLine, kind string, body []byte) error {
	switch {
	case kind == "text/html":
	case len(body) == 0:
		return nil
	case kind == "application/json":
		// Some stores answer in JSON, whatever they were sent.
		var answer struct {
			PartialSuccess struct {
				RejectedDataPoints, RejectedLogRecords json.Number
				ErrorMessage                           string
			}
			// Error is no field of OTLP's. A gateway that wants a sign-in may answer so.
			Error any
		}
		if json.Unmarshal(body, &answer) == nil {
			if e := answer.Error; e != nil && e != "" && e != false {
				return &failure{verdict: refused, cause: statusLine + ", but with an error: " + string(body)}
			}
			p := answer.PartialSuccess
			rejected, _ := cmp.Or(p.RejectedDataPoints, p.RejectedLogRecords).Int64() // None is 0.
			return judgePartial(rejected, p.ErrorMessage)
		}
	default:
		// The answers for metrics and for logs have the same fields.
		var answer logs.ExportLogsServiceResponse
		if proto.Unmarshal(body, &answer) == nil {
			return judgeAnswer(&answer)
		}
	}
	return &failure{verdict: refused, cause: fmt.Sprintf(
		"%s, but with %s in place of OTLP's answer; a sign-in page, a proxy or another program is at that address", statusLine, cmp.Or(kind, "something else"))}
}

func judgeAnswer(answer *logs.ExportLogsServiceResponse) error {
	return judgePartial(answer.GetPartialSuccess().GetRejectedLogRecords(), answer.GetPartialSuccess().GetErrorMessage())
}

func judgePartial(rejected int64, message string) error {
	if rejected == 0 && message == "" {
		return nil
	}
	return &failure{verdict: partial, rejected: rejected, cause: fmt.Sprintf("partial success, with %d rejected: %s", rejected, cmp.Or(message, "no reason given"))}
}

// judgeGRPC turns the error of a call into a failure.
func judgeGRPC(err error) error {
	s := status.Convert(err)
	f := &failure{verdict: refused, cause: s.Code().String() + ": " + s.Message()}
	retryable := []codes.Code{codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.Unavailable, codes.DataLoss}
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			f.wait = info.GetRetryDelay().AsDuration()
			retryable = append(retryable, codes.ResourceExhausted)
		}
	}
	if slices.Contains(retryable, s.Code()) {
		f.verdict = unavailable
	} else if s.Code() == codes.InvalidArgument {
		f.verdict = invalid
	}
	return f
}
