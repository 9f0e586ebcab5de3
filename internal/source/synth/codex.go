package synth

import (
	"fmt"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

// fullThread is a rollout with all the records that Codex's editor extension 0.146 writes, at their real sizes.
type fullThread struct {
	*Thread
	*texts
	// meta is the payload of the session_meta, which most turns repeat.
	meta, instructions []byte
	// codeMode says that commands are called from scripts.
	codeMode bool
}

func (g *generator) fullThread(texts *texts, start time.Time) *fullThread {
	s := g.typicalSetup()
	s.paginated = false
	s.git = true
	t := &fullThread{Thread: g.emptyThread(s, start), texts: texts, codeMode: g.chance(0.29)}
	t.UseSteadyQuota(g.end)
	t.instructions = t.english.cut(1000, 0.1)
	t.meta = fmt.Appendf(nil, `{"session_id":%q,"id":%[1]q,"timestamp":%q,"cwd":"%s","originator":"codex_vscode","cli_version":"0.146.0",`+
		`"source":"vscode","thread_source":"user","model_provider":"openai","base_instructions":{"text":"%s"},%s"history_mode":"legacy"}`,
		t.ID, t.now.Format(stampLayout), t.folder(), t.english.cut(18_500, 0.08), t.gitField())
	return t
}

func (t *fullThread) folder() string { return `C:\\Users\\dev\\Documents\\work\\` + t.project }

// event adds an event_msg, whose fields are formatted as by fmt.
func (t *fullThread) event(kind, fields string, args ...any) {
	t.line("event_msg", `{"type":"`+kind+`",`+fields+`}`, args...)
}

// item adds a response_item of the present turn.
func (t *fullThread) item(kind, fields string, args ...any) {
	t.line("response_item", `{"type":"`+kind+`",`+fields+`,"internal_chat_message_metadata_passthrough":{"turn_id":"`+t.turnID+`"}}`, args...)
}

func (t *fullThread) turn() {
	t.now = t.now.Add(t.g.wait(5*time.Second, 10*time.Minute))
	t.begin()
	for range t.g.logNormal(2.9, 1) {
		t.request(t.work)
	}
	answer := t.speech.cut(950, 0.7)
	t.request(func() { t.say("final_answer", answer) })
	t.event("task_complete", `"turn_id":%q,"last_agent_message":"%s","started_at":%d,"completed_at":%d,"duration_ms":%d,"time_to_first_token_ms":%d`,
		t.turnID, answer, t.turnBegan.Unix(), t.now.Unix(), t.now.Sub(t.turnBegan).Milliseconds(), t.g.between(400, 9000))
	t.Truth.Turns++
}

func (t *fullThread) begin() {
	first := t.Truth.Turns == 0
	settings := fmt.Sprintf(`"cwd":"%s","approval_policy":"never","approvals_reviewer":"user","sandbox_policy":{"type":"danger-full-access"},`+
		`"permission_profile":{"type":"disabled"},"model":%q,"personality":"friendly","collaboration_mode":{"mode":"default",`+
		`"settings":{"model":%[2]q,"reasoning_effort":%q,"developer_instructions":"%s"}}`, t.folder(), t.model, t.effort, t.instructions)
	if first || t.g.chance(0.84) {
		t.line("session_meta", "%s", t.meta)
	}
	if !first && t.g.chance(0.53) {
		t.event("thread_settings_applied", `"thread_settings":{"service_tier":"default",%s}`, settings)
	}
	t.turnID = t.g.uuid7(t.now)
	t.turnBegan = t.now
	t.event("task_started", `"turn_id":%q,"started_at":%d,"model_context_window":%d,"collaboration_mode_kind":"default"`,
		t.turnID, t.now.Unix(), contextWindow)
	if first {
		t.tell("developer", t.english.cut(8000, 0.3))
		t.tell("developer", t.english.cut(2000, 0.1))
		t.tell("user", append([]byte(`# AGENTS.md instructions\n`), t.speech.cut(4000, 0.3)...))
		t.line("world_state", `{"full":true,"state":{"agents_md":{"text":"%s"},"host_skills":{"body":"%s"}}}`,
			t.speech.cut(3000, 0.1), t.english.cut(2500, 0.1))
	}
	t.line("turn_context", `{"turn_id":%q,"workspace_roots":["%s"],"current_date":%q,"timezone":"UTC",%s,"realtime_active":false,"effort":%q,"summary":"auto"}`,
		t.turnID, t.folder(), t.now.Format(time.DateOnly), settings, t.effort)
	prompt := t.speech.cut(300, 0.8)
	t.tell("user", prompt)
	t.event("user_message", `"client_id":%q,"message":"%s","images":[],"local_images":[],"text_elements":[]`, t.g.uuid7(t.now), prompt)
	if t.g.chance(0.001) {
		t.item("message", `"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,%s"}]`, t.opaque.cut(200_000, 0.8))
	}
}

func (t *fullThread) tell(role string, text []byte) {
	t.item("message", `"role":%q,"content":[{"type":"input_text","text":"%s"}]`, role, t.unread.add(text))
}

func (t *fullThread) say(phase string, text []byte) {
	t.event("agent_message", `"message":"%s","phase":%q,"memory_citation":null`, text, phase)
	t.item("message", `"id":%q,"role":"assistant","content":[{"type":"output_text","text":"%s"}],"phase":%q`, t.g.id("msg"), text, phase)
}

// request adds one response of the model, whose items respond writes.
func (t *fullThread) request(respond func()) {
	t.now = t.now.Add(t.g.wait(1500*time.Millisecond, 30*time.Second))
	output := t.g.between(40, 900)
	tokens := usage.Tokens{Input: t.context + t.unread.tokens, CachedInput: t.context / 128 * 128, Output: output, Reasoning: t.g.Int64N(output)}
	t.context = tokens.Input
	t.unread.tokens = output
	t.count(tokens)
	if t.g.chance(0.9) {
		t.item("reasoning", `"id":%q,"summary":[],"encrypted_content":"%s"`, t.g.id("rs"), t.opaque.cut(1450, 0.55))
	}
	respond()
	t.tokenCount(tokens)
	if t.context >= fullContext {
		t.line("compacted", `{"message":"","replacement_history":[{"type":"message","role":"user","content":[{"type":"input_text","text":"%s"}]}]}`,
			t.english.cut(32_000, 0.2))
		t.context = 30_000
		t.unread.tokens = 0
		t.Truth.Compactions++
	}
}

// work is a response that calls tools.
func (t *fullThread) work() {
	if t.g.chance(0.52) {
		t.say("commentary", t.speech.cut(200, 0.5))
	}
	if t.g.chance(0.115) {
		t.patch()
		return
	}
	var results []func()
	for range pick(t.g, 1, 1, 1, 1, 1, 1, 2, 2) {
		results = append(results, t.command())
	}
	for _, result := range results {
		result()
	}
}

// command adds a call, and returns a function that adds its result.
func (t *fullThread) command() (result func()) {
	const header = `Exit code: 0\nWall time: 0.4 seconds\nOutput:\n`
	id := t.g.id("call")
	program := pick(t.g, "rg -n", "rg -n", "Get-Content", "Get-Content", "Select-String", "git diff", "$lines =")
	arguments := fmt.Sprintf(`{\"command\":\"%s %s\",\"workdir\":\"C:\\\\Users\\\\dev\\\\%s\"}`, program, t.opaque.cut(340, 0.8), t.project)
	if t.codeMode {
		// This layout has no event for a script's commands, so they are not counted.
		t.item("custom_tool_call", `"id":%q,"status":"completed","call_id":%q,"name":"exec","input":"const r = await tools.shell_command(%s);\n%s"`,
			t.g.id("ctc"), id, arguments, t.windows.cut(350, 0.8))
		return func() {
			t.item("custom_tool_call_output", `"call_id":%q,"output":[{"type":"input_text","text":"Script completed\nWall time 0.4 seconds\nOutput:\n"},`+
				`{"type":"input_text","text":"%s%s"}]`, id, header, t.unread.add(t.windows.cut(4500, 1.8)))
		}
	}
	t.Truth.ToolCalls++
	t.item("function_call", `"id":%q,"name":"shell_command","arguments":"%s","call_id":%q`, t.g.id("fc"), arguments, id)
	return func() {
		t.item("function_call_output", `"call_id":%q,"output":"%s%s"`, id, header, t.unread.add(t.windows.cut(3150, 1.8)))
	}
}

func (t *fullThread) patch() {
	id := t.g.id("call")
	diff := t.windows.cut(1200, 0.9)
	t.item("custom_tool_call", `"id":%q,"status":"completed","call_id":%q,"name":"apply_patch","input":"%s"`, t.g.id("ctc"), id, diff)
	t.event("patch_apply_end", `"call_id":%q,"turn_id":%q,"stdout":"Success.","stderr":"","success":true,`+
		`"changes":{"%s\\cart.lua":{"type":"update","unified_diff":"%s","move_path":null}},"status":"completed"`, id, t.turnID, t.folder(), diff)
	t.item("custom_tool_call_output", `"call_id":%q,"output":"%s"`, id, t.unread.add([]byte(`Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess.`)))
	t.Truth.ToolCalls++
}
