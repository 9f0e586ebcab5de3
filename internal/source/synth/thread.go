package synth

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

const (
	contextWindow = 258_400
	// fullContext is the size at which a context is compacted.
	fullContext = 240_000
	stampLayout = "2006-01-02T15:04:05.000Z"
)

// setup is what stays the same throughout a thread.
type setup struct {
	paginated bool
	// An empty model is never named, and an empty tier never logged.
	model, tier, effort, project string
	// parent spawned this thread, if it is a subagent.
	parent *Thread
	// compacts says whether a full context leaves a compacted line.
	compacts bool
	// git says whether the thread logs its repository and branch.
	git bool
}

// Thread is one rollout in the making.
type Thread struct {
	ID string
	// Path is the file's place below a home.
	Path  string
	Truth Truth

	setup
	g         *generator
	now       time.Time
	pending   []byte
	ordinal   int
	context   int64
	turnID    string
	turnBegan time.Time
	// cacheLapsed says that the next request gets nothing from the cache.
	cacheLapsed bool
	unread      unread
	// These are for the demo: the last call, and how much more than usual commands print.
	call      demoCall
	verbosity int64
}

func (g *generator) emptyThread(s setup, start time.Time) *Thread {
	start = start.UTC().Truncate(time.Millisecond)
	t := &Thread{ID: g.uuid7(start), Truth: Truth{Files: 1}, setup: s, g: g, now: start, context: 12_000}
	t.Path = filepath.FromSlash(start.Format("sessions/2006/01/02/rollout-2006-01-02T15-04-05-") + t.ID + ".jsonl")
	return t
}

// thread begins a rollout with few records and short texts.
func (g *generator) thread(s setup, start time.Time) *Thread {
	t := g.emptyThread(s, start)
	version := "0.144.6"
	mode := "legacy"
	source := `"cli"`
	if s.paginated {
		version, mode = "0.177.3", "paginated"
	}
	if s.parent != nil {
		source = fmt.Sprintf(`{"subagent":{"thread_spawn":{"parent_thread_id":%q,"depth":1}}}`, s.parent.ID)
	}
	t.line("session_meta", `{"session_id":%q,"id":%q,"timestamp":%q,"cwd":"/home/dev/%s","originator":"codex-tui",`+
		`"cli_version":%q,"source":%s,%s"model_provider":"openai","base_instructions":{"text":"%s"},"history_mode":%q}`,
		t.root(), t.ID, t.now.Format(stampLayout), s.project, version, source, t.gitField(), g.text(18_000, 0.1), mode)
	if s.tier != "" {
		t.line("event_msg", `{"type":"thread_settings_applied","thread_id":%q,"thread_settings":{"service_tier":%q}}`, t.ID, s.tier)
	}
	if g.demo {
		t.instruct()
	}
	return t
}

// gitField gives a thread and its subagents one branch, which their root's id chooses.
func (t *Thread) gitField() string {
	if !t.git {
		return ""
	}
	branches := []string{"main", "main", "fix-flaky-tests", "upgrade-deps", "new-search"}
	branch := branches[int(t.root()[len(t.root())-1])%len(branches)]
	return fmt.Sprintf(`"git":{"branch":%q,"repository_url":"https://example.com/acme/%s.git"},`, branch, t.project)
}

func (t *Thread) root() string {
	if t.parent != nil {
		return t.parent.ID
	}
	return t.ID
}

// line adds a record whose payload is formatted as by fmt.
func (t *Thread) line(kind, payload string, args ...any) {
	b := t.now.UTC().AppendFormat(append(t.pending, `{"timestamp":"`...), stampLayout+`",`)
	if t.paginated {
		b = fmt.Appendf(b, `"ordinal":%d,`, t.ordinal)
	}
	b = fmt.Appendf(b, `"type":%q,"payload":`, kind)
	b = append(fmt.Appendf(b, payload, args...), "}\n"...)
	t.ordinal++
	t.Truth.Bytes += int64(len(b) - len(t.pending))
	t.pending = b
}

// turn adds a completed turn in which every request runs a command.
func (t *Thread) turn(requests int) {
	t.now = t.now.Add(t.g.wait(5*time.Second, 10*time.Minute))
	t.beginTurn()
	for range requests {
		t.now = t.now.Add(t.g.wait(1500*time.Millisecond, 30*time.Second))
		t.request(usage.ToolCommand)
	}
	t.completeTurn("")
}

func (t *Thread) beginTurn() {
	t.turnID, t.turnBegan = t.g.uuid7(t.now), t.now
	t.line("event_msg", `{"type":"task_started","turn_id":%q,"model_context_window":%d}`, t.turnID, contextWindow)
	t.line("turn_context", `{"turn_id":%q,"cwd":"/home/dev/%s","approval_policy":"never",%s"effort":%q,"user_instructions":"%s"}`,
		t.turnID, t.project, t.modelField(), t.effort, t.g.text(2000, 0.4))
	t.message("user", "input_text")
	t.unread.tokens += 40
}

