package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/gateway/apierror"
	"github.com/codex-exporter/codex-exporter/internal/gateway/exchange"
)

type turnError struct {
	Message           string
	AdditionalDetails string
	// CodexErrorInfo is a name, or an object whose one key is the name.
	CodexErrorInfo json.RawMessage
}

// detail is the cause: the message of a retry only counts the attempts.
func (e turnError) detail() string { return cmp.Or(e.AdditionalDetails, e.Message) }

// finish returns the reason for an answer that was cut short, which to Codex is a failure.
func (e turnError) finish() exchange.Finish {
	switch {
	case strings.HasSuffix(e.detail(), "reason: max_output_tokens"):
		return exchange.Length
	case strings.HasSuffix(e.detail(), "reason: content_filter"):
		return exchange.ContentFilter
	}
	return ""
}

// info returns the name of the error, and the API's HTTP status or 0.
func (e turnError) info() (name string, status int) {
	var object map[string]struct{ HTTPStatusCode int }
	if json.Unmarshal(e.CodexErrorInfo, &name) != nil {
		_ = json.Unmarshal(e.CodexErrorInfo, &object) // an unknown shape is an unknown error
	}
	for name, details := range object {
		return name, details.HTTPStatusCode
	}
	return name, 0
}

func (e turnError) clientError() *apierror.Error {
	// For an HTTP 400, the message is the API's own body.
	var body struct {
		Error  struct{ Message, Code string }
		Detail string
	}
	_ = json.Unmarshal([]byte(e.Message), &body) // other messages are plain text
	rejection := cmp.Or(body.Error.Message, body.Detail)
	message := cmp.Or(rejection, e.Message)
	name, status := e.info()
	switch {
	case name == "unauthorized" || status == http.StatusUnauthorized || status == http.StatusForbidden:
		// The API's message can show part of the key.
		return apierror.SignedOut.New("The model's API does not accept Codex's sign-in. Run \"codex login\" where the gateway runs.")
	case name == "contextWindowExceeded" || body.Error.Code == "context_length_exceeded":
		return apierror.ContextTooLong.New("The conversation is too long for the model's context window.")
	case name == "modelNotFound" || body.Error.Code == "model_not_found":
		return apierror.ModelNotFound.At("model", "%s", message)
	case name == "usageLimitExceeded" || name == "sessionBudgetExceeded" || strings.HasSuffix(name, "SpendLimitExceeded"):
		return apierror.OutOfQuota.New("%s", message)
	case name == "rateLimitExceeded" || status == http.StatusTooManyRequests:
		return apierror.RateLimited.New("%s", message)
	case name == "serverOverloaded" || strings.HasSuffix(name, "Unavailable") || status == http.StatusServiceUnavailable:
		return apierror.Overloaded.New("%s", message)
	case strings.HasSuffix(name, "Policy") || name == "misalignmentPolicyViolation":
		return apierror.PolicyRefusal.New("%s", message)
	case name == "badRequest" || rejection != "" || status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge:
		return apierror.Rejected.New("%s", message)
	}
	return apierror.Upstream.New("%s", message)
}

// clientError puts a failure of the connection or of a call in the client's terms.
func clientError(err error) error {
	refused, isRefusal := errors.AsType[*rpcError](err)
	switch {
	case errors.Is(err, errExited):
		return apierror.CodexExited.New("Codex ended before the answer did. It is being started again.")
	case isRefusal && strings.Contains(refused.Message, "dynamic tool"):
		return apierror.InvalidValue.At("tools", "Codex refused a tool: %v", refused)
	case isRefusal:
		return apierror.CodexRefused.New("Codex refused the request: %v", err)
	}
	return err
}
