package count

import (
	"math/rand/v2"
	"testing"

	"github.com/codex-exporter/codex-exporter/usage"
)

func TestARepeatedDecisionIsTheOneThatCapsMakes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	value := func() string { return []string{"", "a", "a", "a", "b", "c"}[random.IntN(6)] }
	var caps Caps
	var last LastDecisions
	var e Entry
	repeats := 0
	for i := range 5000 {
		if i%20 == 0 {
			e.Session = &usage.Session{Project: value(), Version: value()}
		}
		e.Kind = []usage.Kind{usage.KindRequest, usage.KindTurn, usage.KindToolCall}[random.IntN(3)]
		e.Request.Model, e.Turn.Model, e.ToolCall.Server = value(), value(), value()
		repeated := e
		known := last.Repeat(&repeated)
		caps.Decide(&e, 2)
		switch {
		case !known:
			last.Note(&e)
		case repeated.Capped != e.Capped:
			t.Fatalf("entry %d is capped as %b, and repeated as %b", i, e.Capped, repeated.Capped)
		case e.Capped != 0:
			repeats++
		}
	}
	if repeats < 100 {
		t.Errorf("only %d refusals were repeated", repeats)
	}
}
