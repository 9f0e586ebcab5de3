package audit

import (
	"testing"

	"github.com/codex-exporter/codex-exporter/usage"
)

func TestAnImplausibleRequestIsNotExpectedInTheCount(t *testing.T) {
	for _, statesSize := range []bool{true, false} {
		var c chain
		var total usage.Tokens
		var sum int64
		for _, output := range []int64{5, 4294967295, 30} {
			total.Output += output
			var size *usage.Tokens
			if statesSize {
				size = &usage.Tokens{Output: output}
			}
			s := c.next(total, size)
			sum += s.own + s.gap
		}
		if sum != 35 {
			t.Errorf("the total advances by %d, want 35", sum)
		}
	}
}