func (t *Thread) modelField() string {
	if t.model == "" {
		return ""
	}
	return fmt.Sprintf(`"model":%q,`, t.model)
}

// completeTurn ends the turn, as failed if there is an error code.
func (t *Thread) completeTurn(code string) {
	var failure string
	if code != "" {
		failure = fmt.Sprintf(`"error":{"message":"made up","codex_error_info":%q},`, code)
	}
	t.message("assistant", "output_text")
	t.line("event_msg", `{"type":"task_complete","turn_id":%q,"last_agent_message":"%s",%s"duration_ms":%d,"time_to_first_token_ms":%d}`,
		t.turnID, t.g.text(900, 1), failure, t.now.Sub(t.turnBegan).Milliseconds(), t.g.between(400, 9000))
	t.Truth.Turns++
}

func (t *Thread) interruptTurn() {
	t.line("event_msg", `{"type":"turn_aborted","turn_id":%q,"reason":"interrupted","duration_ms":%d}`,
		t.turnID, t.now.Sub(t.turnBegan).Milliseconds())
	t.Truth.Turns++
}

func (t *Thread) message(role, part string) {
	t.line("response_item", `{"type":"message","role":%q,"content":[{"type":%q,"text":"%s"}]}`, role, part, t.g.text(300, 1))
}

// request adds one response of the model, and the tool call that it asked for.
func (t *Thread) request(tool usage.Tool) {
	g, tokens := t.g, t.nextTokens()
	t.count(tokens)
	call := g.id("call")
	t.line("response_item", `{"type":"reasoning","summary":[],"encrypted_content":"%s"}`, g.blob(1500, 0.8))
	t.toolCall(tool, call)
	if t.paginated {
		t.line("token_usage_record", `{"thread_id":%q,"turn_id":%q,"session_id":%q,"root_turn_id":%q,"response_id":%q,`+
			`%s"usage":%s,"turn_token_usage":%s,"thread_token_usage":%s}`,
			t.ID, t.turnID, t.root(), t.turnID, g.id("resp"), t.modelField(), tokenUsage(tokens), tokenUsage(tokens), tokenUsage(t.Truth.Tokens))
	}
	t.toolResult(tool, call)
	if g.chance(0.006) {
		t.line("response_item", `{"type":"message","role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,%s"}]}`,
			g.blob(450_000, 1))
	}
	t.tokenCount(tokens)
	if t.context >= fullContext {
		t.compact()
	}
}

// count adds a request to the truth.
func (t *Thread) count(tokens usage.Tokens) {
	t.Truth.Requests++
	t.Truth.Tokens = t.Truth.Tokens.Add(tokens)
	if t.g.observe != nil {
		t.g.observe(Request{
			Time: t.now, Session: t.ID, Root: t.root(), Project: t.project,
			Model: t.model, Tier: cmp.Or(t.tier, "standard"), Tokens: tokens,
		})
	}
}

func (t *Thread) tokenCount(last usage.Tokens) {
	t.line("event_msg", `{"type":"token_count","info":{"total_token_usage":%s,"last_token_usage":%s,"model_context_window":%d},"rate_limits":%s}`,
		tokenUsage(t.Truth.Tokens), tokenUsage(last), contextWindow, t.g.quota(t.now))
}

// nextTokens grows the context. What the last request sent is cached, in blocks of 128.
func (t *Thread) nextTokens() usage.Tokens {
	cached := t.context / 128 * 128
	if t.cacheLapsed {
		cached, t.cacheLapsed = 0, false
	}
	growth := t.g.between(200, 4000)
	output := t.g.between(40, 1500)
	if t.g.demo {
		growth, t.unread.tokens = t.unread.tokens, output
	}
	t.context += growth
	return usage.Tokens{Input: t.context, CachedInput: cached, Output: output, Reasoning: t.g.Int64N(output)}
}

func (t *Thread) compact() {
	t.context = 30_000
	if t.compacts {
		summary := t.g.text(4000, 0.3)
		if t.g.demo {
			summary, t.context, t.unread.tokens = nil, 16_000, 0
		}
		t.line("compacted", `{"message":"%s","replacement_history":[]}`, summary)
		t.Truth.Compactions++
		t.cacheLapsed = true
	}
}

func tokenUsage(t usage.Tokens) string {
	return fmt.Sprintf(`{"input_tokens":%d,"cached_input_tokens":%d,"cache_write_input_tokens":%d,"output_tokens":%d,"reasoning_output_tokens":%d,"total_tokens":%d}`,
		t.Input, t.CachedInput, t.CacheWrite, t.Output, t.Reasoning, t.Total())
}
