package count

import (
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

func TestRequestsThatShareAKeyAreToldFromCopies(t *testing.T) {
	fact := func(session string, second, input, output int64, unfinished bool) *usage.Event {
		return &usage.Event{
			Key: 7, Time: time.Unix(second, 0), Session: &usage.Session{ID: session},
			Request: usage.Request{Tokens: usage.Tokens{Input: input, Output: output}, Unfinished: unfinished},
		}
	}
	for name, test := range map[string]struct {
		second *usage.Event
		apart  bool
	}{
		"a copy in another session":          {fact("b", 1, 100, 9, false), false},
		"a later copy of the opening counts": {fact("b", 2, 100, 1, true), false},
		"a line that corrects the input":     {fact("a", 1, 120, 9, false), false},
		"a line with no input yet":           {fact("b", 2, 0, 1, true), false},
		"another input in another session":   {fact("b", 1, 120, 9, true), true},
		"a twin with another answer":         {fact("b", 2, 100, 12, false), true},
		"the id again later in the session":  {fact("a", 9, 120, 9, false), true},
	} {
		var p requestIndex
		first, second := p.keyOf(fact("a", 1, 100, 9, false)), p.keyOf(test.second)
		if first != 7 || (second != 7) != test.apart || p.keyOf(test.second) != second {
			t.Errorf("%s: keys %d and %d", name, first, second)
		}
	}
}
