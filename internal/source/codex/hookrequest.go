package codex

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// HookRequest is what the input of a hook says about a model request.
type HookRequest struct {
	// Session is the top one, also in a subagent.
	Session  string `json:"session_id"`
	ThreadID string `json:"thread_id"`
	Subagent string `json:"agent_id"`
	Turn     string `json:"turn_id"`

	// The first releases with these hooks give no ThreadID, ID or Attempt.
	ID      string       `json:"request_id"`
	Attempt decode.Count `json:"attempt_number"`
	Model   decode.Label `json:"model"`
	Usage   struct {
		Input      decode.Count `json:"input_tokens"`
		Cached     decode.Count `json:"cached_input_tokens"`
		CacheWrite decode.Count `json:"cache_write_input_tokens"`
		Output     decode.Count `json:"output_tokens"`
		Reasoning  decode.Count `json:"reasoning_output_tokens"`
	} `json:"token_usage"`
}

// Thread is the one that makes the request.
func (h *HookRequest) Thread() string { return cmp.Or(h.ThreadID, h.Subagent, h.Session) }

// key is the same in the user's hook and in the system's, so that a request counts once if both are installed.
// Without an id the counts tell a turn's requests apart, since its input grows with each.
func (h *HookRequest) key(tokens usage.Tokens) uint64 {
	return decode.TotalKey("hook request", h.Thread()+" "+h.Turn+" "+h.ID, tokens, int64(h.Attempt))
}

// Request returns the request of a PostModelRequest hook, or nil if it reported no usage. caller has the
// arguments of the Codex that calls, and the hook's folder and variables. The labels that the input lacks come from those.
func (h *HookRequest) Request(caller *source.Command) *usage.Event {
	u := h.Usage
	tokens := usage.Tokens{
		Input: int64(u.Input), CachedInput: int64(u.Cached), CacheWrite: int64(u.CacheWrite), Output: int64(u.Output), Reasoning: int64(u.Reasoning),
	}.Clamp()
	if tokens.Total() == 0 || h.Thread() == "" {
		return nil
	}
	var args execArgs
	if len(caller.Args) > 0 {
		args = parseArgs(caller.Args[1:])
	}
	chosen := settingsFor(&args, systemFolder(caller.Getenv), HomeFor(caller), caller.Dir)
	request := usage.Request{
		Model: cmp.Or(string(h.Model), chosen.Model), Effort: chosen.Effort, Provider: chosen.Provider, Tokens: tokens, FromHook: true,
	}
	if chosen.Tier != "" {
		request.Tier = decode.Tier(chosen.Tier)
	}
	return &usage.Event{
		Kind: usage.KindRequest, Key: h.key(tokens), Scope: usage.Global,
		Session: h.session(caller), TurnID: label.Clean(h.Turn), Request: request,
	}
}

func (h *HookRequest) session(caller *source.Command) *usage.Session {
	remote := askGit(caller.Dir, "config", "--get", "remote.origin.url")
	s := &usage.Session{
		Agent: "codex", ID: label.Clean(h.Thread()), Role: usage.RoleMain, Streamed: true,
		Project: label.Project(remote, caller.Dir), Repo: label.Repo(remote), Branch: askGit(caller.Dir, "branch", "--show-current"),
	}
	s.Started, _ = label.UUIDMillis(s.ID)
	if h.Session != "" && h.Session != h.Thread() {
		s.Role = usage.RoleSubagent
		s.Root = label.Clean(h.Session)
	}
	if IsExec(caller.Args) {
		s.Originator = ExecOriginator
	}
	return s
}
