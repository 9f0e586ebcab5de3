package transcript

import (
	"bytes"
	_ "embed"
	"strings"

	"github.com/codex-exporter/codex-exporter/usage"
)

// CommandRead is how many bytes of a command are enough to find its program.
const CommandRead = 512

//go:embed programs.txt
var programList string

// wellKnown has the programs whose names may leave a log, by their names in lower case.
var wellKnown = func() map[string]string {
	names := map[string]string{}
	for name := range strings.FieldsSeq(programList) {
		names[strings.ToLower(name)] = name
	}
	return names
}()

// Command returns the origin of a shell command's output. The name is that of the first program that does
// more than prepare, and only if it is on a list. It is the list's own string, so nothing of the log is kept.
func (o *Options) Command(command []byte) usage.Origin {
	return usage.Origin{Source: usage.SourceCommand, Name: o.program(command, 0)}
}

// mostShells bounds the shells within shells that are looked into.
const mostShells = 3

func (o *Options) program(command []byte, depth int) string {
	name := usage.NameOther
	words := shellWords{rest: command}
	var room [32]byte
	for wrapped := false; len(words.rest) > 0; {
		words.skipVariable()
		word, quoted := words.next()
		base := baseName(room[:0], word)
		switch {
		case len(word) == 0:
			wrapped = false
		case isAssignment(word):
		case word[0] == '#' && !quoted:
			_, words.rest, _ = bytes.Cut(words.rest, []byte("\n"))
		case wrapped && (word[0] == '-' || word[0]-'0' <= 9):
		case isWrapper(base):
			wrapped = true
		case prepares(base) || word[0] == '[':
			if string(base) == "echo" {
				name = "echo"
			}
			words.skipStatement("(", ")")
		case isShell(base) && depth < mostShells:
			if script, found := words.shellScript(); found {
				return o.program(script, depth+1)
			}
			return o.listed(base)
		default:
			return o.listed(base)
		}
	}
	return name
}

// listed returns a program's name as its list has it.
func (o *Options) listed(base []byte) string {
	if name, known := wellKnown[string(base)]; known {
		return name
	}
	for _, name := range o.Programs {
		if bytes.Equal(baseName(nil, []byte(name)), base) {
			return name
		}
	}
	if bytes.HasPrefix(base, []byte("python3.")) {
		return "python3"
	}
	return usage.NameOther
}

// baseName appends a program's name in lower case, without its folder and without Windows's endings.
func baseName(to, word []byte) []byte {
	for _, c := range word[max(bytes.LastIndexByte(word, '/'), bytes.LastIndexByte(word, '\\'))+1:] {
		if c >= 'A' && c <= 'Z' {
			c += 'a' - 'A'
		}
		to = append(to, c)
	}
	return bytes.TrimSuffix(bytes.TrimSuffix(to, []byte(".exe")), []byte(".cmd"))
}

func isAssignment(word []byte) bool {
	i := bytes.IndexByte(word, '=')
	return i > 0 && bytes.IndexByte(word[:i], '/') < 0
}

// isWrapper reports whether a word is followed by the command that matters.
func isWrapper(word []byte) bool {
	switch string(word) {
	case "sudo", "env", "time", "timeout", "nohup", "nice", "exec", "command", "stdbuf", "do", "then", "else", "try", "!":
		return true
	}
	return false
}

// prepares reports whether a word begins a statement that prints little or nothing.
func prepares(word []byte) bool {
	switch string(word) {
	case "cd", "pushd", "popd", "echo", "printf", "export", "set", "unset", "source", ".", "sleep", "mkdir", "true",
		"for", "foreach", "while", "until", "if", "fi", "done", "test", "chcp",
		"set-location", "push-location", "write-output", "write-host", "start-sleep":
		return true
	}
	return false
}

func isShell(word []byte) bool {
	switch string(word) {
	case "bash", "sh", "zsh", "pwsh", "powershell", "cmd":
		return true
	}
	return false
}

// shellWords cuts a command into words, well enough for POSIX shells and PowerShell to find its first program.
type shellWords struct{ rest []byte }

func endsStatement(c byte) bool {
	return c == ';' || c == '&' || c == '|' || c == '\n' || c == '(' || c == ')' || c == '{' || c == '}'
}

// next returns the next word, or nothing at the end of a statement. A word that is wholly in quotes loses them.
func (w *shellWords) next() (word []byte, quoted bool) {
	w.rest = bytes.TrimLeft(w.rest, " \t")
	if bytes.HasPrefix(w.rest, []byte("\\\n")) {
		w.rest = bytes.TrimLeft(w.rest[2:], " \t")
	}
	var quote byte
	end := 0
	for ; end < len(w.rest); end++ {
		c := w.rest[end]
		if quote == 0 && (c == ' ' || c == '\t' || endsStatement(c)) {
			break
		}
		if c == quote {
			quote = 0
		} else if quote == 0 && (c == '"' || c == '\'') {
			quote = c
		}
	}
	word = w.rest[:end]
	w.rest = w.rest[min(max(end, 1), len(w.rest)):]
	if len(word) > 2 && (word[0] == '"' || word[0] == '\'') {
		return bytes.TrimSuffix(word[1:], word[:1]), true
	}
	return word, false
}

// skipStatement also passes over what the statement has within some brackets, such as a loop's range.
func (w *shellWords) skipStatement(openers, closers string) {
	for depth := 0; len(w.rest) > 0; {
		w.rest = bytes.TrimLeft(w.rest, " \t")
		before := w.rest
		word, _ := w.next()
		switch {
		case len(word) > 0 || len(before) == 0:
		case strings.IndexByte(openers, before[0]) >= 0:
			depth++
		case strings.IndexByte(closers, before[0]) >= 0:
			depth--
		case depth <= 0:
			return
		}
	}
}

// skipVariable passes over PowerShell's assignments, up to a value that is a command, as in $lines = Get-Content.
func (w *shellWords) skipVariable() {
	for {
		rest := bytes.TrimLeft(w.rest, " \t")
		if !bytes.HasPrefix(rest, []byte("$")) {
			return
		}
		variable, value, found := bytes.Cut(rest, []byte("="))
		if !found || bytes.ContainsAny(bytes.TrimRight(variable, " +"), " ;|\n(") {
			return
		}
		w.rest = bytes.TrimLeft(value, " ")
		if len(w.rest) == 0 || strings.IndexByte(`'"$@[0123456789`, w.rest[0]) < 0 {
			return
		}
		w.skipStatement("({", ")}")
	}
}

// shellScript returns what a shell is told to run: the text after its options.
func (w *shellWords) shellScript() (script []byte, found bool) {
	for {
		before := w.rest
		word, quoted := w.next()
		switch {
		case len(word) == 0:
			return nil, false
		case quoted:
			return word, true
		case word[0] != '-' && !bytes.EqualFold(word, []byte("/c")) && !bytes.EqualFold(word, []byte("bypass")):
			return before, true
		}
	}
}
