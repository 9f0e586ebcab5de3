package query

import (
	"fmt"

	"github.com/codex-exporter/codex-exporter/usage"
)

// Advice is what to do about one part of the context.
type Advice struct {
	// Source is the part's source, and Name its program, server or kind of instructions, if it has one.
	Source, Name string
	// Text is one sentence. It can hold Name, which is text from a log.
	Text string
	Sum
}

// Advise returns the advice on some sources, in their order. For a source with names it is on the dearest one.
func Advise(sources []*SourceRow) (advice []Advice) {
	for _, source := range sources {
		a := Advice{Source: source.Key, Sum: source.Sum}
		if len(source.Names) > 0 {
			a.Name, a.Sum = source.Names[0].Key, source.Names[0].Sum
		}
		if a.Text = adviceOn(a.Source, a.Name); a.Text != "" {
			advice = append(advice, a)
		}
	}
	return advice
}

// sourceAdvice is for the sources that have no names.
var sourceAdvice = map[string]string{
	"prompt":      "Prompts are read again with every request: name a file instead of pasting it.",
	"reply":       "Replies and edits are read again with every request: start a new session for each task.",
	"reasoning":   "Reasoning is paid as output, and often read again: lower the effort for routine work.",
	"summary":     "A summary is read again with every request: start a new session when the task changes.",
	"file_read":   "Files stay in the context once read: point to the lines that matter, or let a subagent read.",
	"file_change": "Results of edits stay in the context: start a new session for each task.",
	"web_search":  "Pages from the web stay in the context: search in a session or subagent of its own.",
	"subagent":    "Subagents' reports stay in the context: ask for short ones.",
}

func adviceOn(source, name string) string {
	switch source {
	case usage.SourceCommand.String():
		return commandAdvice(name)
	case usage.SourceMCP.String():
		return fmt.Sprintf("The MCP server %s returns a lot: ask it for fewer results, or turn it off where it is not needed.", name)
	case usage.SourceInstructions.String():
		return instructionsAdvice(name)
	}
	return sourceAdvice[source]
}

func commandAdvice(program string) string {
	switch program {
	case usage.NameOther:
		return "Unlisted programs print a lot: explain a session with --content to see which, and name them in labels.programs."
	case "rg", "grep", "egrep", "ag", "Select-String", "find", "fd", "Get-ChildItem":
		return fmt.Sprintf("Cut the output of %s: tell the agent to search fewer folders, and to limit the matches.", program)
	case "cat", "sed", "nl", "head", "tail", "type", "Get-Content":
		return fmt.Sprintf("Cut the output of %s: tell the agent to read only the lines that it needs.", program)
	case "git":
		return "Cut the output of git: tell the agent to use --stat first, and to name paths."
	}
	return fmt.Sprintf("Cut the output of %s: tell the agent to use its quiet mode, or to keep only the last lines.", program)
}

func instructionsAdvice(name string) string {
	switch name {
	case usage.NameBase:
		return "The system prompt and tools go with every request: turn off MCP servers and plugins that you do not use."
	case usage.NameSkills:
		return "Skills go with every request: remove those that you do not use, and shorten the others."
	case usage.NameOther:
		return "Reminders, hooks and the editor add text to your prompts: see what your hooks print."
	}
	return name + " goes with every request: shorten it, and move rare details to files that it links to."
}
