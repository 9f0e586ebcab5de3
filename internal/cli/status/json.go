package status

import (
	"encoding/json"
	"io"
	"math"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/query"
)

type statusJSON struct {
	Time time.Time `json:"time"`
	spendJSON
	Homes []homeJSON `json:"homes"`
	// Reached names the settings whose limits are reached.
	Reached []string `json:"limits_reached"`
	// Session is absent unless an agent runs the command.
	Session *sessionJSON `json:"session,omitzero"`
}

type sessionJSON struct {
	Agent string `json:"agent"`
	ID    string `json:"id"`
	periodJSON
}

type spendJSON struct {
	Today periodJSON `json:"today"`
	Week  periodJSON `json:"this_week"`
	Month periodJSON `json:"this_month"`
}

type periodJSON struct {
	// Cost is null if there is usage, and none of it has a price.
	Cost           *float64 `json:"cost_usd"`
	Requests       int64    `json:"requests"`
	Tokens         int64    `json:"total_tokens"`
	UnpricedTokens int64    `json:"unpriced_tokens"`
	Unfinished     int64    `json:"unfinished_requests,omitzero"`
	Estimated      int64    `json:"estimated_tokens,omitzero"`
	Budget         float64  `json:"budget_usd,omitzero"`
	BudgetSpent    bool     `json:"budget_spent,omitzero"`
}

type homeJSON struct {
	Agent     string      `json:"agent"`
	Home      string      `json:"home"`
	Plan      string      `json:"plan,omitzero"`
	Credits   *float64    `json:"credits,omitzero"`
	Unlimited bool        `json:"credits_unlimited,omitzero"`
	Limits    []limitJSON `json:"rate_limits"`
	spendJSON
}

type limitJSON struct {
	Limit      string    `json:"limit"`
	Name       string    `json:"limit_name,omitzero"`
	Window     string    `json:"window"`
	Used       float64   `json:"used_ratio"`
	Left       float64   `json:"left_ratio"`
	ResetsAt   time.Time `json:"resets_at,omitzero"`
	ObservedAt time.Time `json:"observed_at"`
	// The sums are those of the window, and are absent unless it is running.
	*periodJSON
	// RunsOutAt is an estimate, and null if there is none.
	RunsOutAt *time.Time `json:"runs_out_at"`
}

func printJSON(w io.Writer, s *query.Summary) error {
	out := statusJSON{Time: s.Now.UTC().Truncate(time.Second), spendJSON: newSpend(s.Spend), Homes: []homeJSON{}}
	for _, home := range s.Homes {
		h := homeJSON{Agent: home.Agent, Home: home.Name, Plan: home.Plan, Unlimited: home.UnlimitedCredits, Limits: []limitJSON{}, spendJSON: newSpend(home.Spend)}
		if home.CreditsRead {
			h.Credits = &home.Credits
		}
		for _, q := range home.Quotas {
			h.Limits = append(h.Limits, newLimit(q))
		}
		out.Homes = append(out.Homes, h)
	}
	if l := s.Session; l != nil {
		out.Session = &sessionJSON{l.Session.Agent, l.Session.ID, newPeriod(query.Period{Sum: l.Usage, Budget: l.Budget})}
	}
	out.Reached = spentSettings(s)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(out)
}

func newLimit(q query.Quota) limitJSON {
	out := limitJSON{
		Limit: q.Limit, Name: q.Name, Window: q.Window, Used: q.Used, Left: math.Round(q.Left()*1e6) / 1e6,
		ResetsAt: q.ResetsAt.UTC(), ObservedAt: q.ObservedAt.UTC(),
	}
	if q.Spent != nil {
		out.periodJSON = new(newPeriod(query.Period{Sum: *q.Spent}))
	}
	if !q.RunsOutAt.IsZero() {
		out.RunsOutAt = new(q.RunsOutAt.UTC())
	}
	return out
}

func newSpend(s query.Spend) spendJSON {
	return spendJSON{newPeriod(s.Today), newPeriod(s.Week), newPeriod(s.Month)}
}

func newPeriod(p query.Period) periodJSON {
	out := periodJSON{Requests: p.Requests, Tokens: p.Tokens.Total(), UnpricedTokens: p.Unpriced, Unfinished: p.Unfinished, Estimated: p.Estimated, Budget: p.Budget, BudgetSpent: p.Spent()}
	if p.Priced() {
		out.Cost = new(p.Cost.USD())
	}
	return out
}
