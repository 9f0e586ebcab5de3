package synth

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

// WriteClaude fills a Claude Code home with sessions of all sizes, some with
// subagents and some forked. They have the layout of release 2.1.222.
func WriteClaude(home string, o Options) (Truth, error) {
	g := newGenerator(o)
	h := claudeHome{generator: g, texts: g.newTexts(), dir: home}
	for h.err == nil && (h.Files == 0 || h.Bytes < o.Bytes) {
		s := h.session()
		for range min(200, 1+h.logNormal(9, 1)) {
			s.turn(1 + h.logNormal(5.5, 1))
		}
		s.write(s.id + ".jsonl")
		if h.chance(0.04) {
			s.fork()
		}
	}
	return h.Truth, h.err
}

// hiddenPrompt is the tokens of the system prompt and the tools, which no log shows.
const hiddenPrompt = 20_000

type claudeHome struct {
	*generator
	*texts
	Truth
	dir string
	err error
}

type claudeSession struct {
	*claudeHome
	id, agent, project, model string
	// prompt is the id of the present turn's prompt.
	prompt string
	now    time.Time
	// parent is the JSON of the last line's uuid.
	parent  string
	context int64
	unread  unread
	lines   []byte
}

func (h *claudeHome) session() *claudeSession {
	s := &claudeSession{
		claudeHome: h, project: fmt.Sprintf("project-%d", h.IntN(12)), now: h.anyStart(), parent: "null", unread: unread{hiddenPrompt},
		model: pick(h.generator, "claude-sonnet-4-6", "claude-sonnet-4-6", "claude-opus-4-6"),
	}
	s.id = h.uuid7(s.now)
	return s
}

func (s *claudeSession) write(name string) {
	path := filepath.Join(s.dir, "projects", "-home-dev-"+s.project, filepath.FromSlash(name))
	s.err = cmp.Or(s.err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, s.lines, 0o644))
	s.Files, s.Bytes = s.Files+1, s.Bytes+int64(len(s.lines))
}

// fork goes on in a new file that starts with a copy of the old one, as after --fork-session.
func (s *claudeSession) fork() {
	original, lines := s.id, s.lines
	s.now = s.now.Add(time.Hour)
	s.id, s.lines = s.uuid7(s.now), nil
	s.enqueue()
	s.lines = append(s.lines, bytes.ReplaceAll(lines, []byte(original), []byte(s.id))...)
	s.turn(5)
	s.write(s.id + ".jsonl")
}

// note writes a line that is not part of the conversation.
func (s *claudeSession) note(kind, fields string, args ...any) {
	s.lines = fmt.Appendf(s.lines, `{"type":%q,"sessionId":%q,`, kind, s.id)
	s.lines = append(fmt.Appendf(s.lines, fields, args...), "}\n"...)
}

func (s *claudeSession) enqueue() {
	s.note("queue-operation", `"operation":"enqueue","timestamp":%q`, s.now.Format(stampLayout))
}

// line writes a line of the conversation. NOW among its fields stands for its uuid and time.
func (s *claudeSession) line(fields string, args ...any) {
	s.now = s.now.Add(s.wait(20*time.Millisecond, 3*time.Second))
	uuid := strconv.Quote(s.uuid7(s.now))
	s.lines = fmt.Appendf(s.lines, `{"parentUuid":%s,"isSidechain":%t,`, s.parent, s.agent != "")
	if s.agent != "" {
		s.lines = fmt.Appendf(s.lines, `"agentId":%q,`, s.agent)
	}
	s.lines = fmt.Appendf(s.lines, strings.Replace(fields, "NOW", `"uuid":`+uuid+`,"timestamp":"`+s.now.Format(stampLayout)+`"`, 1), args...)
	s.lines = fmt.Appendf(s.lines, `,"session_id":%q,"userType":"external","entrypoint":"cli","cwd":"/home/dev/%s","sessionId":%[1]q,`+
		`"version":"2.1.222","gitBranch":"main"}`+"\n", s.id, s.project)
	s.parent = uuid
}

func (s *claudeSession) turn(requests int) {
	s.now = s.now.Add(s.wait(5*time.Second, 10*time.Minute))
	began := s.now
	if s.agent == "" {
		s.enqueue()
	}
	s.prompt = s.uuid7(s.now)
	s.line(`"promptId":%q,"type":"user","message":{"role":"user","content":"%s"},NOW`, s.prompt, s.unread.add(s.speech.cut(350, 1.7)))
	if s.context == 0 {
		s.attach("skill_listing", `"content":"%s"`, s.unread.add(s.english.cut(15_000, 0.2)))
	}
	for range requests - 1 {
		s.useTool()
	}
	s.respond("end_turn", fmt.Sprintf(`{"type":"text","text":"%s"}`, s.speech.cut(1900, 0.7)))
	s.Turns++
	if s.agent == "" {
		s.line(`"type":"system","subtype":"turn_duration","durationMs":%d,NOW`, s.now.Sub(began).Milliseconds())
		s.line(`"type":"system","subtype":"away_summary","content":"%s",NOW`, s.speech.cut(200, 0.3))
		backup := `"/home/dev/cart.go":{"backupFileName":"5f0c2a9d41b7e386@v2","version":2,"realParentDir":"/home/dev"}`
		s.note("file-history-snapshot", `"messageId":%q,"snapshot":{"trackedFileBackups":{%s}}`, s.prompt, strings.Repeat(backup+",", s.IntN(36))+backup)
	}
}

func (s *claudeSession) attach(kind, fields string, args ...any) {
	s.line(`"attachment":{"type":"`+kind+`",`+fields+`},"type":"attachment",NOW`, args...)
}

