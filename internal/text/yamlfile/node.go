package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

const (
	nullTag         = "!!null"
	mergeTag        = "!!merge"
	backslashAdvice = `a backslash in double quotes begins an escape; put a Windows path in single quotes`
	// Text copied from a web page brings no-break spaces, which YAML takes for letters.
	noBreakSpace  = '\u00a0'
	noBreakAdvice = "this line holds a no-break space (U+00A0); type an ordinary space, or quote the value if it is meant"
)

// Node is a value in a file. Scalars are read from their text, never by YAML's
// own typing, so that 010 is ten and a model may be called 4.10.
type Node struct {
	// Key is the key under which the value stands.
	Key  string
	file *file
	line int // of the key, if there is one
	node *yaml.Node
}

// Line is where the value, or its key, stands.
func (n Node) Line() int { return cmp.Or(n.line, n.node.Line) }

// Place is "file:line".
func (n Node) Place() string { return n.file.name + ":" + strconv.Itoa(n.Line()) }

// Errorf returns an Error at the node's place.
func (n Node) Errorf(format string, args ...any) error {
	return &Error{File: n.file.name, Line: n.Line(), Cause: human.Printable(fmt.Sprintf(format, args...))}
}

// Empty reports whether no value was written.
func (n Node) Empty() bool { return n.IsScalar() && n.node.Tag == nullTag }

// IsScalar reports whether the node is neither a list nor a mapping.
func (n Node) IsScalar() bool { return n.node.Kind == yaml.ScalarNode }

// IsList reports whether the node is a list.
func (n Node) IsList() bool { return n.node.Kind == yaml.SequenceNode }

// Raw is a scalar as it was written, unchecked.
func (n Node) Raw() string { return n.node.Value }

func (n Node) child(key string, line int, node *yaml.Node) Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return Node{Key: key, file: n.file, line: line, node: node}
}

func (n Node) subject() string { return cmp.Or(n.Key, "the file") }

// Text returns a scalar without the space around it; "" when it is Empty.
// Its errors never quote the value, which may be a secret.
func (n Node) Text() (string, error) {
	if !n.IsScalar() {
		return "", n.Errorf("%s must be a single value, not a list or keys", n.subject())
	}
	if n.Empty() {
		return "", nil
	}
	text := strings.TrimSpace(n.node.Value)
	if !strings.HasPrefix(n.node.Tag, "!!") || n.node.Tag == "!!binary" {
		return "", n.Errorf("%s begins with !, which YAML reads as a tag; put it in quotes", n.subject())
	}
	isQuoted := n.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	if !isQuoted && strings.ContainsRune(n.node.Value, noBreakSpace) {
		return "", n.Errorf(noBreakAdvice)
	}
	for i, r := range text {
		switch {
		case r >= ' ' && r <= '~':
		case r == noBreakSpace && !n.file.escapesNoBreak:
		case i == 0 && strings.ContainsRune("“”„‘’«", r):
			return "", n.Errorf(`%s is in typographic quotes; use straight ones (")`, n.subject())
		case n.node.Style == yaml.DoubleQuotedStyle && (unicode.IsControl(r) || unicode.IsSpace(r)):
			return "", n.Errorf("%s: %s", n.subject(), backslashAdvice)
		case unicode.Is(unicode.Join_Control, r) && i > 0 && text[i-1] >= utf8.RuneSelf: // a part of an emoji or a word
		case unicode.IsControl(r), unicode.Is(unicode.Cf, r):
			return "", n.Errorf("%s holds the invisible character %U; remove it", n.subject(), r)
		}
	}
	return text, nil
}

// Value reads a scalar with parse, whose error says what the value must be.
func Value[T any](n Node, parse func(string) (T, error)) (T, error) {
	text, err := n.Text()
	if err != nil {
		return *new(T), err
	}
	v, err := parse(text)
	if err != nil {
		return v, n.Errorf("%s is %.80s; %v", n.subject(), cmp.Or(text, "empty"), err)
	}
	return v, nil
}

// Items returns the members of a list. Any other value is a list of one.
func (n Node) Items() []Node {
	if n.Empty() {
		return nil
	}
	if !n.IsList() {
		return []Node{n}
	}
	items := make([]Node, len(n.node.Content))
	for i, item := range n.node.Content {
		items[i] = n.child(n.Key, item.Line, item)
	}
	return items
}

// Entries returns the values of a mapping in order, merges (<<) included. A key
// that comes twice is an error.
func (n Node) Entries() ([]Node, error) {
	if n.Empty() {
		return nil, nil
	}
	if n.node.Kind != yaml.MappingNode {
		return nil, n.Errorf("%s must hold lines of the form `key: value`, with a space after the colon", n.subject())
	}
	entries := make([]Node, 0, len(n.node.Content)/2)
	lines := make(map[string]int)
	var merges []Node
	for pair := range slices.Chunk(n.node.Content, 2) {
		key, err := n.child("a key", pair[0].Line, pair[0]).Text()
		if err != nil {
			return nil, err
		}
		entry := n.child(key, pair[0].Line, pair[1])
		if first, ok := lines[key]; ok {
			return nil, entry.Errorf("%s is set twice, first on line %d; keep one", key, first)
		}
		if n.cutAtComma(entry) {
			return nil, entry.Errorf("between { and } a comma ends the value before %s; write numbers as 1.25 or 272000", key)
		}
		lines[key] = entry.line
		if pair[0].Tag == mergeTag {
			merges = entry.Items()
		} else {
			entries = append(entries, entry)
		}
	}
	for _, merge := range merges {
		merged, err := merge.Entries()
		if err != nil {
			return nil, err
		}
		for _, entry := range merged {
			if _, ok := lines[entry.Key]; !ok {
				lines[entry.Key] = entry.line
				entries = append(entries, entry)
			}
		}
	}
	return entries, nil
}

// EachEntry calls read for each of the Entries, until one fails.
func (n Node) EachEntry(read func(Node) error) error {
	entries, err := n.Entries()
	for _, entry := range entries {
		if err := read(entry); err != nil {
			return err
		}
	}
	return err
}

// cutAtComma reports whether entry is the "25" of {rate: 1,25}.
func (n Node) cutAtComma(entry Node) bool {
	return n.node.Style == yaml.FlowStyle && entry.Empty() && entry.Key != "" && unicode.IsDigit(rune(entry.Key[0]))
}

// Unknown returns the error for a node whose key is none of the valid ones.
func (n Node) Unknown(valid []string) error {
	return n.Errorf("unknown key %.80q; the nearest valid key is %s", n.Key, human.Nearest(n.Key, valid))
}

// MarshalYAML writes the value as it was typed. Its aliases are expanded, since their anchors may be left behind.
func (n Node) MarshalYAML() (any, error) { return expanded(n.node), nil }

func expanded(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return expanded(n.Alias)
	}
	whole := *n
	whole.Anchor = ""
	whole.Content = nil
	for _, child := range n.Content {
		whole.Content = append(whole.Content, expanded(child))
	}
	return &whole
}
