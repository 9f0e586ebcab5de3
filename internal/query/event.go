package query

import (
	"cmp"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// EventHeader is the fields that the JSON of every event has.
type EventHeader struct {
	Type       string     `json:"type"`
	Time       time.Time  `json:"time"`
	Agent      string     `json:"agent"`
	Home       string     `json:"home"`
	Session    string     `json:"session"`
	Root       string     `json:"root"`
	Project    string     `json:"project"`
	Originator string     `json:"originator"`
	Role       usage.Role `json:"role"`
	Repo       string     `json:"repo"`
	Branch     string     `json:"branch"`
	Account    string     `json:"account"`
	Machine    string     `json:"machine"`
}

// NewEventHeader describes an entry as an event of a type.
func NewEventHeader(typeName string, e *count.Entry) EventHeader {
	s := e.Session
	return EventHeader{
		Type: typeName, Time: e.Time.UTC(), Agent: s.Agent, Home: e.Home, Session: s.ID, Root: s.Root,
		Project: s.Project, Originator: s.Originator, Role: s.Role,
		Repo: s.Repo, Branch: s.Branch, Account: s.Account, Machine: e.Machine,
	}
}

// TokenFields is usage.Tokens under the names that output gives them.
type TokenFields struct {
	Input       int64 `json:"input_tokens"`
	CachedInput int64 `json:"cached_input_tokens"`
	CacheWrite  int64 `json:"cache_write_input_tokens"`
	Output      int64 `json:"output_tokens"`
	Reasoning   int64 `json:"reasoning_output_tokens"`
	Total       int64 `json:"total_tokens"`
}

// NewTokenFields names some tokens.
func NewTokenFields(t usage.Tokens) TokenFields {
	return TokenFields{Input: t.Input, CachedInput: t.CachedInput, CacheWrite: t.CacheWrite, Output: t.Output, Reasoning: t.Reasoning, Total: t.Total()}
}

// RequestEvent is one request with all its labels, as events and records show it.
type RequestEvent struct {
	EventHeader
	Turn      string `json:"turn"`
	Model     string `json:"model"`
	Fallback  bool   `json:"fallback"`
	Tier      string `json:"tier"`
	Effort    string `json:"effort"`
	Provider  string `json:"provider"`
	Billing   string `json:"billing"`
	Aggregate bool   `json:"aggregate"`
	Polling   bool   `json:"polling"`
	CacheMiss string `json:"cache_miss"`
	TokenFields
	// Cost and MissedCost are nil for a request that has no price.
	Cost         *float64 `json:"cost_usd"`
	MissedTokens int64    `json:"missed_tokens"`
	MissedCost   *float64 `json:"missed_cost_usd"`
	// Credits is an estimate, and nil where no rate is known.
	Credits     *float64 `json:"credits"`
	WebSearches int64    `json:"web_searches"`
}

// NewRequestEvent describes an entry of usage.KindRequest.
func NewRequestEvent(e *count.Entry) RequestEvent {
	r := &e.Request
	event := RequestEvent{
		EventHeader: NewEventHeader("request", e), Turn: TurnOf(e),
		Model: r.Model, Fallback: r.Fallback, Tier: r.Tier, Effort: r.Effort, Provider: r.Provider, Billing: BillingOf(e),
		Aggregate: r.Aggregate, Polling: r.Polling, CacheMiss: e.Miss.Cause,
		TokenFields: NewTokenFields(r.Tokens), MissedTokens: e.Miss.Tokens, WebSearches: r.WebSearches,
	}
	if e.Price.Priced {
		event.Cost = new(e.Price.Cost.Total().USD())
		event.MissedCost = new(e.Miss.Cost.USD())
	}
	if e.Rates.Credits.Known {
		event.Credits = new(e.Price.Cost.Credits.Credits())
	}
	return event
}

// BillingOf is the label billing of a request. One that an earlier release published has none.
func BillingOf(e *count.Entry) string { return cmp.Or(string(e.Request.Billing), count.Unknown) }

// TurnOf is the label turn of an entry.
func TurnOf(e *count.Entry) string { return cmp.Or(e.TurnID, count.Unknown) }
