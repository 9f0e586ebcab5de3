package wildcard

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPatternsAgreeWithRegularExpressions(t *testing.T) {
	toRegexp := strings.NewReplacer("*", ".*", "?", ".", "[", `\[`)
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[aÉ/\[*?]{0,4}`).Draw(t, "pattern")
		name := rapid.StringMatching(`[aAé/\[]{0,4}`).Draw(t, "name")
		expression := "^" + toRegexp.Replace(pattern) + "$"
		if want := regexp.MustCompile(expression).MatchString(name); Match(pattern, name) != want {
			t.Fatalf("Match: want %v", want)
		}
		if want := regexp.MustCompile("(?i)" + expression).MatchString(name); MatchFold(pattern, name) != want {
			t.Fatalf("MatchFold: want %v", want)
		}
	})
}

func TestAQuotedNameFitsOnlyItself(t *testing.T) {
	names := rapid.StringMatching(`[a *?\\]{0,3}`)
	rapid.Check(t, func(t *rapid.T) {
		name, other := names.Draw(t, "name"), names.Draw(t, "other")
		pattern := strings.TrimSpace(Quote(name))
		if !Match(pattern, name) || Match(pattern, other) != (other == name) {
			t.Fatalf("the pattern is %q", pattern)
		}
	})
}
