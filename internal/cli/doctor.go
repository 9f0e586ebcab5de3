package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/doctor"
)

type doctorOptions struct {
	format      string
	days        int
	strict      bool
	allSettings bool
}

func (a *app) doctorCommand() *cobra.Command {
	var options doctorOptions
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the logs, the count, the prices and the network",
		Long: `Check the settings, the homes and their logs, the count, the prices, the ledger, the port and
the OTLP endpoint. Give it the flags that serve has. It changes nothing.

The exit status is 1 if it finds a problem, and 0 if it finds only warnings or notes.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.doctor(command.Context(), options) },
	}
	flags := command.Flags()
	addFormatFlag(command, &options.format, "text", "json")
	flags.IntVar(&options.days, "days", 0, "audit only the logs written in the last `N` days (default all)")
	flags.BoolVar(&options.strict, "strict", false, "exit with 1 on a warning too")
	flags.BoolVar(&options.allSettings, "all-settings", false, "also show the settings that are at their defaults, as JSON always does")
	a.bindListenFlags(flags)
	a.bindOTLPFlags(flags)
	a.bindRecordsFlag(flags)
	return command
}

func (a *app) doctor(ctx context.Context, options doctorOptions) error {
	if options.days < 0 {
		return usageErrorf("--days must be 0 or more")
	}
	settings, err := a.load()
	if err != nil {
		return err
	}
	exam := doctor.Exam{Config: settings.Config, Prices: settings.Prices, Env: a.env, Now: a.now(), Days: options.days, Logger: a.logger}
	result := exam.Run(ctx)
	if options.format == "json" {
		err = json.NewEncoder(a.stdout).Encode(result)
	} else {
		if !options.allSettings {
			result.DropDefaults()
		}
		err = result.WriteText(a.stdout)
	}
	if err == nil && (result.Problems > 0 || options.strict && result.Warnings > 0) {
		return exitStatus(exitFailure)
	}
	return err
}
