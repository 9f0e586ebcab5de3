package push

import (
	"strings"
	"testing"
)

func TestTheUserAgentNamesThisProgram(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		r := startReceiver(t, protocol, nil)
		client, _ := newClient(t, "_ENDPOINT="+r.url, "_PROTOCOL="+protocol)
		must(t, client.Push(t.Context(), counters(1)))
		if got := r.received()[0].header.Get("User-Agent"); !strings.HasPrefix(got, "codex-exporter/") {
			t.Errorf("the user agent is %q", got)
		}
	})
}
