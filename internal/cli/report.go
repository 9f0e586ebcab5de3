package cli

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/query/report"
	"github.com/codex-exporter/codex-exporter/internal/serve"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

func reportCommand(a *app) *cobra.Command {
	var (
		q      query.Query
		format string
	)
	command := &cobra.Command{
		Use:   "report [VIEW]",
		Short: "Sum tokens and cost by time, session, quota window, context or any label",
		Long: `Sum tokens and cost by time, session, quota window, context or any label.

VIEW is daily (the default), hourly, weekly, monthly, session, window, context, or a label.
The labels, which --by and --where take too, are:
  ` + strings.Join(query.LabelNames(), ", ") + `, tag.NAME

The view window shows which sessions used each quota window. Its --where takes
agent, home, account, plan, limit and window.

The view context divides the tokens and the cost by what filled the context:
instructions, prompts, replies, reasoning, and each program's or server's output.

The format prometheus is for node_exporter's textfile collector.`,
		Example: `  codex-exporter report --last 7
  codex-exporter report monthly --by project --format csv
  codex-exporter report session --since 5h --sort cost
  codex-exporter report model --where project=acme-api --where role!=main
  codex-exporter report context --since 7d
  codex-exporter report window --where window=7d --last 8
  codex-exporter report branch --since 30d --reprice gpt-5.4-mini`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: query.Views(),
		RunE: func(command *cobra.Command, args []string) error {
			q.View = append(args, query.Daily)[0]
			if command.Flags().Changed("last") && q.Last < 1 {
				return usageErrorf("--last must be 1 or more")
			}
			return runReport(command.Context(), a, q, format)
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&q.By, "by", nil, "split each row by these `LABEL,...`")
	a.addSelectionFlags(flags, &q)
	flags.IntVar(&q.Last, "last", 0, "only the last `N` hours, days, weeks or months, or the N latest rows of another view")
	flags.StringVar(&q.Reprice, "reprice", "", "price the same tokens as this `MODEL`")
	flags.StringVar(&q.Sort, "sort", "", "`ORDER` of the rows: "+strings.Join(query.Orders(), ", "))
	addFormatFlag(command, &format, "table", "markdown", "json", "csv", "prometheus")
	completeWith(command, "by", query.LabelNames()...)
	completeWith(command, "sort", query.Orders()...)
	return command
}

// style fits tables to the terminal, if the output goes to one.
func (a *app) style(format string) report.Style {
	style := report.Style{Markdown: format == "markdown"}
	if file, ok := a.rawStdout.(*os.File); ok {
		style.Width, _, _ = term.GetSize(int(file.Fd())) // It is 0 for a pipe or a file.
	}
	return style
}

// writable is an answer in each of its forms.
type writable interface {
	WriteTable(io.Writer) error
	WriteJSON(io.Writer) error
	WriteCSV(io.Writer) error
}

func runReport(ctx context.Context, a *app, q query.Query, format string) error {
	settings, err := a.load()
	if err != nil {
		return err
	}
	c := settings.Config
	a.noteAgentsOff(c)
	q.Calendar = query.NewCalendar(c)
	q.Now = a.now()
	q.Prices = settings.Prices
	style := a.style(format)
	style.Labels = c.Labels.Constant
	var answer writable
	switch {
	case format == "prometheus":
		return reportMetrics(ctx, a, settings, q)
	case q.View == query.WindowView:
		answer, err = reportWindows(ctx, a, settings, q, style)
	case q.View == query.ContextView:
		answer, err = reportContext(ctx, a, settings, q, style)
	default:
		answer, err = reportRows(ctx, a, settings, q, style)
	}
	switch {
	case err != nil:
		return err
	case format == "json":
		return answer.WriteJSON(a.stdout)
	case format == "csv":
		return answer.WriteCSV(a.stdout)
	}
	return answer.WriteTable(a.stdout)
}

func reportRows(ctx context.Context, a *app, settings serve.Settings, q query.Query, style report.Style) (writable, error) {
	builder, err := query.New(q)
	if err != nil {
		return nil, usageErrorf("%w", err)
	}
	answer := report.Report{Style: style}
	err = a.ask(ctx, settings, func(l *ledger.Ledger) (err error) {
		answer.Titles = query.ReadTitles(settings.Config, l)
		answer.Report, err = builder.Read(l)
		return err
	})
	return answer, err
}

func reportContext(ctx context.Context, a *app, settings serve.Settings, q query.Query, style report.Style) (writable, error) {
	sources, err := q.Context()
	if err != nil {
		return nil, usageErrorf("%w", err)
	}
	answer := report.Context{Style: style}
	err = a.ask(ctx, settings, func(l *ledger.Ledger) (err error) {
		answer.ContextReport, err = sources.Read(l)
		return err
	})
	return answer, err
}

func reportWindows(ctx context.Context, a *app, settings serve.Settings, q query.Query, style report.Style) (writable, error) {
	windows, err := q.Windows()
	if err != nil {
		return nil, usageErrorf("%w", err)
	}
	answer := report.Windows{Style: style, Now: q.Now.In(q.Zone), Narrowed: len(q.Where) > 0 || q.Since+q.Until != ""}
	err = a.ask(ctx, settings, func(l *ledger.Ledger) (err error) {
		answer.Titles = query.ReadTitles(settings.Config, l)
		answer.WindowReport, err = windows.Read(l)
		return err
	})
	return answer, err
}

func reportMetrics(ctx context.Context, a *app, settings serve.Settings, q query.Query) error {
	if _, err := query.New(q); err != nil && q.View != query.WindowView && q.View != query.ContextView {
		return usageErrorf("%w", err)
	}
	if len(q.By)+len(q.Where)+q.Last > 0 || q.Since+q.Until+q.Sort+q.Reprice != "" {
		return usageErrorf("--format prometheus prints the lifetime metrics; it takes no --by, --where, --since, --until, --last, --sort or --reprice")
	}
	// These are serve's counters, so they keep the costs that serve gave them.
	var totals *metrics.Totals
	err := a.ask(ctx, settings, func(l *ledger.Ledger) error {
		totals = metrics.New(settings.Config, a.now)
		if err := l.Counters.Preview(totals, totals.Add); err != nil {
			return err
		}
		if err := totals.Spending.Read(l, metrics.FirstGaugeDay(q.Calendar, q.Now), l.Counters.Cap); err != nil {
			return err
		}
		return totals.Spending.ReadWindows(l)
	})
	if err != nil {
		return err
	}
	return report.WritePrometheus(human.SafeMetricsWriter(a.rawStdout), totals.Snapshot())
}
