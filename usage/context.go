package usage

import (
	"encoding/base64"
	"encoding/binary"
)

// Source is what a part of a model's context came from.
type Source uint8

// The sources. Their numbers are stored in ledgers.
const (
	SourceUnknown Source = iota
	SourceInstructions
	SourcePrompt
	SourceReply
	SourceReasoning
	SourceSummary
	SourceCommand
	SourceMCP
	SourceFileRead
	SourceFileChange
	SourceWebSearch
	SourceSubagent
	SourceOther
	// Sources is the number of sources.
	Sources
)

var sourceNames = [Sources]string{
	"unknown", "instructions", "prompt", "reply", "reasoning", "summary", "command", "mcp",
	"file_read", "file_change", "web_search", "subagent", "other",
}

func (s Source) String() string {
	if s >= Sources {
		return sourceNames[SourceOther]
	}
	return sourceNames[s]
}

// The names that a parser gives, beside those of programs and servers.
const (
	// NameBase is the system prompt and the tool definitions.
	NameBase   = "base"
	NameSkills = "skills"
	// NameOther is a program that is on no list, or instructions such as reminders.
	NameOther = "other"
)

// Origin is a source and a name within it. Only instructions, commands and MCP results have names.
type Origin struct {
	Source Source
	Name   string
}

// Stage says how a Part belongs to its request.
type Stage uint8

// The stages. Their numbers are stored in ledgers.
const (
	// Carried input was in an earlier request too.
	Carried Stage = iota
	// Added input is read for the first time.
	Added
	// Produced is no input. Its Amount estimates the thousandths of the output that are reasoning, where the log does not say.
	Produced
)

// Part is an amount of one origin.
type Part struct {
	Origin
	Stage  Stage
	Amount int64
}

// Context is a list of Parts, packed so that it can be compared and kept. This is a stored format.
// A request's Context has its input in tokens, the oldest first.
type Context string

// A packed part is a byte with these fields, the name if there is one, and the amount.
const (
	sourceMask = 0x1f
	stageShift = 5
	stageMask  = 3
	hasName    = 0x80
)

// AppendPart packs one more part of a Context.
func AppendPart(packed []byte, p Part) []byte {
	head := byte(p.Source)&sourceMask | byte(p.Stage)&stageMask<<stageShift
	if p.Name == "" {
		packed = append(packed, head)
	} else {
		packed = append(packed, head|hasName)
		packed = binary.AppendUvarint(packed, uint64(len(p.Name)))
		packed = append(packed, p.Name...)
	}
	return binary.AppendUvarint(packed, uint64(max(p.Amount, 0)))
}

// NewContext packs some parts.
func NewContext(parts ...Part) Context {
	var packed []byte
	for _, p := range parts {
		packed = AppendPart(packed, p)
	}
	return Context(packed)
}

// All ranges over the parts.
func (c Context) All(yield func(Part) bool) {
	for c != "" {
		var p Part
		p, c = c.Cut()
		if !yield(p) {
			return
		}
	}
}

// Cut returns the first part, and the others. A part that is cut off has no amount.
func (c Context) Cut() (p Part, rest Context) {
	if c == "" {
		return p, ""
	}
	head := c[0]
	rest = c[1:]
	p.Source = min(Source(head&sourceMask), SourceOther)
	p.Stage = Stage(head >> stageShift & stageMask)
	if head&hasName != 0 {
		var length int64
		length, rest = rest.CutNumber()
		length = min(length, int64(len(rest)))
		p.Name, rest = string(rest[:length]), rest[length:]
	}
	p.Amount, rest = rest.CutNumber()
	return p, rest
}

// CutNumber reads what binary.AppendUvarint wrote. The number is never negative.
func (c Context) CutNumber() (n int64, rest Context) {
	const mostBytes = 9
	for i := range min(len(c), mostBytes) {
		n |= int64(c[i]&0x7f) << (7 * i)
		if c[i] < 0x80 {
			return n, c[i+1:]
		}
	}
	return 0, ""
}

// MarshalText lets a parser's state hold a Context, which is no valid UTF-8.
func (c Context) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(c)), nil
}

// UnmarshalText is the reverse of MarshalText.
func (c *Context) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	*c = Context(packed)
	return err
}
