package hooks

import (
	"path"
	"reflect"
	"regexp"
	"strings"
)

// notTwo follows the command in a Unix shell. Exit status 2 refuses the user's
// prompt, and a crash of the runtime, or a release that has no guard, ends with it.
const notTwo = " || exit 1"

// These are compiled when needed, since every hook would pay for it at its start.
const (
	plainWord = `^[\w@+=:,./-]+$`
	shellWord = `(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\;&|<>])+`
	flagWord  = `(?:-|'-[^']*')(?:` + shellWord + `)?`
	// guardLine matches a line that runs some program's guard with nothing but flags, and captures the program.
	guardLine = `^(?:& )?(` + shellWord + `) +guard(?: +` + flagWord + `(?: +` + shellWord + `)?)*$`
)

// Line writes a command for the system's shell: PowerShell on Windows.
func Line(goos string, words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(goos, word)
	}
	if goos == "windows" && quoted[0][0] == '\'' {
		// PowerShell would print a quoted program, and not run it.
		return "& " + strings.Join(quoted, " ")
	}
	return strings.Join(quoted, " ")
}

// Quote makes one word safe for the system's shell.
func Quote(goos, word string) string {
	escaped := `'\''`
	if goos == "windows" {
		word = strings.ReplaceAll(word, `\`, "/") // Every shell there reads these alike.
		escaped = "''"
	}
	if regexp.MustCompile(plainWord).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", escaped) + "'"
}

// Handler is one hook, as an agent's file has it.
type Handler struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	// Args, if there are any, make Claude Code start Command as a program, with no shell.
	Args []string `json:"args,omitzero"`
	// Timeout is in seconds.
	Timeout       int64  `json:"timeout"`
	StatusMessage string `json:"statusMessage,omitzero"`
}

// Command is what an agent's hooks run.
func Command(goos, program, agent string, flags []string) Handler {
	args := append([]string{"guard", "--for=" + agent}, flags...)
	line := Line(goos, append([]string{program}, args...)...)
	switch {
	case goos != "windows":
		line += notTwo
	case agent == claudeAgent && strings.Contains(line, "'"):
		// Claude Code gives a line to Git Bash or to PowerShell, and the two quote differently.
		return Handler{Type: "command", Command: program, Args: args}
	}
	return Handler{Type: "command", Command: line}
}

func (h Handler) forEvent(e event) Handler {
	h.Timeout = e.timeout
	h.StatusMessage = e.status
	return h
}

func (h Handler) equal(other Handler) bool { return reflect.DeepEqual(h, other) }

// program returns the program of a hook that is ours.
func (h Handler) program() (program string, ours bool) {
	if len(h.Args) > 0 {
		return h.Command, len(h.Args) > 1 && h.Args[0] == "guard" && strings.HasPrefix(h.Args[1], "--for=")
	}
	return programOf(h.Command)
}

// programOf returns the program of a hook that is ours: one that Command wrote,
// or a plain "codex-exporter guard". A script of the user's that also calls guard is theirs.
func programOf(command string) (program string, ours bool) {
	match := regexp.MustCompile(guardLine).FindStringSubmatch(strings.TrimSuffix(strings.TrimSpace(command), notTwo))
	if match == nil {
		return "", false
	}
	program = strings.NewReplacer(`'\''`, "'", "''", "'").Replace(strings.Trim(match[1], `'"`))
	name := path.Base(strings.ReplaceAll(program, `\`, "/"))
	return program, strings.HasPrefix(name, "codex-exporter") || strings.Contains(command, " guard --for=")
}
