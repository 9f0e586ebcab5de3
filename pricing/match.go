package pricing

import "bytes"

// maxName is the longest name that is matched other than exactly.
const maxName = 256

// marks is what the dropped parts of a name say about its price.
type marks struct {
	tier string
	// regional is set for a Bedrock id that is not global.
	regional bool
}

// suffix is an ending that hosts add to a model's name.
type suffix struct {
	// In shape, # stands for a digit.
	shape string
	// family, if set, is how the name must begin: grok-4-fast and deepseek-v3 are models of their own.
	family string
	tier   string
}

// suffixesEndingIn spares most names the comparison with every suffix.
func suffixesEndingIn(last byte) []suffix {
	switch {
	case '0' <= last && last <= '9':
		return numberSuffixes
	case last == 't':
		return wordSuffixes
	case last == ']', last == 'k', last == 'm':
		return contextSuffixes
	case last == 's':
		return toolSuffixes
	}
	return nil
}

var (
	numberSuffixes = []suffix{
		{shape: "-20##-##-##"}, {shape: "-20######"}, {shape: "@20######"},
		{shape: "-v#:#"}, {shape: "-v#", family: "claude-"},
	}
	wordSuffixes = []suffix{
		{shape: "@default"}, {shape: "@latest"}, {shape: "-latest", family: "claude-"},
		{shape: "-fast", family: "claude-", tier: "priority"},
		{shape: "-fast", family: "gpt-", tier: "priority"},
		{shape: "-ultrafast", family: "gpt-", tier: "ultrafast"},
	}
	contextSuffixes = []suffix{{shape: "[#m]"}, {shape: "[###k]"}, {shape: "-#m", family: "claude-"}, {shape: ":###k", family: "claude-"}}
	toolSuffixes    = []suffix{{shape: "-customtools", family: "gemini-"}}
)

// find matches a name exactly, and then without its case and without what a
// host has put around it, dropping as little as it can. Nothing is remembered,
// so unknown names take no memory.
func (t *Table) find(name string) (*Model, marks) {
	if m, ok := t.exact[name]; ok {
		return m(), marks{}
	}
	if len(name) > maxName {
		return nil, marks{}
	}
	var room [maxName]byte
	rest := withoutEffort(appendLowerCase(room[:0], name))
	if !t.hasSlashes {
		rest = rest[bytes.LastIndexByte(rest, '/')+1:]
	}
	for {
		slash := bytes.IndexByte(rest, '/')
		m, tier := t.findWithoutSuffixes(rest)
		switch {
		case m != nil:
			return m, marks{tier: tier}
		case slash < 0:
			return t.findBedrockID(rest)
		}
		rest = rest[slash+1:]
	}
}

// withoutEffort drops an effort or a thinking budget in brackets, as in gpt-5.5(xhigh). A proxy strips it before the call.
func withoutEffort(name []byte) []byte {
	model, inBrackets, found := bytes.Cut(name, []byte("("))
	effort, closed := bytes.CutSuffix(inBrackets, []byte(")"))
	if !found || !closed {
		return name
	}
	isBudget := len(bytes.Trim(effort, "-0123456789")) == 0
	switch string(effort) {
	case "none", "auto", "minimal", "low", "medium", "high", "xhigh", "max", "ultra":
	default:
		if !isBudget {
			return name
		}
	}
	return bytes.TrimRight(model, " ")
}

// findBedrockID matches [region.]vendor.model.
func (t *Table) findBedrockID(id []byte) (*Model, marks) {
	first, rest, dotted := bytes.Cut(id, []byte("."))
	if !dotted {
		return nil, marks{}
	}
	regional := string(first) != "global"
	switch string(first) {
	case "global", "us", "us-gov", "eu", "apac", "jp", "au", "ca", "in":
		first, rest, _ = bytes.Cut(rest, []byte("."))
	}
	if string(first) != "anthropic" && string(first) != "openai" {
		return nil, marks{}
	}
	m, tier := t.findWithoutSuffixes(rest)
	return m, marks{tier: tier, regional: regional}
}

// findWithoutSuffixes drops one suffix after another, and returns the tier that one of them names.
func (t *Table) findWithoutSuffixes(name []byte) (m *Model, tier string) {
	for {
		if m := t.findVersion(name); m != nil {
			return m, tier
		}
		s := suffixOf(name)
		if s == nil {
			return nil, ""
		}
		if s.tier != "" {
			tier = s.tier
		}
		name = name[:len(name)-len(s.shape)]
	}
}

// findVersion also finds claude-opus-4-6 under claude-opus-4.6.
func (t *Table) findVersion(name []byte) *Model {
	if m, ok := t.byLowerCase[string(name)]; ok {
		return m()
	}
	if !bytes.HasPrefix(name, []byte("claude-")) {
		return nil
	}
	dot := bytes.LastIndexByte(name, '.')
	if dot < 0 || !hasShape(name[dot-1:], "#.#") {
		return nil
	}
	name[dot] = '-'
	m, ok := t.byLowerCase[string(name)]
	name[dot] = '.'
	if !ok {
		return nil
	}
	return m()
}

func suffixOf(name []byte) *suffix {
	if len(name) == 0 {
		return nil
	}
	suffixes := suffixesEndingIn(name[len(name)-1])
	for i := range suffixes {
		s := &suffixes[i]
		cut := len(name) - len(s.shape)
		if cut > 0 && name[cut] == s.shape[0] && hasShape(name[cut:], s.shape) && hasShape(name, s.family) {
			return s
		}
	}
	return nil
}

// hasShape reports whether b begins with a shape, in which # stands for a digit.
func hasShape(b []byte, shape string) bool {
	if len(b) < len(shape) {
		return false
	}
	for i, c := range b[:len(shape)] {
		digit := '0' <= c && c <= '9'
		if shape[i] == '#' && !digit || shape[i] != '#' && shape[i] != c {
			return false
		}
	}
	return true
}

func lowerCase(name string) string { return string(appendLowerCase(nil, name)) }

func appendLowerCase(b []byte, name string) []byte {
	start := len(b)
	b = append(b, name...)
	for i := start; i < len(b); i++ {
		b[i] = toLower(b[i])
	}
	return b
}

func toLower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
