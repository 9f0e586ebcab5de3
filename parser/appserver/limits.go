package appserver

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

type limitsParams struct {
	RateLimits struct {
		LimitID, LimitName, PlanType decode.Label
		Primary, Secondary           window
		Credits                      struct {
			Balance   json.RawMessage
			Unlimited bool
		}
		IndividualLimit      json.RawMessage
		RateLimitReachedType decode.Label
		SpendControlReached  bool
	}
}

type window struct {
	UsedPercent                  *float64
	WindowDurationMins, ResetsAt float64
}

func (w *window) reading() usage.Window {
	length := decode.Duration(w.WindowDurationMins, time.Minute)
	if w.UsedPercent == nil || *w.UsedPercent < 0 || length == 0 {
		return usage.Window{}
	}
	return usage.Window{Length: length, UsedPercent: *w.UsedPercent, ResetsAt: decode.UnixMilli(w.ResetsAt * 1000)}
}

// limitsUpdated gives a reading to the thread that was last heard of, since it
// names none. If that has a rollout, its unrounded figures count instead.
func (p *Parser) limitsUpdated(params *limitsParams) error {
	given := &params.RateLimits
	limit := usage.RateLimit{Plan: string(given.PlanType), Windows: [2]usage.Window{given.Primary.reading(), given.Secondary.reading()}}
	limit.Unlimited = given.Credits.Unlimited
	if !limit.Unlimited {
		limit.Credits, limit.HasCredits = decode.Amount(given.Credits.Balance)
	}
	limit.Reached = label.Refusal([]byte(given.RateLimitReachedType))
	if given.SpendControlReached {
		limit.Reached = "spend_control_reached"
	}
	if limit != (usage.RateLimit{}) {
		limit.Limit = cmp.Or(string(given.LimitID), "codex")
		limit.Name = string(given.LimitName)
		p.sendLimit(limit)
	}
	if w := decode.MemberWindow(given.IndividualLimit, "remainingPercent", "resetsAt"); w.Length > 0 {
		p.sendLimit(decode.MemberLimit(w))
	}
	return nil
}

func (p *Parser) sendLimit(limit usage.RateLimit) {
	t := p.newThread("")
	if n := len(p.Saved.Threads); n > 0 {
		t = p.Saved.Threads[n-1]
	}
	p.send(t, usage.Event{Kind: usage.KindRateLimit, RateLimit: limit})
}
