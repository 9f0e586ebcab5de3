package claude

import "testing"

func FuzzStatusLine(f *testing.F) {
	f.Add([]byte(`{"session_id":"s","rate_limits":{"five_hour":{"used_percentage":104,"resets_at":1798786200},"seven_day":{"used_percentage":-1}}}`))
	f.Fuzz(func(t *testing.T, input []byte) {
		line, _ := ParseStatusLine(input)
		if e := line.Reading(); e != nil {
			for _, w := range e.RateLimit.Windows {
				if w.UsedPercent < 0 || w.UsedPercent > 100 || w.Length > 0 && w.ResetsAt.IsZero() {
					t.Errorf("got %+v", w)
				}
			}
		}
	})
}
