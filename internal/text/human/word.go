package human

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Bool reads true or false, yes or no, on or off, 1 or 0, in any case.
func Bool(s string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("it must be true or false")
}

// Nearest returns the choice that word most likely stands for. One that begins
// or ends with the word comes before one that is merely few edits away.
func Nearest(word string, choices []string) string {
	const longest = 128
	word = strings.ToLower(word[:min(len(word), longest)])
	best, least := "", 0
	for _, c := range choices {
		d := levenshtein.ComputeDistance(word, c)
		if len(word) > 2 && (strings.HasPrefix(c, word) || strings.HasSuffix(c, word)) {
			d = min(d, 2)
		}
		if best == "" || d < least {
			best, least = c, d
		}
	}
	return best
}

// Printable returns s without the characters that could move a terminal's
// cursor, change its state or reorder its text.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if isUnsafe(r) {
			return -1
		}
		return r
	}, s)
}

// Some lists the first n names, and counts the rest.
func Some(names []string, n int) string {
	if len(names) <= n {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:n], ", "), len(names)-n)
}

// Thousands writes a number with commas between its thousands.
func Thousands(n int64) string { return humanize.Comma(n) }

// Plural writes a count and its noun: "1 log", "1,200 logs".
func Plural[N int | int64](n N, noun string) string {
	// An int may be too small for n, and the noun is the same from 2 on.
	return Thousands(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}
