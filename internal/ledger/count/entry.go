// Package count decides what counts once, and at what price. Facts go in, and
// entries come out. It stores nothing, and knows no settings file.
package count

import (
	"fmt"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

// Entry is a fact as it counts: once, with its labels filled in and its price.
// Only the fields of its Kind are valid, and only while it is being handed over.
type Entry struct {
	// Event is never of KindSession. Its Session is the same pointer for a run of entries, and may be kept.
	usage.Event
	// Home is the home's label, and HomeID its id in a ledger.
	Home    string
	HomeID  int64
	Machine string
	// Path is the log's path, if the log is being read.
	Path string

	Rates Rates
	Price Charge
	Miss  Miss
	// TierAssumed says that the log names no tier.
	TierAssumed bool
	// OwnKey says that Key is not the fact's key: the entry is a later growth of the fact, or its log names no session.
	OwnKey bool
	Growth
}

// Growth is for a request that is counted in several steps, as when a stream came before its log.
// An entry's Tokens and WebSearches are then only what its step adds, and every step but one is an Aggregate.
type Growth struct {
	// Whole is the request's size so far. In a request that is counted at once it equals the entry's Tokens.
	Whole usage.Tokens
	// Final marks the step at which histograms should observe the request.
	Final bool
}

// Requests is the number of requests that an entry of KindRequest adds: 1, or 0 for an Aggregate.
func (e *Entry) Requests() int64 {
	if e.Request.Aggregate {
		return 0
	}
	return 1
}

// ID names a request or event. It is the same on every machine, and after every rebuild.
func (e *Entry) ID() string { return fmt.Sprintf("%016x%016x", e.scope(), e.Key) }

// Hash is ID in 64 bits.
func (e *Entry) Hash() uint64 { return e.scope() ^ e.Key }

// scope is a hash of the agent or the session within which Key is unique.
func (e *Entry) scope() uint64 {
	if e.Scope == usage.Global {
		return usage.NewKey(e.Session.Agent, "")
	}
	return usage.NewKey(e.Session.Agent, e.Session.ID)
}

// Sum adds up entries of requests that have the same labels.
type Sum struct {
	// Entry has the labels, the summed tokens and costs, and the time of the first request.
	Entry
	// Entries is the number of entries in the sum, and Last the time of the last.
	Entries int64
	Last    time.Time
}

// SumOf returns the sum of one entry.
func SumOf(e *Entry) Sum { return Sum{Entry: *e, Entries: 1, Last: e.Time} }

// Requests is the number of requests in the sum.
func (s *Sum) Requests() int64 { return s.Entries * s.Entry.Requests() }

// Publication is an entry that serve has added to its counters, with the labels and rates that it had then.
type Publication struct {
	Entry
	// Sequence is the ledger's when the entry was published.
	Sequence int64
	// LabelSet names the constant labels that were in force, or is 0.
	LabelSet int64
	// Capped says which labels are shown as Other.
	Capped Capped
	// Observed says that the histograms already have the request, from before a correction changed its key.
	Observed bool
	// Retracts says that the publication takes its tokens and cost back, since counters cannot fall.
	Retracts bool
}
