package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/cli/report"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

type explainOptions struct {
	query.Query
	format string
}

func explainCommand(a *app) *cobra.Command {
	var options explainOptions
	command := &cobra.Command{
		Use:   "explain [SESSION]",
		Short: "Say what a session, or the last 7 days, spent its money on",
		Long: `Say what a session, or a span of time, spent its money on: cache misses, waiting,
surcharges, subagents, and the dearest turns.

SESSION is any unique start or end of an id. Without it, the span is the last 7 days.`,
		Example: `  codex-exporter explain
  codex-exporter explain --since 5h
  codex-exporter explain 5fe743a6 --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 && strings.TrimSpace(args[0]) == "" {
				return usageErrorf("SESSION is empty; leave it out to explain a span of time")
			}
			return runExplain(command.Context(), a, append(args, "")[0], options)
		},
	}
	a.addSelectionFlags(command.Flags(), &options.Query)
	addFormatFlag(command, &options.format, "text", "markdown", "json")
	return command
}

func runExplain(ctx context.Context, a *app, session string, options explainOptions) error {
	settings, err := a.load()
	if err != nil {
		return err
	}
	a.noteAgentsOff(settings.Config)
	calendar := query.NewCalendar(settings.Config)
	answer := report.Explanation{Style: a.style(options.format), Now: a.now().In(calendar.Zone), Where: options.Where}
	q := query.ExplainQuery{Session: session, Prices: settings.Prices}
	if q.Span, err = calendar.Between(options.Since, options.Until, answer.Now); err != nil {
		return usageErrorf("%w", err)
	}
	if q.Filter, err = query.ParseFilter(options.Where); err != nil {
		return usageErrorf("%w", err)
	}
	if session == "" && options.Since == "" {
		const week = 7 * 24 * time.Hour
		q.Span.Start = cmp.Or(q.Span.End, answer.Now).Add(-week)
	}
	err = a.ask(ctx, settings, func(l *ledger.Ledger) (err error) {
		answer.Titles = query.ReadTitles(settings.Config, l)
		answer.Explanation, err = q.Read(l)
		return err
	})
	if err != nil {
		return err
	}
	if options.format == "json" {
		return answer.WriteJSON(a.stdout)
	}
	return answer.WriteText(a.stdout)
}
