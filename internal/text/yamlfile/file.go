// Package yamlfile reads YAML as people save it. A file gives the values that
// its author meant, or an error with the file, the line and the cause.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
)

// maxAliased bounds the nodes that aliases may stand for, as a few lines can name billions.
const maxAliased = 1 << 20

// Error is a fault at a place in a file.
type Error struct {
	File string
	// Line is 0 when the fault has none.
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause)
}

// file is what the nodes of one file share.
type file struct {
	name string
	// escapesNoBreak is set if the text has \_, as in "C:\_work", which YAML turns into a no-break space.
	escapesNoBreak bool
}

// Read parses the file at path.
func Read(path string) (Node, error) {
	data, err := wholefile.Read(path)
	if err != nil {
		return Node{}, err
	}
	return Parse(path, data)
}

// Parse returns the root of the one document in data, which is empty for an
// empty file. Errors call the file name.
func Parse(name string, data []byte) (Node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return Node{}, &Error{File: name, Cause: err.Error()}
	}

	file := &file{name: name, escapesNoBreak: bytes.Contains(text, []byte(`\_`))}
	root := Node{file: file, node: &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag}}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return root, nil
		}
		if err != nil {
			return Node{}, syntaxError(name, string(text), err)
		}
		next := Node{file: file, node: doc.Content[0]}
		if next.Empty() {
			continue
		}
		if !root.Empty() {
			return Node{}, next.Errorf("a second document begins here; remove the --- before it")
		}
		if !fitsExpanded(next.node, 0, new(maxAliased)) {
			return Node{}, &Error{File: name, Cause: "its aliases (*name) refer to themselves or expand too far"}
		}
		root = next
	}
}

// fitsExpanded reports whether the aliases below n stand for at most budget nodes.
func fitsExpanded(n *yaml.Node, aliases int, budget *int) bool {
	const maxChain = 32
	if n.Kind == yaml.AliasNode {
		return aliases < maxChain && fitsExpanded(n.Alias, aliases+1, budget)
	}
	if aliases > 0 {
		*budget--
	}
	for _, child := range n.Content {
		if !fitsExpanded(child, aliases, budget) {
			return false
		}
	}
	return *budget >= 0
}

var (
	messagePrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	toLF          = strings.NewReplacer("\r\n", "\n", "\r", "\n")

	controlCharacter = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f]`)
	unquotedNoBreak  = regexp.MustCompile(`^[^"'#]*\x{a0}`)
)

// syntaxError names the first line with a common mistake. If there is none, it gives the decoder's error, with advice.
func syntaxError(name, text string, err error) error {
	for i, line := range strings.Split(toLF.Replace(text), "\n") {
		if cause := commonMistake(line); cause != "" {
			return &Error{File: name, Line: i + 1, Cause: cause}
		}
	}
	e := &Error{File: name, Cause: err.Error()}
	if prefix := messagePrefix.FindStringSubmatch(e.Cause); prefix != nil {
		e.Line, _ = strconv.Atoi(prefix[1]) // Some messages have no line.
		e.Cause = strings.TrimPrefix(e.Cause, prefix[0])
	}
	switch {
	case strings.Contains(e.Cause, "escape"), strings.Contains(e.Cause, "hexdecimal"):
		e.Cause = backslashAdvice
	case strings.Contains(e.Cause, "alphabetic or numeric"), strings.Contains(e.Cause, "unknown anchor"),
		strings.Contains(e.Cause, "cannot start any token"):
		e.Cause += "; put a value that begins with *, &, % or @ in single quotes"
	default:
		// The decoder often names the line before the block that has the fault.
		e.Cause += "; check the indentation, the quotes and the space after each colon, from here on"
	}
	return e
}

func commonMistake(line string) string {
	switch {
	case !utf8.ValidString(line):
		return "this line is not UTF-8; save the file as UTF-8"
	case controlCharacter.MatchString(line):
		return "this line holds a control character; is this a text file, saved as UTF-8?"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "this line is indented with a tab; YAML needs spaces"
	case strings.HasPrefix(line, "```"):
		return "this line is a Markdown code fence; remove it"
	case unquotedNoBreak.MatchString(line):
		return noBreakAdvice
	}
	return ""
}
