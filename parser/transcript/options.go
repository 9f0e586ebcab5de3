package transcript

import (
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/usage"
)

// Options say what a parser may tell of a context.
type Options struct {
	// Programs are named, beside the well-known ones.
	Programs []string
	// Itemize gives each prompt and result a name of its own, which holds the start of its command or its
	// file's name. That is content: such events are for showing, and must never be stored.
	Itemize bool
}

// Digest changes with the Programs, so that logs can be read again for another list. It is 0 for none.
func (o *Options) Digest() (digest uint64) {
	for _, name := range o.Programs {
		digest += usage.NewKey("program", name)
	}
	return digest
}

// labelMark begins the name of a single item. No other name has a control character.
const labelMark = "\x00"

// longestLabel is in bytes.
const longestLabel = 200

func isLabelled(name string) bool { return name != "" && name[0] == labelMark[0] }

// Label gives an item a name of its own, if the options ask for that. id tells it from the session's other items.
func (o *Options) Label(origin usage.Origin, id, text []byte) usage.Origin {
	if !o.Itemize {
		return origin
	}
	start := strings.ToValidUTF8(string(text[:min(len(text), longestLabel)]), "")
	start = strings.Join(strings.Fields(start), " ")
	origin.Name = strings.Join([]string{"", strconv.FormatUint(usage.NewKey("item", id), 36), origin.Name, start}, labelMark)
	return origin
}

// Unlabel takes apart a name that Label gave. Any other name has no text.
func Unlabel(labelled string) (name, text string, isItem bool) {
	parts := strings.SplitN(labelled, labelMark, 4)
	if len(parts) < 4 {
		return labelled, "", false
	}
	return parts[2], parts[3], true
}

// Unescape appends the text of a JSON or JavaScript string, up to its closing quote or the end of the data.
// It is for the start of a command, which may be cut off, so it leaves the rarer escapes as they are.
func Unescape(to, escaped []byte, quote byte) []byte {
	start := len(to)
	to = append(to, escaped...)
	text, n := to[start:], 0
	for i := 0; i < len(text) && text[i] != quote; i++ {
		c := text[i]
		if c == '\\' && i+1 < len(text) {
			i++
			switch c = text[i]; c {
			case 'n', 'r':
				c = '\n'
			case 't':
				c = ' '
			case 'u':
				text[n] = '\\'
				n++
			}
		}
		text[n] = c
		n++
	}
	return to[:start+n]
}
