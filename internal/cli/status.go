package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/cli/status"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

func statusCommand(a *app) *cobra.Command {
	var format string
	var check bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Show each home's quota and spend",
		Long: `Show each home's quota left, when it resets, what its window has cost and when it runs out
at the recent pace, and the spend of today, this week and this month.

Cost is the API list price of the usage, or that of your price file, and not an invoice.
A + marks a cost that leaves out unpriced usage or output that a log lacks, and a ~ one with estimated rates.

The format line fits a shell prompt or tmux.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runStatus(command.Context(), a, format, check) },
	}
	flags := command.Flags()
	addFormatFlag(command, &format, "text", "line", "json")
	flags.BoolVar(&check, "check", false, "exit with status 3 if a day's, week's or month's budget is spent, or the quota reserve is reached")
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
	var spending *query.Spending
	err = a.ask(ctx, settings, func(l *ledger.Ledger) error {
		spending = query.NewSpending(c, a.now)
		for _, home := range l.Homes.InView() {
			if home.Path != "" { // The spool is shown only if it has usage.
				spending.Include(query.Origin{Agent: home.Agent, Home: home.Label})
			}
		}
		return spending.ReadPresent(l)
	})
	if err != nil {
		return err
	}
	summary := spending.Summary()
	summary.Unread = a.unreadAgents(c)
	if err := status.Print(a.stdout, summary, format); err != nil || !check {
		return err
	}
	return checkLimits(a, summary)
}

// checkLimits also names unpriced usage, so that a check that passes does not say it was free.
func checkLimits(a *app, s *query.Summary) error {
	if len(s.Spent()) > 0 {
		return exitStatus(exitLimitReached)
	}
	for _, limit := range s.Spend.Limits() {
		if limit.Usage.Unpriced > 0 {
			a.logger.Warn("Usage with no price does not count against a budget. "+limit.Usage.PriceAdvice(), "budget", limit.Setting, "tokens", limit.Usage.Unpriced)
		}
	}
	return nil
}
