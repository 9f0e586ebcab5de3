package claude

import (
	"bytes"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

// block is one block of a message's content. Its body is JSON: the text, a call's input or a result's content.
type block struct{ kind, id, name, body []byte }

// These are the tokens that wrap a call and a result.
const (
	callWrapping   = 10
	resultWrapping = 5
)

var (
	claudeFile   = usage.Origin{Source: usage.SourceInstructions, Name: "CLAUDE.md"}
	otherProgram = usage.Origin{Source: usage.SourceCommand, Name: usage.NameOther}
)

// injected has the openings of the texts that Claude Code adds, as JSON.
var injected = []struct {
	opening string
	origin  usage.Origin
}{
	{`"<task-notification>`, transcript.Of(usage.SourceSubagent)},
	{`"Base directory for this skill`, transcript.Skills},
	{`"<bash-stdout>`, otherProgram},
	{`"<system-reminder>`, transcript.Reminders},
	{`"<command-`, transcript.Reminders},
	{`"<local-command-`, transcript.Reminders},
	{`"<ide_`, transcript.Reminders},
	{interruption, transcript.Reminders},
}

func injectedAs(text []byte) (usage.Origin, bool) {
	for _, known := range injected {
		if bytes.HasPrefix(text, []byte(known.opening)) {
			return known.origin, true
		}
	}
	return usage.Origin{}, false
}

func (c *contextReader) modelBlock(b *block) {
	r := &c.Response
	switch {
	case bytes.HasSuffix(b.kind, []byte("thinking")):
		r.Thought = true
	case bytes.HasSuffix(b.kind, []byte("tool_result")):
	case string(b.kind) == "tool_use":
		decode.OpenCall(&c.Calls, sentCall{ID: markOf(b.id), Origin: c.originOfCall(b)})
		r.Reply += transcript.Estimate(b.body) + callWrapping
	default:
		r.Reply += transcript.Estimate(b.body)
	}
}

func (c *contextReader) originOfCall(call *block) usage.Origin {
	tool, server := classify(call.name)
	origin, shown := transcript.Of(usage.SourceOther), call.name
	switch tool {
	case usage.ToolCommand:
		shown = c.argument(call.body, "command")
		origin = c.options.Command(shown)
	case usage.ToolFileChange:
		origin.Source, shown = usage.SourceFileChange, c.argument(call.body, "file_path")
	case usage.ToolWebSearch:
		origin.Source = usage.SourceWebSearch
	case usage.ToolSubagent:
		origin.Source = usage.SourceSubagent
	case usage.ToolMCP:
		origin = usage.Origin{Source: usage.SourceMCP, Name: server}
	default:
	}
	switch string(call.name) {
	case "Read":
		origin.Source, shown = usage.SourceFileRead, c.argument(call.body, "file_path")
	case "Grep", "Glob", "LS", "NotebookRead":
		origin.Source = usage.SourceFileRead
	case "BashOutput":
		origin = otherProgram
	case "TaskOutput", "SendMessage":
		origin.Source = usage.SourceSubagent
	case "Skill":
		return transcript.Skills
	case "ToolSearch":
		return transcript.Base
	}
	return c.options.Label(origin, call.id, shown)
}

// argument returns the start of a call's argument. It is valid until the next call.
func (c *contextReader) argument(input []byte, name string) []byte {
	value := bytes.TrimPrefix(decode.Peek(input, name), []byte(`"`))
	c.text = transcript.Unescape(c.text[:0], value[:min(len(value), transcript.CommandRead)], '"')
	return c.text
}

func (c *contextReader) user() {
	l := c.line
	opensTurn := len(l.results) == 0
	for i := range l.blocks {
		b := &l.blocks[i]
		item := transcript.Item{Tokens: c.tokensOf(b)}
		var isInjected bool
		item.Origin, isInjected = injectedAs(b.body)
		switch {
		case string(b.kind) == "tool_result":
			item.Origin = c.originOfResult(b.id)
			item.Tokens += resultWrapping
		case l.isSummary:
			item.Origin = transcript.Of(usage.SourceSummary)
		case isInjected:
		case l.isMeta:
			item.Origin = transcript.Reminders
		default:
			item.Origin = c.options.Label(transcript.Of(usage.SourcePrompt), l.uuid, nil)
			if opensTurn {
				c.rewind()
				item.OpensTurn, item.Mark = true, promptMark(l.parent)
				opensTurn = false
			}
		}
		c.Add(item)
	}
}

// promptMark is the mark of a prompt that follows a line.
func promptMark(parent []byte) uint32 { return uint32(usage.NewKey("prompt after", parent)) | 1 }

// rewind goes back to before an earlier prompt, if this one follows the same line as that did.
func (c *contextReader) rewind() {
	if len(c.line.parent) == 0 {
		return
	}
	mark := promptMark(c.line.parent)
	isSibling := func(i transcript.Item) bool { return i.Mark == mark }
	if slices.ContainsFunc(c.Read, isSibling) || slices.ContainsFunc(c.New, isSibling) {
		c.closeResponse()
		c.DropFrom(slices.IndexFunc(c.All(), isSibling))
	}
}

func (c *contextReader) originOfResult(id []byte) usage.Origin {
	mark := markOf(id)
	call, found := decode.CloseCall(&c.Calls, func(open sentCall) bool { return open.ID == mark })
	if !found {
		return transcript.Of(usage.SourceOther)
	}
	return call.Origin
}

// tokensOf estimates a block. A result can be a list of blocks itself.
func (c *contextReader) tokensOf(b *block) int64 {
	if string(b.kind) == "image" || string(b.kind) == "document" {
		return transcript.ImageTokens
	}
	return c.tokensOfContent(b.body)
}

func (c *contextReader) tokensOfContent(content []byte) (tokens int64) {
	// The definition of a tool that ToolSearch loads is not logged.
	const toolDefinition = 500
	if !bytes.HasPrefix(content, []byte("[")) {
		return transcript.Estimate(content)
	}
	s := &c.scan
	s.Reset(content)
	for range s.Items {
		for key := range s.IfObject {
			switch string(key) {
			case "text", "content":
				tokens += transcript.Estimate(s.Raw())
			case "source":
				tokens += transcript.ImageTokens
			case "tool_name":
				tokens += toolDefinition
			}
		}
	}
	return tokens
}

// attachment reads what Claude Code adds to a message. Newer releases log the text that was sent, as "rendered".
func (c *contextReader) attachment(record []byte) {
	body := c.line.attachment
	origin := transcript.Reminders
	c.scan.Reset(decode.Peek(body, "type"))
	switch string(c.scan.Text()) {
	case "prompt_snapshot", "model_call", "command_permissions":
		return
	case "instructions", "nested_memory":
		origin = claudeFile
	case "skill_listing", "invoked_skills":
		origin = transcript.Skills
	case "deferred_tools_delta", "agent_listing_delta", "mcp_instructions_delta":
		origin = transcript.Base
	case "file", "directory", "edited_text_file":
		origin = c.options.Label(transcript.Of(usage.SourceFileRead), record, c.argument(body, "filename"))
	case "queued_command":
		var isInjected bool
		if origin, isInjected = injectedAs(decode.Peek(body, "prompt")); !isInjected {
			origin = transcript.Of(usage.SourcePrompt)
		}
		body = decode.Peek(body, "prompt")
	case "hook_success":
		body = decode.Peek(body, "content")
	}
	if rendered := decode.Peek(record, "rendered"); rendered != nil {
		body = rendered
	}
	c.scan.Reset(body)
	if raw := c.scan.Raw(); raw != nil {
		body = raw
	}
	c.Add(transcript.Item{Origin: origin, Tokens: c.tokensOfContent(body)})
}
