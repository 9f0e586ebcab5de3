package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/cli/prices"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/litellm"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/serve"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
	"github.com/codex-exporter/codex-exporter/pricing"
)

func pricesCommand(a *app) *cobra.Command {
	var format string
	command := &cobra.Command{
		Use:   "prices [MODEL]",
		Short: "Show today's prices, or all the rates of one model",
		Args:  cobra.MaximumNArgs(1),
		RunE:  func(_ *cobra.Command, args []string) error { return runPrices(a, args, format) },
	}
	addFormatFlag(command, &format, "table", "json")
	command.AddCommand(pricesUpdateCommand(a), &cobra.Command{
		Use:   "import FILE [PATTERN...]",
		Short: "Turn LiteLLM's price list into a price overlay",
		Long: `Turn LiteLLM's model_prices_and_context_window.json into a price overlay, on standard output.

- reads standard input. With patterns such as 'gpt-*', only the models that match are taken.
A changed price starts a new period today. All that the overlay in force holds is carried
over, so write to another file than that one, and then move it into place.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return importPrices(command.Context(), a, args[0], args[1:])
		},
	})
	return command
}

func runPrices(a *app, args []string, format string) error {
	settings, err := a.load()
	if err != nil {
		return err
	}
	var list prices.List
	if len(args) == 0 {
		list = prices.Current(settings.Prices, a.now())
	} else if model, ok := settings.Prices.Model(args[0]); ok {
		list = prices.History(settings.Prices, model)
	} else {
		return prices.Unpriced(settings.Prices, args[0])
	}
	if format == "json" {
		return json.NewEncoder(a.stdout).Encode(list)
	}
	return list.WriteTable(a.stdout)
}

func importPrices(ctx context.Context, a *app, path string, patterns []string) error {
	settings, err := a.load()
	if err != nil {
		return err
	}
	var data []byte
	if path == "-" {
		data, err = wholefile.ReadFrom(a.stdin, "standard input")
	} else {
		data, err = wholefile.Read(path)
	}
	if err != nil {
		return err
	}
	// A fetched list stays out of the overlay, or its next update would have no effect.
	current, err := pricing.Load(settings.Config.Prices)
	if err != nil {
		current = settings.Prices // The overlay names a model of the fetched list.
	}
	overlay, err := litellm.Import(path, data, current, a.now(), patterns)
	if err != nil {
		return err
	}
	if err := overlay.KeepSections(settings.Config.Prices); err != nil {
		return err
	}
	used, err := modelsInUse(ctx, a, settings)
	a.warnOf(err, "Cannot tell which models are in use")
	for _, note := range overlay.Notes(namesOf(used)...) {
		fmt.Fprintln(a.stderr, human.Printable(note))
	}
	return overlay.Write(a.stdout)
}

// modelsInUse lists the models that the ledger has, the dearest first.
func modelsInUse(ctx context.Context, a *app, settings serve.Settings) ([]query.Share, error) {
	var sums query.Sums[string]
	err := a.ask(ctx, settings, func(l *ledger.Ledger) error {
		sums = query.Sums[string]{}
		return l.Facts.Sums(ledger.Selection{}, func(sum *count.Sum) { sums.At(sum.Request.Model).AddSum(sum) })
	})
	return query.Rank(sums), err
}

func namesOf(shares []query.Share) (names []string) {
	for i := range shares {
		names = append(names, shares[i].Name)
	}
	return names
}
