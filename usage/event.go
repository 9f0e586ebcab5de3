// Package usage is the vocabulary of the project: what a coding agent did, in
// terms that do not depend on the agent or on the format of its logs.
package usage

import "time"

// Kind says which field of an Event is filled.
type Kind uint8

// The kinds of event. Their numbers are stored in ledgers.
const (
	// KindSession only announces that the log holds Event.Session.
	KindSession Kind = iota
	KindRequest
	KindTurn
	KindToolCall
	KindCompaction
	KindRateLimit
	// KindContent carries text. Parsers emit it only when asked, and it is never stored.
	KindContent
	// KindRun gives tags to some of its session's requests, and counts for nothing itself.
	KindRun
	// KindFinalCount is no request. Its Request has the final counts of an Unfinished
	// one of its Session, in another log, that has the same input counts.
	KindFinalCount
	// KindContext comes from no parser. As a fact it gives the request with the key Event.Amends another Context.
	// As a publication its Context has costs in nano-dollars, and its ToolCall the server of an MCP part.
	KindContext
)

// Scope says how far an event's key identifies it.
type Scope uint8

const (
	// InLog keys are unique within one session of an agent, over all its files.
	// A copy of a log gives the same keys under any name, and so counts once.
	InLog Scope = iota
	// Numbered keys can recur in one file: each occurrence is another event. The
	// same occurrence of a key in another file of the session is the same event.
	// A session with no ID has only one file.
	Numbered
	// Global keys are unique among all logs and streams of an agent. A request
	// can come again under its key with larger counts, and then adds the growth.
	Global
)

// Event is one thing that happened in a session.
type Event struct {
	Kind Kind
	// Time is zero when the record has none; the reader then supplies one.
	Time time.Time
	// Key identifies the event however often it is read, and wherever in the
	// log a rewrite has moved it. Rate limits, sessions and content need none.
	Key   uint64
	Scope Scope
	// Session is never nil. A parser does not change a Session that it has emitted.
	Session *Session
	// TurnID is the id of the turn that a request, tool call, turn or compaction
	// belongs to, else the turn's number in the session. It is empty if unknown.
	TurnID string
	// RootTurnID is, for a subagent's request, the turn of the root session that caused it, if the log says.
	RootTurnID string `json:",omitzero"`
	// Context is what a request's input was made of. It is empty if that is not known.
	Context Context `json:"-"`
	Amends  int64   `json:"-"`

	Request    Request
	Turn       Turn
	ToolCall   ToolCall
	Compaction Compaction
	RateLimit  RateLimit
	Content    Content
	Run        Run
}

// Session is one thread of conversation.
type Session struct {
	// Agent is the program: "codex", "claude", "gemini" or "opencode".
	Agent string
	// ID is empty for a stream that names no thread.
	ID string
	// Root is the top session of a subagent tree; empty when that is ID or is not known.
	Root string
	// Parent is the session that spawned this one, or that it was forked from.
	Parent string
	Role   Role
	// Project is a repository's or folder's name, never a path.
	Project string
	// Repo is owner/name from the remote URL, with no host, credentials or local path.
	Repo string `json:",omitzero"`
	// Branch is as the agent logged it.
	Branch string `json:",omitzero"`
	// Account is a short hash of the account's id, never the id.
	Account string `json:",omitzero"`
	// Started is when this session itself began, in Unix milliseconds, or 0. It is
	// later in a fork than in the original, whatever history the fork copied.
	Started    int64 `json:",omitzero"`
	Originator string
	// Version is the release of the agent that began the session.
	Version string
	// Streamed marks a session seen through a live protocol. Its usage counts
	// only as far as no log holds the same session.
	Streamed bool
	// StreamedAs is the session in whose stream this one's usage is included, if not its own.
	StreamedAs string
}

// Role is the part that a session plays.
type Role string

// The roles.
const (
	RoleMain     Role = "main"
	RoleSubagent Role = "subagent"
	RoleReview   Role = "review"
	RoleGuardian Role = "guardian"
)

