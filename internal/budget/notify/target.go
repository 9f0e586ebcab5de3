package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/launch"
	"github.com/codex-exporter/codex-exporter/internal/text/decode"
)

// Target is one kind of receiver.
type Target struct {
	Name  string
	isSet func(config.Notify) bool
	send  func(ctx context.Context, c config.Notify, text string) error
}

// Targets lists the kinds. Each has a Notifier of its own, so that a failing one delays no other.
var Targets = []Target{
	{"command", func(c config.Notify) bool { return len(c.Command) > 0 }, runCommand},
	{"webhook", func(c config.Notify) bool { return c.Webhook != "" }, post},
}

// runCommand gives the text as the last argument. It begins with a word of ours, so it is never taken for a flag.
func runCommand(ctx context.Context, c config.Notify, text string) error {
	cmd := exec.CommandContext(ctx, c.Command[0], slices.Concat(c.Command[1:], []string{text})...)
	launch.Protect(cmd)
	return cmd.Run()
}

// slackEscaper keeps a name in the text from becoming a link or a mention.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// client follows no redirect, which would turn the POST into a GET that seems to succeed.
var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func post(ctx context.Context, c config.Notify, text string) error {
	body, _ := json.Marshal(struct { // A string cannot fail.
		Text string `json:"text"`
	}{slackEscaper.Replace(text)})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Webhook, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return refusal{response.StatusCode, decode.RetryAfter(response.Header.Get("Retry-After"))}
	}
	return nil
}

// refusal is a webhook's answer that is no success.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("the answer is %d %s", r.status, http.StatusText(r.status))
}

// withoutURL keeps the secret out of the log.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
