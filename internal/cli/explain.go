package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/query/report"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

type explainOptions struct {
	query.Query
	format  string
	content bool
}

func explainCommand(a *app) *cobra.Command {
	var options explainOptions
	command := &cobra.Command{
		Use:   "explain [SESSION]",
		Short: "Say what a session, or the last 7 days, spent its money on",
		Long: `Say what a session, or a span of time, spent its money on: what filled the context,
cache misses, waiting, surcharges, subagents, and the dearest turns.

SESSION is any unique start or end of an id. Without it, the span is the last 7 days.`,
		Example: `  codex-exporter explain
  codex-exporter explain --since 5h
  codex-exporter explain 5fe743a6 --content
  codex-exporter explain 5fe743a6 --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 && strings.TrimSpace(args[0]) == "" {
				return usageErrorf("SESSION is empty; leave it out to explain a span of time")
			}
			if options.content && len(args) == 0 {
				return usageErrorf("--content needs a SESSION; explain without it lists the dearest ones")
			}
			return runExplain(command.Context(), a, append(args, "")[0], options)
		},
	}
	a.addSelectionFlags(command.Flags(), &options.Query)
	command.Flags().BoolVar(&options.content, "content", false, "also show the dearest single items, with their commands and files, from the session's logs")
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
	answer := report.Explanation{Style: a.style(options.format), Now: a.now().In(calendar.Zone), Where: options.Where, Content: options.content}
	q := query.ExplainQuery{Session: session, Prices: settings.Prices, Now: answer.Now, Plans: settings.Config.Plans}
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
		if !options.content {
			answer.Explanation, err = q.Read(l)
			return err
		}
		homes := agents.Find(settings.Config, a.env, l.Homes.KnownPaths).Homes
		answer.Explanation, err = q.ReadWithItems(ctx, l, homes)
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
