package count

import (
	"cmp"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/usage"
)

// cloudHosts are parts of the names of providers that always bill by the token.
var cloudHosts = []string{"azure", "bedrock", "vertex", "foundry", "openrouter"}

// billings has what the facts have shown of each session's billing. A subagent that is streamed as its root is billed as its root.
type billings map[SessionID]usage.Billing

func payerOf(s *usage.Session) SessionID { return SessionID{s.Agent, cmp.Or(s.StreamedAs, s.ID)} }

// note takes a fact of any kind.
func (b billings) note(fact *usage.Event) {
	switch {
	case fact.Kind == usage.KindRateLimit && isOfAPlan(&fact.RateLimit):
		b[payerOf(fact.Session)] = usage.BillingPlan
	case fact.Kind == usage.KindRequest && fact.Request.Billing == usage.BillingAPI && fact.Session.Streamed:
		// Only the stream shows the key, and the requests are counted from the session's log.
		payer := payerOf(fact.Session)
		b[payer] = cmp.Or(b[payer], usage.BillingAPI)
	}
}

func isOfAPlan(l *usage.RateLimit) bool {
	return HasWindows(l) || l.HasCredits || l.Unlimited || l.Plan != ""
}

// of returns the billing of a request.
func (b billings) of(fact *usage.Event) usage.Billing {
	if known := cmp.Or(b[payerOf(fact.Session)], fact.Request.Billing); known != "" {
		return known
	}
	provider := strings.ToLower(fact.Request.Provider)
	if slices.ContainsFunc(cloudHosts, func(host string) bool { return strings.Contains(provider, host) }) {
		return usage.BillingAPI
	}
	return Unknown
}

// NoteBilling takes a fact ahead of its turn, so that the requests before a quota reading are billed as those after it.
func (s *Scan) NoteBilling(fact *usage.Event) { s.driver.counter.billings.note(fact) }
