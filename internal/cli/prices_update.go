package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/pricefile"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

func pricesUpdateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "update",
		Short: "Fetch the newest prices, from prices_url or from LiteLLM's list",
		Long: `Fetch the price list at prices_url, and keep it in the state folder. Without that setting, fetch
` + pricefile.LiteLLMURL + `

The list lies between the built-in table and your own price file. One that is not valid changes
nothing. A running serve takes the new prices by itself.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return updatePrices(command.Context(), a) },
	}
}

func updatePrices(ctx context.Context, a *app) error {
	// The prices are read afterwards, since the user's file may name a model that only the new list has.
	c, err := config.Load(a.flags, a.env)
	if err != nil {
		return err
	}
	fetch, err := pricefile.Update(ctx, &c, a.now())
	if err != nil {
		return fmt.Errorf("%w; the prices stay as they were", err)
	}
	fmt.Fprintf(a.stdout, "Fetched %s\n", fetch.Address)
	settings, err := a.load()
	if err != nil {
		return err
	}
	models, err := modelsInUse(ctx, a, settings)
	a.warnOf(err, "Cannot tell which models are in use")
	switch {
	case fetch.Import != nil:
		fmt.Fprintln(a.stdout, strings.Join(fetch.Import.Changes(namesOf(models)...), "\n"))
	case !fetch.Changed:
		fmt.Fprintln(a.stdout, "The list has not changed.")
	}
	if unpriced := namesOf(slices.DeleteFunc(models, func(m query.Share) bool { return m.Unpriced == 0 })); len(unpriced) > 0 {
		fmt.Fprintf(a.stdout, "Still unpriced: %s. `codex-exporter prices MODEL` shows how to add a price yourself.\n", strings.Join(unpriced, ", "))
	}
	return nil
}
