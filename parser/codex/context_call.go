package codex

import (
	"bytes"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

const (
	// mostSent is where Codex cuts a result. Some releases log the uncut text.
	mostSent = 48_000
	// mostScripted bounds the calls that are read from one script, and mostRunning the commands that can be polled.
	mostScripted = 16
	mostRunning  = 8
	// headerRead is how much of an output can be Codex's header.
	headerRead = 200
)

// openCall has the origins of a call's results: one, or one for each tool that a script calls.
type openCall struct {
	Key     uint64        `json:"key"`
	Origins usage.Context `json:"origins"`
}

// call reads a call of the model. Its arguments are a part of the reply.
func (c *contextReader) call(kind []byte) {
	s := &c.rec.scan
	var id, namespace, arguments []byte
	name := kind
	for key := range c.fields {
		switch string(key) {
		case "call_id":
			id = s.Text()
		case "name":
			name = s.Text()
		case "namespace":
			namespace = s.Text()
		case "arguments", "input", "action":
			arguments = s.Rest()
		}
		// Only the start of the arguments is needed, so they are not read to their end.
		if id != nil && arguments != nil && string(name) != string(kind) {
			break
		}
	}
	c.respond(int64(len(arguments)/bytesInToken + 1))
	if len(id) == 0 || string(kind) == "tool_search_call" {
		return
	}
	c.noteCopiedCall(id)
	var origins []byte
	if string(name) == "exec" {
		origins = c.scriptOrigins(id, arguments)
	} else {
		origins = usage.AppendPart(nil, usage.Part{Origin: c.originOfCall(id, namespace, name, arguments)})
	}
	decode.OpenCall(&c.Context.Calls, openCall{Key: callKey(id), Origins: usage.Context(origins)})
}

// scriptOrigins finds the tools that a script of code mode calls.
func (c *contextReader) scriptOrigins(id, script []byte) (origins []byte) {
	rest := script
	for calls := 0; calls < mostScripted; {
		var found bool
		if _, rest, found = bytes.Cut(rest, []byte(scriptTool)); !found {
			break
		}
		end := bytes.IndexFunc(rest, func(r rune) bool {
			return r != '_' && r != '-' && (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9')
		})
		if end <= 0 || rest[end] != '(' {
			continue
		}
		arguments, _, _ := bytes.Cut(rest[end:min(len(rest), end+transcript.CommandRead)], []byte(scriptTool))
		origin := c.originOfCall(append(slices.Clip(id), byte(calls)), nil, rest[:end], arguments)
		origins = usage.AppendPart(origins, usage.Part{Origin: origin})
		calls++
	}
	return origins
}

// originOfCall returns the origin of a tool's result. The arguments are within a JSON string.
func (c *contextReader) originOfCall(id, namespace, name, arguments []byte) usage.Origin {
	// Two of Codex's own tools are named like a server's.
	isOwn := string(name) == "web__run" || hasPrefix(name, "image_gen__")
	if server := mcpServer(namespace, name); server != "" && !isOwn {
		return c.options.Label(usage.Origin{Source: usage.SourceMCP, Name: server}, id, name)
	}
	source, shown := usage.SourceOther, name
	switch string(name) {
	case "shell", "shell_command", "exec_command", "local_shell_call":
		command := c.argument(arguments, "cmd", "command")
		if !bytes.HasPrefix(command, []byte("apply_patch")) {
			return c.options.Label(c.options.Command(command), id, command)
		}
		source = usage.SourceFileChange
	case "write_stdin", "wait":
		return c.polled(c.argument(arguments, "session_id", "cell_id"))
	case "apply_patch":
		source = usage.SourceFileChange
	case "view_image", "read_file", "list_dir", "grep_files":
		source, shown = usage.SourceFileRead, c.argument(arguments, "path")
	case "spawn_agent", "wait_agent", "send_input", "send_message", "followup_task", "resume_agent", "close_agent", "list_agents":
		source = usage.SourceSubagent
	case "web_search", "web__run":
		source = usage.SourceWebSearch
	}
	return c.options.Label(transcript.Of(source), id, shown)
}

// argument returns the start of the first argument that has one of some names, from JSON or JavaScript.
// A list gives its members with spaces between. The result is valid until the next call.
func (c *contextReader) argument(arguments []byte, names ...string) []byte {
	arguments = arguments[:min(len(arguments), transcript.CommandRead)]
	text := arguments
	if !hasPrefix(arguments, "{") {
		c.text = transcript.Unescape(c.text[:0], bytes.TrimPrefix(arguments, []byte(`"`)), '"')
		text = c.text
	}
	value := valueOf(text, names)
	c.inner = c.inner[:0]
	switch {
	case len(value) == 0:
	case value[0] == '[':
		s := c.rec.scan
		s.Reset(value)
		for range s.Items {
			c.inner = append(transcript.Unescape(c.inner, bytes.TrimPrefix(rawValue(&s), []byte(`"`)), '"'), ' ')
		}
	case value[0] == '"' || value[0] == '\'' || value[0] == '`':
		c.inner = transcript.Unescape(c.inner, value[1:], value[0])
	default:
		return leadingID(value)
	}
	return c.inner
}

// valueOf returns the text after the first of some keys, and its colon.
func valueOf(text []byte, keys []string) []byte {
	for _, key := range keys {
		for rest, found := text, true; found; {
			_, rest, found = bytes.Cut(rest, []byte(key))
			if value, isKey := cut(bytes.TrimLeft(rest, `"' `), ":"); isKey {
				return bytes.TrimPrefix(bytes.TrimLeft(value, " \n"), []byte("String.raw"))
			}
		}
	}
	return nil
}

func leadingID(text []byte) []byte {
	if end := bytes.IndexAny(text, ` ,}\"`+"\n"); end >= 0 {
		return text[:end]
	}
	return text
}

// polled returns the origin of the command whose output named a session or a cell.
func (c *contextReader) polled(id []byte) usage.Origin {
	for _, running := range slices.Backward(c.Context.Running) {
		if running.Key == callKey(id) {
			first, _ := running.Origins.Cut()
			return first.Origin
		}
	}
	return usage.Origin{Source: usage.SourceCommand, Name: usage.NameOther}
}

// noteRunning remembers a command that goes on, if the header of its output says so.
func (c *contextReader) noteRunning(output []byte, origin usage.Origin) {
	header := output[:min(len(output), headerRead)]
	if !bytes.Contains(header, []byte(" ID ")) && !bytes.Contains(header, []byte("session_id")) {
		return
	}
	for _, marker := range [...]string{"with session ID ", "with cell ID ", `\"session_id\":`} {
		if _, rest, found := bytes.Cut(header, []byte(marker)); found {
			running := c.Context.Running
			running = running[max(len(running)+1-mostRunning, 0):]
			c.Context.Running = append(running, openCall{Key: callKey(leadingID(rest)), Origins: usage.NewContext(usage.Part{Origin: origin})})
			return
		}
	}
}

// result reads a tool's output. If a script printed one part for each of its calls, they are paired. Otherwise they share evenly.
func (c *contextReader) result() {
	var room [8]part
	id, parts := c.readResult(room[:0])
	x := &c.Context
	x.Response.Answered = x.Responding
	call, _ := decode.CloseCall(&x.Calls, func(open openCall) bool { return open.Key == callKey(id) })
	var originsRoom [4]usage.Origin
	origins := originsRoom[:0]
	for p := range call.Origins.All {
		origins = append(origins, p.Origin)
	}
	if len(origins) == 0 {
		origins = append(origins, transcript.Of(usage.SourceOther))
	}
	if len(parts) > 1 && hasPrefix(parts[0].text, `"Script `) {
		c.addResult(parts[0], origins[:1])
		parts = parts[1:]
	}
	for i, p := range parts {
		if len(parts) == len(origins) {
			c.addResult(p, origins[i:i+1])
		} else {
			c.addResult(p, origins)
		}
	}
}

func (c *contextReader) readResult(parts []part) (id []byte, _ []part) {
	s := &c.rec.scan
	for key := range c.fields {
		switch string(key) {
		case "call_id":
			id = s.Text()
		case "output":
			if id == nil || s.Peek() != '"' {
				parts = readParts(s, parts)
				continue
			}
			return id, append(parts, part{lastText(s)})
		}
	}
	return id, parts
}

// lastText returns a string that ends its record, or that only a short note of Codex's follows.
// Most of a log is such text, so the end of a long one is sought from the record's end.
func lastText(s *jsonscan.Scanner) []byte {
	const longestNote = 1024
	text := s.Rest()
	if len(text) <= 2*longestNote {
		return rawValue(s)
	}
	tail := len(text) - longestNote
	if end := bytes.LastIndex(text[tail:], []byte(`","internal_chat`)); end >= 0 {
		return text[:tail+end+1]
	}
	return text
}

func (c *contextReader) addResult(p part, origins []usage.Origin) {
	// Each result is wrapped in a few tokens, which is all that an empty one costs.
	const wrapping = 3
	c.noteRunning(p.text, origins[0])
	if p.text != nil {
		p.text = p.text[:min(len(p.text), mostSent)]
	}
	tokens := p.tokens() + wrapping
	for _, origin := range origins {
		c.Context.Add(transcript.Item{Origin: origin, Tokens: tokens / int64(len(origins))})
	}
}