// noteState writes the short lines that Claude Code repeats every few requests.
func (s *claudeSession) noteState() {
	s.note("last-prompt", `"lastPrompt":"%s","leafUuid":%s`, s.speech.cut(150, 0.4), s.parent)
	s.note("ai-title", `"aiTitle":"Fix the cart"`)
	s.note("agent-name", `"agentName":"cart"`)
	s.note("mode", `"mode":"normal"`)
	s.note("permission-mode", `"permissionMode":"auto"`)
}

func (s *claudeSession) useTool() {
	id := s.generator.id("toolu")
	tool := pick(s.generator, "Bash", "Bash", "Bash", "Bash", "Bash", "Bash", "Read", "Edit")
	delegates := s.agent == "" && s.chance(0.006)
	if delegates {
		tool = "Agent"
	}
	program := pick(s.generator, "cd src && grep -rn", "cd src && git diff", "ls", "python3 -c", "sed -n", "./check.sh")
	s.respond("tool_use", fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{"command":"%s %s"},"caller":{"type":"direct"}}`,
		id, tool, program, s.unix.cut(450, 1.1)))
	if s.chance(0.22) {
		s.attach("hook_success", `"hookName":"PreToolUse:Bash","toolUseID":%q,"content":"","stdout":"%s","exitCode":0`, id, s.unix.cut(550, 0.4))
	}
	if delegates {
		child := &claudeSession{
			claudeHome: s.claudeHome, id: s.id, agent: fmt.Sprintf("a%016x", s.Uint64()), project: s.project,
			model: "claude-haiku-4-5-20251001", now: s.now, parent: "null", unread: unread{hiddenPrompt},
		}
		child.turn(1 + s.logNormal(20, 0.7))
		child.write(s.id + "/subagents/agent-" + child.agent + ".jsonl")
		s.now = child.now
	}
	result := fmt.Sprintf(`"%s"`, s.unread.add(s.unix.cut(800, 1.25)))
	if s.chance(0.002) {
		result = fmt.Sprintf(`[{"type":"image","source":{"type":"base64","data":"%s"}}]`, s.opaque.cut(40_000, 0.8))
	}
	s.line(`"promptId":%q,"type":"user","message":{"role":"user","content":[{"tool_use_id":%q,"type":"tool_result","content":%s,"is_error":%t}]},NOW,`+
		`"toolUseResult":{"stdout":%[3]s,"stderr":"","interrupted":false},"sourceToolAssistantUUID":%[5]s`, s.prompt, id, result, s.chance(0.05), s.parent)
	s.attach("total_tokens_reminder", `"text":"<total_tokens>%d tokens left</total_tokens>"`, 1_000_000-s.context)
	if s.agent == "" && s.chance(0.35) {
		s.noteState()
	}
	s.ToolCalls++
}

// respond writes a response as one line for each block.
func (s *claudeSession) respond(stop, lastBlock string) {
	t := s.nextTokens()
	var blocks []string
	if s.chance(0.66) {
		blocks = append(blocks, fmt.Sprintf(`{"type":"thinking","thinking":"","signature":"%s"}`, s.opaque.cut(1650, 0.95)))
	}
	if stop == "tool_use" && s.chance(0.3) {
		blocks = append(blocks, fmt.Sprintf(`{"type":"text","text":"%s"}`, s.speech.cut(170, 0.7)))
	}
	id, request := s.generator.id("msg"), s.generator.id("req")
	for i, block := range append(blocks, lastBlock) {
		reason, counts := strconv.Quote(stop), t
		// In a subagent's log, only a response's last line has its final counts.
		if s.agent != "" && i < len(blocks) {
			reason, counts.Output = "null", 3
		}
		s.line(`"message":{"model":%q,"id":%q,"type":"message","role":"assistant","content":[%s],"stop_reason":%s,"stop_sequence":null,"stop_details":null,`+
			`"usage":{%s,"server_tool_use":{"web_search_requests":0,"web_fetch_requests":0},"service_tier":"standard","inference_geo":"not_available",`+
			`"iterations":[{%[5]s,"type":"message"}],"speed":"standard"},"diagnostics":null},"requestId":%q,"type":"assistant",NOW,"effort":"high"`,
			s.model, id, block, reason, claudeUsage(counts), request)
	}
	s.Requests, s.Tokens = s.Requests+1, s.Tokens.Add(t)
	if s.observe != nil {
		s.observe(Request{Time: s.now, Session: s.id, Project: s.project, Model: s.model, Tokens: t})
	}
}

func (s *claudeSession) nextTokens() usage.Tokens {
	if s.context > 600_000 {
		s.line(`"type":"system","subtype":"compact_boundary","content":"Conversation compacted",NOW`)
		s.context, s.Compactions = 20_000, s.Compactions+1
	}
	t := usage.Tokens{CachedInput: s.context, CacheWrite: s.unread.tokens, Output: s.between(20, 1600)}
	s.unread.tokens = t.Output
	if s.agent == "" {
		t.CacheWriteLong = t.CacheWrite
	}
	t.Input = t.CachedInput + t.CacheWrite + s.between(1, 10)
	s.context += t.CacheWrite
	return t
}

func claudeUsage(t usage.Tokens) string {
	return fmt.Sprintf(`"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d,`+
		`"cache_creation":{"ephemeral_1h_input_tokens":%d,"ephemeral_5m_input_tokens":%d}`,
		t.UncachedInput(), t.CacheWrite, t.CachedInput, t.Output, t.CacheWriteLong, t.CacheWrite-t.CacheWriteLong)
}
