package cli

import (
	"context"
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/reconcile"
)

func reconcileCommand(a *app) *cobra.Command {
	var (
		where  []string
		format string
	)
	command := &cobra.Command{
		Use:   "reconcile FILE...",
		Short: "Set OpenAI's usage export beside the ledger, by UTC day and model",
		Long: `Set OpenAI's usage export beside the ledger, by UTC day and model, and give the likely cause of each difference.

A file is the dashboard's export of completions, as CSV or JSON, or a page of the Admin API's
/v1/organization/usage/completions. If some files hold records from 'codex-exporter export', as
JSONL or CSV, or from the Collector's file exporter, those take the ledger's place. - reads standard
input. No connection is opened.`,
		Example: `  codex-exporter reconcile completions_usage_2026-10-01_2026-10-31.csv
  codex-exporter reconcile usage.json records/*.jsonl --format json`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			result, err := runReconcile(command.Context(), a, paths, where)
			if err != nil {
				return err
			}
			if format == "json" {
				return json.NewEncoder(a.stdout).Encode(result)
			}
			return writeReconcileTable(a.stdout, result)
		},
	}
	addWhereFlag(command.Flags(), &where)
	addFormatFlag(command, &format, "table", "json")
	return command
}

func runReconcile(ctx context.Context, a *app, paths, where []string) (*reconcile.Result, error) {
	filter, err := query.ParseFilter(where)
	if err != nil {
		return nil, usageErrorf("%w", err)
	}
	settings, err := a.load()
	if err != nil {
		return nil, err
	}
	var files reconcile.Files
	for _, path := range paths {
		if err := readUsage(a, &files, path); err != nil {
			return nil, err
		}
	}
	comparison, err := files.Compare(settings.Prices)
	switch {
	case err != nil:
	case !files.HasRecords():
		err = a.ask(ctx, settings, func(l *ledger.Ledger) error { return comparison.WithLedger(l, filter) })
	case len(where) > 0:
		err = usageErrorf("--where is for the ledger; to choose among records, pass it to export")
	default:
		comparison.WithRecords()
	}
	if err != nil {
		return nil, err
	}
	return comparison.Result(a.now()), nil
}

func readUsage(a *app, files *reconcile.Files, path string) error {
	if path == "-" {
		return files.Read("standard input", a.stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return files.Read(path, file)
}
