package web

import (
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

// warnOfLimits names each budget that is spent and each reserve that is reached, in the words of status.
func (v *visit) warnOfLimits() error {
	var limits []query.Limit
	if b := v.Config.Budgets; b.Day > 0 || b.Week > 0 || b.Month > 0 || b.QuotaReserve > 0 {
		var err error
		if limits, err = query.ReadLimits(v.ledger, v.Config, v.Now); err != nil {
			return err
		}
	}
	sessions, err := v.sessionBudgets()
	for _, l := range slices.Concat(limits, sessions) {
		if l.Spent() && (l.Quota == nil || v.shows(l.Home.Agent, l.Home.Home)) {
			v.warn(warning{Title: "Limit reached (" + l.Setting + ")", Text: l.Describe(v.Now), Level: grave})
		}
	}
	return err
}

// sessionBudgets has the budget of the page's session. On other pages, it has those of the active sessions.
func (v *visit) sessionBudgets() (limits []query.Limit, err error) {
	if v.Config.Budgets.Session == 0 {
		return nil, nil
	}
	sessions, err := v.sessionsInQuestion()
	if err != nil {
		return nil, err
	}
	for _, id := range sessions {
		limit, err := query.ReadSessionBudget(v.ledger, v.Config.Budgets, id)
		if err != nil {
			return nil, err
		}
		limits = append(limits, limit)
	}
	return limits, nil
}

func (v *visit) sessionsInQuestion() (ids []count.SessionID, err error) {
	if text := v.request.PathValue("id"); text != "" {
		// An unknown id is for the session's page to explain.
		if id, err := v.ledger.Sessions.Find(text); err == nil {
			ids = append(ids, id)
		}
		return ids, nil
	}
	active, err := query.ReadActiveSessions(v.ledger, v.Now)
	for _, s := range active {
		ids = append(ids, s.SessionID)
	}
	return ids, err
}

// reserveOf is a quota as a limit, which is spent when the quota is down to the reserve.
func (v *visit) reserveOf(home query.Home, q query.Quota) query.Limit {
	summary := query.Summary{Now: v.Now, Budgets: v.Config.Budgets}
	return summary.Window(home, q)
}
