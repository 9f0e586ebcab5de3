package web

import (
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// warnOfLimits names each quota reserve that is reached and each session budget that is spent, in the words of status.
// The budgets of the periods have their bars on the overview.
func (v *visit) warnOfLimits() error {
	var limits []query.Limit
	if reserve := v.Config.Budgets.QuotaReserve; reserve > 0 {
		c := *v.Config
		c.Budgets = config.Budgets{QuotaReserve: reserve}
		var err error
		if limits, err = query.ReadLimits(v.ledger, &c, v.Now); err != nil {
			return err
		}
	}
	sessions, err := v.sessionBudgets()
	for _, l := range slices.Concat(limits, sessions) {
		if l.Spent() && (l.Quota == nil || v.shows(l.Home.Agent, l.Home.Home)) {
			// Unpriced usage has a warning of its own, whose command has this exporter's flags.
			text := strings.TrimSuffix(l.Describe(v.Now), " "+human.Printable(l.Usage.PriceAdvice()))
			v.warn(warning{Title: "Limit reached (" + l.Setting + ")", Text: text, Level: grave})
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
