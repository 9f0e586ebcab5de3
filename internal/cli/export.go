package cli

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/query/record"
	"github.com/codex-exporter/codex-exporter/internal/query/report"
)

type exportOptions struct {
	query.Query
	format string
}

func exportCommand(a *app) *cobra.Command {
	var options exportOptions
	command := &cobra.Command{
		Use:   "export",
		Short: "Print a record of each request, for a warehouse or a spreadsheet",
		Long: `Print a record of each of this machine's requests, at the current prices. They
come from the ledger, so those of deleted logs are there too.

A request has the same id on every machine. A correction has that id and a higher
version, and a retracted request has zero counts.`,
		Example: `  codex-exporter export --since 2026-11 --until 2026-11 --format csv > november.csv
  codex-exporter export --since 7d --where repo=acme/api`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runExport(command.Context(), a, options) },
	}
	a.addSelectionFlags(command.Flags(), &options.Query)
	addFormatFlag(command, &options.format, "jsonl", "csv")
	return command
}

func runExport(ctx context.Context, a *app, options exportOptions) error {
	settings, err := a.load()
	if err != nil {
		return err
	}
	a.noteAgentsOff(settings.Config)
	span, errSpan := query.NewCalendar(settings.Config).Between(options.Since, options.Until, a.now())
	filter, errFilter := record.ParseFilter(options.Where, settings.Config.Labels.Constant)
	if err := errors.Join(errSpan, errFilter); err != nil {
		return usageErrorf("%w", err)
	}
	var printErr error
	err = a.askIn(ctx, settings, ledger.Update, func(l *ledger.Ledger) error {
		if err := l.Records.UpdateVersions(span.Start, span.End, record.Digest); err != nil {
			return err
		}
		a.backUpIfDue(l)
		// Whoever reads the output may be slow, and must not hold up serve.
		if err := l.StopWriting(); err != nil {
			return err
		}
		if _, err := filter.Resolve(l); err != nil {
			return err
		}
		each := func(visit func(*group.Record) error) error {
			return l.Records.Each(span.Start, span.End, func(r *group.Record) error {
				if !filter.Passes(r) {
					return nil
				}
				return visit(r)
			})
		}
		// A first pass finds the columns, and also any damage, while the question can still be asked again.
		labels := record.LabelsOf(&group.Record{Labels: settings.Config.Labels.Constant})
		err := each(func(r *group.Record) error {
			maps.Copy(labels, record.LabelsOf(r))
			return nil
		})
		if err == nil {
			printErr = printRecords(a, options.format, slices.Sorted(maps.Keys(labels)), func(visit func(*record.Record) error) error {
				return each(func(r *group.Record) error { return visit(record.New(r)) })
			})
		}
		return err
	})
	return errors.Join(err, printErr)
}

func printRecords(a *app, format string, labels []string, each report.EachRecord) error {
	if format == "csv" {
		return report.WriteRecordsCSV(a.stdout, labels, each)
	}
	return report.WriteRecordsJSON(a.stdout, each)
}