// Request is one call of a model that reported usage.
type Request struct {
	// Model is empty when the log names none.
	Model string
	// Fallback is set when the log names no model, and a guess or the configured fallback model stands in.
	Fallback bool
	// Tier is empty when the log does not say.
	Tier string
	// Effort is empty when the log does not say.
	Effort string
	// Provider is the agent's name for who served the request. It is empty when the log does not say.
	Provider string `json:",omitzero"`
	Tokens   Tokens
	// ContextWindow is the model's limit in tokens, or 0.
	ContextWindow int64
	// ContextUsed is how much of the window was filled after an Aggregate, or 0 if that is not known.
	ContextUsed int64
	// Aggregate marks a sum of several requests. It adds tokens and cost, but no request.
	Aggregate bool
	// Partial marks counts that can still grow; see Global.
	Partial bool
	// Polling marks a response that did nothing but wait for a command or a subagent.
	Polling bool `json:",omitzero"`
	// WebSearches is how many searches the log counts for the request. The provider bills each.
	WebSearches int64 `json:",omitzero"`
	// Region is where the request was served, as logged. It is empty when the log does not say.
	Region string `json:",omitzero"`
	// Unfinished marks an output count that may be too low: the response has no stop reason, or the agent leaves reasoning out.
	Unfinished bool `json:",omitzero"`
	// Tags come from an event of KindRun when the request is counted. No parser sets them.
	Tags Tags `json:"-"`
	// Pass marks an Aggregate that is one more pass of the model within a request. It is priced by its own size.
	Pass bool `json:",omitzero"`
	// TierConfigured says that the log names no tier, and Tier is from the agent's own settings.
	TierConfigured bool `json:",omitzero"`
	// WeakID marks a Global key made of an id that does not look random, so another request may have it too.
	WeakID bool `json:",omitzero"`
	// FromHook marks a request that a hook reported, in a Streamed session. The session's stream adds only what its hooks lacked.
	FromHook bool `json:",omitzero"`
	// Billing says who pays. A parser sets only BillingAPI; the rest is decided when the request is counted.
	Billing Billing `json:",omitzero"`
}

// Billing says whether a seat covers a request, or its tokens are billed.
type Billing string

// The kinds of billing that a log can show.
const (
	BillingPlan Billing = "plan"
	BillingAPI  Billing = "api"
)

// Implausible reports whether the counts are too large to be true. The bounds
// of an Aggregate are higher, but still catch an output count of 2^31 or 2^32.
func (r *Request) Implausible() bool {
	if r.Aggregate {
		return r.Tokens.Input > 100_000_000_000 || r.Tokens.Output > 1_000_000_000
	}
	return r.Tokens.Input > 100_000_000 || r.Tokens.Output > 10_000_000
}

// Status is how a turn or a tool call ended.
type Status string

// Turns are completed, failed or interrupted; tool calls completed, failed, declined or unknown.
const (
	Completed   Status = "completed"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
	Declined    Status = "declined"
	Unknown     Status = "unknown"
)

// Turn is the work that one prompt caused.
type Turn struct {
	// Model and Fallback are as in Request.
	Model    string
	Fallback bool
	Status   Status
	// Error is the agent's code for a failure, never its message.
	Error string
	// Duration and FirstToken are 0 when the log does not say.
	Duration   time.Duration
	FirstToken time.Duration
}

// Tool is a class of tool.
type Tool string

// The classes of tool.
const (
	ToolCommand    Tool = "command"
	ToolFileChange Tool = "file_change"
	ToolMCP        Tool = "mcp"
	ToolWebSearch  Tool = "web_search"
	ToolPlan       Tool = "plan"
	ToolSubagent   Tool = "subagent"
	ToolOther      Tool = "other"
)

// ToolCall is one finished use of a tool.
type ToolCall struct {
	Tool Tool
	// Server is the MCP server's name.
	Server string
	Status Status
	// Duration is 0 when the log does not say.
	Duration time.Duration
}

// Compaction is one summarising of a session's context.
type Compaction struct {
	// Model and Fallback are as in Request.
	Model    string
	Fallback bool
}

// RateLimit is a reading of an account's quota.
type RateLimit struct {
	Limit string
	// Windows holds the windows that were reported; the others are zero.
	Windows [2]Window
	Plan    string
	// Credits is the balance, if HasCredits.
	Credits    float64
	HasCredits bool
	// Unlimited says that the credits have no end, and so no balance.
	Unlimited bool `json:",omitzero"`
	// Name is what the agent calls the limit for display, if that is logged.
	Name string `json:",omitzero"`
	// Reached is the vendor's code for why it refuses requests. It is empty if it gives none.
	Reached string `json:",omitzero"`
	// Sparse marks a reading of an agent that logs none with its requests. It says nothing
	// about a window that it leaves out, and a stream's reading is not repeated in the log.
	Sparse bool `json:",omitzero"`
}

// Window is the use of a quota over one length of time.
type Window struct {
	// Length is 0 for a window that was not reported.
	Length      time.Duration
	UsedPercent float64
	// ResetsAt is zero when the log does not say.
	ResetsAt time.Time
}

// Content is text from a live stream.
type Content struct {
	// Type is "message", "reasoning" or "error".
	Type string
	Text string
	// Final marks the answer that ends a turn.
	Final bool
}
