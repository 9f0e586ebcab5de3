package claude

import (
	"bytes"

	"github.com/codex-exporter/codex-exporter/usage"
)

// billingOfMessage knows Bedrock and Vertex by the ids that they give to messages.
func billingOfMessage(id []byte) usage.Billing {
	if bytes.HasPrefix(id, []byte("msg_bdrk_")) || bytes.HasPrefix(id, []byte("msg_vrtx_")) {
		return usage.BillingAPI
	}
	return ""
}

// billingOfKey takes the apiKeySource of a stream's first record.
func billingOfKey(source []byte) usage.Billing {
	switch string(source) {
	case "ANTHROPIC_API_KEY", "apiKeyHelper", "/login managed key":
		return usage.BillingAPI
	}
	return ""
}
