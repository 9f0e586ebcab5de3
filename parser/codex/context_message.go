package codex

import (
	"bytes"

	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

var agentsFile = usage.Origin{Source: usage.SourceInstructions, Name: "AGENTS.md"}

// injected has the openings of the texts that Codex adds, as JSON. Not every "<" is one: people paste HTML.
var injected = []struct {
	opening string
	origin  usage.Origin
}{
	{`"# AGENTS.md instructions`, agentsFile},
	{`"<user_instructions>`, agentsFile},
	{`"<skills_instructions>`, transcript.Skills},
	{`"<skill>`, transcript.Skills},
	{`"<environment_context>`, transcript.Reminders},
	{`"<turn_aborted>`, transcript.Reminders},
	{`"<recommended_plugins>`, transcript.Reminders},
	{`"<command_sessions>`, transcript.Reminders},
	{`"<subagent_notification>`, transcript.Of(usage.SourceSubagent)},
	{`"<user_shell_command>`, usage.Origin{Source: usage.SourceCommand, Name: usage.NameOther}},
}

// bytesInToken is a rough rate, for the replies whose usage never comes.
const bytesInToken = 4

// ideRequest ends the text that an editor puts before a prompt.
const ideRequest = "## My request for Codex:"

// part is one part of a message's content or of a tool's output.
type part struct {
	// text is JSON, and nil for an image.
	text []byte
}

func (p part) tokens() int64 {
	if p.text == nil {
		return transcript.ImageTokens
	}
	return transcript.Estimate(bytes.Trim(p.text, `"`))
}

// readParts appends the parts of a string or of a list.
func readParts(s *jsonscan.Scanner, parts []part) []part {
	if s.Peek() != '[' {
		return append(parts, part{rawValue(s)})
	}
	for range s.Items {
		for key := range s.IfObject {
			switch string(key) {
			case "text", "encrypted_content":
				parts = append(parts, part{rawValue(s)})
			case "image_url":
				parts = append(parts, part{})
			}
		}
	}
	return parts
}

func (c *contextReader) message() {
	s := &c.rec.scan
	var room [8]part
	var role []byte
	var kinds [][]byte
	parts := room[:0]
	for key := range c.fields {
		switch string(key) {
		case "role":
			role = s.Text()
			if string(role) == "assistant" && !c.inHistory {
				// Usage measures a reply, so its length is enough.
				c.respond(int64(len(s.Rest()) / bytesInToken))
				return
			}
		case "content":
			parts = readParts(s, parts)
		case "internal_chat_message_metadata_passthrough":
			if string(role) == "user" {
				kinds = readKinds(s)
			}
		}
	}
	opensTurn := true
	for i, p := range parts {
		if string(role) == "assistant" {
			c.respond(p.tokens())
			continue
		}
		var kind []byte
		if len(kinds) == len(parts) {
			kind = kinds[i]
		}
		if origin := originOf(role, kind, p); origin.Source == usage.SourcePrompt {
			c.prompt(p, opensTurn)
			opensTurn = false
		} else {
			c.Context.Add(transcript.Item{Origin: origin, Tokens: p.tokens()})
		}
	}
}

// readKinds reads the labels that newer releases give the parts of a message.
func readKinds(s *jsonscan.Scanner) (kinds [][]byte) {
	for key := range s.IfObject {
		if string(key) == "content_item_kinds" && s.Peek() == '[' {
			for range s.Items {
				kinds = append(kinds, s.Text())
			}
		}
	}
	return kinds
}

func originOf(role, kind []byte, p part) usage.Origin {
	if hasPrefix(kind, "user.") {
		return transcript.Of(usage.SourcePrompt)
	}
	for _, known := range injected {
		if hasPrefix(p.text, known.opening) {
			return known.origin
		}
	}
	switch {
	case string(kind) == "shell.user_command":
		return usage.Origin{Source: usage.SourceCommand, Name: usage.NameOther}
	case string(role) != "user":
		return transcript.Base
	case len(kind) > 0 && string(kind) != "unknown":
		return transcript.Reminders
	}
	return transcript.Of(usage.SourcePrompt)
}

func (c *contextReader) prompt(p part, opensTurn bool) {
	if opensTurn {
		c.abandonResponse()
	}
	if editor, typed, found := bytes.Cut(p.text, []byte(ideRequest)); found {
		c.add(transcript.Reminders, editor)
		p.text = typed
	}
	origin := c.options.Label(transcript.Of(usage.SourcePrompt), c.rec.text, nil)
	c.Context.Add(transcript.Item{Origin: origin, Tokens: p.tokens(), OpensTurn: opensTurn})
}

// agentMessage reads a subagent's report, or in a subagent its task.
func (c *contextReader) agentMessage() {
	var parts []part
	var author, recipient []byte
	for key := range c.fields {
		switch string(key) {
		case "content":
			parts = readParts(&c.rec.scan, parts)
		case "author":
			author = c.rec.scan.Text()
		case "recipient":
			recipient = c.rec.scan.Text()
		}
	}
	// Agents are named by paths, so a report goes from a longer name to a shorter one.
	isTask := c.Session.Role != usage.RoleMain && len(author) <= len(recipient)
	for i, p := range parts {
		if isTask {
			c.prompt(p, i == 0)
		} else {
			origin := c.options.Label(transcript.Of(usage.SourceSubagent), c.rec.text, author)
			c.Context.Add(transcript.Item{Origin: origin, Tokens: p.tokens()})
		}
	}
}
