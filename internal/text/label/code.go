package label

import (
	"bytes"
	"regexp"
)

// longestCode is no part of the pattern, where it would slow the start of every command.
const longestCode = 48

var word = regexp.MustCompile(`^\w+$`)

// Code returns an error's code, or "other" for anything but one short word: that could be its message.
func Code(text []byte) string {
	if len(text) > longestCode || !word.Match(text) {
		return "other"
	}
	return string(text)
}

// Refusal returns a vendor's code for why it refuses requests. Those are in snake case, and any other text could be a message.
func Refusal(text []byte) string {
	if len(text) > longestCode || len(bytes.Trim(text, "abcdefghijklmnopqrstuvwxyz_")) > 0 {
		return "other_limit_reached"
	}
	return string(text)
}
