package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/cli/status"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

func statusCommand(a *app) *cobra.Command {
	var format string
	var check, watch bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Show each home's quota and spend",
		Long: `Show each home's quota left, when it resets, what its window has cost and when it runs out
at the recent pace, and the spend of today, this week and this month.

Cost is the API list price of the usage, or that of your price file, and not an invoice.
A + marks a cost that leaves out unpriced usage or output that a log lacks, and a ~ one with estimated rates.

When Codex or Claude Code runs it, it also shows what that session has cost.

The format line fits a shell prompt or tmux, in 80 columns. --watch is a live pane, in which each bar
is the quota left, and its | is where an even pace would have it.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !watch {
				return runStatus(command.Context(), a, format, check)
			}
			if check || format != "text" {
				return usageErrorf("--watch takes no --check or --format")
			}
			settings, err := a.load()
			if err != nil {
				return err
			}
			return watchStatus(command.Context(), a, settings)
		},
	}
	flags := command.Flags()
	addFormatFlag(command, &format, "text", "line", "json")
	flags.BoolVar(&check, "check", false, "exit with status 3 if a day's, week's or month's budget is spent, or the quota reserve is reached")
	flags.BoolVar(&watch, "watch", false, "keep a live pane of the quota, today's spend and the active sessions, until Ctrl-C")
	a.bindTimezoneFlag(flags)
	return command
}

func runStatus(ctx context.Context, a *app, format string, check bool) error {
	settings, err := a.load()
	if err != nil {
		return err
	}
	c := settings.Config
	// A warning would be printed before every prompt.
	if format == "line" && c.Origin("log.level").Source != config.FromFlag {
		a.logger = config.Log{Level: "error", Format: c.Log.Format}.Logger(a.stderr)
	}
	a.noteAgentsOff(c)
	var summary *query.Summary
	err = a.ask(ctx, settings, func(l *ledger.Ledger) error {
		spending, err := query.ReadPresent(l, c, a.now)
		if err != nil {
			return err
		}
		summary = spending.Summary()
		summary.Session, err = askingSession(a, c, l)
		return err
	})
	if err != nil {
		return err
	}
	summary.Unread = a.unreadAgents(c)
	if err := status.Print(a.stdout, summary, format); err != nil || !check {
		return err
	}
	return checkLimits(a, summary)
}

// askingSession returns the session whose agent runs this command, or nil.
// If one agent has started the other, both are named, and the one that was active last is asking.
func askingSession(a *app, c *config.Config, l *ledger.Ledger) (asking *query.Limit, err error) {
	for _, from := range []struct{ agent, variable string }{{"codex", "CODEX_THREAD_ID"}, {"claude", "CLAUDE_CODE_SESSION_ID"}} {
		if a.env.Getenv == nil || a.env.Getenv(from.variable) == "" {
			continue
		}
		limit, err := query.ReadSessionBudget(l, c.Budgets, count.SessionID{Agent: from.agent, ID: a.env.Getenv(from.variable)})
		if err != nil {
			return nil, err
		}
		if limit.Usage.Last != 0 && (asking == nil || limit.Usage.Last > asking.Usage.Last) {
			asking = &limit
		}
	}
	return asking, nil
}

// checkLimits also names unpriced usage, so that a check that passes does not say it was free.
func checkLimits(a *app, s *query.Summary) error {
	if len(s.Spent()) > 0 {
		return exitStatus(exitLimitReached)
	}
	for _, limit := range s.Spend.Limits() {
		if limit.Usage.Unpriced > 0 {
			a.logger.Warn("Some usage has no price, so the budget is checked "+limit.Usage.BudgetNote()+". "+limit.Usage.PriceAdvice(), "budget", limit.Setting)
		}
	}
	return nil
}
