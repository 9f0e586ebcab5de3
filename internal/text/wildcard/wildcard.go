// Package wildcard matches names, such as those of models and branches, against patterns.
//
// In a pattern, * stands for any text and ? for one character. A backslash takes the next
// character literally, and stands for nothing at the end. Unlike in the patterns of files,
// slashes and brackets are ordinary characters, since models' names have both.
package wildcard

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Match reports whether a whole name fits a pattern.
func Match(pattern, name string) bool { return match(pattern, name, false) }

// MatchFold is Match that ignores case.
func MatchFold(pattern, name string) bool { return match(pattern, name, true) }

func match(pattern, name string, fold bool) bool {
	// After a mismatch, the latest star takes one more character of starName.
	var afterStar, starName string
	for pattern != "" && pattern != `\` || name != "" {
		if pattern == "*" {
			return true
		}
		if rest, isStar := strings.CutPrefix(pattern, "*"); isStar {
			pattern, afterStar, starName = rest, rest, name
			continue
		}
		literal, escaped := strings.CutPrefix(pattern, `\`)
		want, patternRest := next(literal)
		got, nameRest := next(name)
		fits := want == got || want == '?' && !escaped || fold && unicode.ToLower(want) == unicode.ToLower(got)
		switch {
		case fits && literal != "" && name != "":
			pattern, name = patternRest, nameRest
		case starName != "":
			_, starName = next(starName)
			pattern, name = afterStar, starName
		default:
			return false
		}
	}
	return true
}

func next(text string) (first rune, rest string) {
	first, size := utf8.DecodeRuneInString(text)
	return first, text[size:]
}

// Quote returns the pattern that fits only the name. It neither begins nor ends with a space.
func Quote(name string) string {
	pattern := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`).Replace(name)
	if strings.TrimLeftFunc(name, unicode.IsSpace) != name {
		pattern = `\` + pattern
	}
	if strings.TrimRightFunc(name, unicode.IsSpace) != name {
		pattern += `\`
	}
	return pattern
}
