package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/doctor"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

type doctorOptions struct {
	format      string
	days        int
	strict      bool
	allSettings bool
}

func doctorCommand(a *app) *cobra.Command {
	var options doctorOptions
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the logs, the count, the prices and the network",
		Long: `Check the settings, the homes and their logs, the count, the prices, the ledger, the port and
the OTLP endpoint. Give it the flags that serve has. It changes nothing.

The exit status is 1 if it finds a problem, and 0 if it finds only warnings or notes.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runDoctor(command.Context(), a, options) },
	}
	flags := command.Flags()
	addFormatFlag(command, &options.format, "text", "json")
	flags.IntVar(&options.days, "days", 0, "audit only the logs written in the last `N` days (default all)")
	flags.BoolVar(&options.strict, "strict", false, "exit with 1 on a warning too")
	flags.BoolVar(&options.allSettings, "all-settings", false, "also show the settings that are at their defaults, as JSON always does")
	a.bindListenFlags(flags)
	bindOTLPFlags(a, flags)
	bindRecordsFlag(a, flags)
	return command
}

func runDoctor(ctx context.Context, a *app, options doctorOptions) error {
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
		err = writeDoctorText(a.stdout, result)
	}
	if err == nil && (result.Problems > 0 || options.strict && result.Warnings > 0) {
		return exitStatus(exitFailure)
	}
	return err
}

func writeDoctorText(w io.Writer, r *doctor.Result) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "codex-exporter %s\n\nSettings\n", r.Version)
	if len(r.Settings) == 0 {
		fmt.Fprintln(out, "  All are at their defaults, which --all-settings lists.")
	}
	var settings human.Table
	for _, s := range r.Settings {
		settings.Add("", s.Key, s.Origin.String(), cmp.Or(s.Value, "-"))
	}
	if err := settings.Write(out); err != nil {
		return err
	}
	for i, f := range r.Findings {
		if i == 0 || f.Check != r.Findings[i-1].Check {
			fmt.Fprintf(out, "\n%s%s\n", strings.ToUpper(f.Check[:1]), f.Check[1:])
		}
		writeFinding(out, f)
	}
	if r.Problems+r.Warnings == 0 {
		fmt.Fprint(out, "\nAll is well.\n")
	} else {
		fmt.Fprintf(out, "\n%s, %s.\n", human.Plural(r.Problems, "problem"), human.Plural(r.Warnings, "warning"))
	}
	return out.Flush()
}

func writeFinding(w io.Writer, f doctor.Finding) {
	const shown = 10
	line := func(mark, text string) { fmt.Fprintf(w, "  %-8s %s\n", mark, human.Printable(text)) }
	if f.Level == doctor.Problem || f.Level == doctor.Warning {
		line(strings.ToUpper(string(f.Level)), f.Message)
	} else {
		line(string(f.Level), f.Message)
	}
	for _, detail := range f.Details[:min(len(f.Details), shown)] {
		line("", "  "+detail)
	}
	if more := len(f.Details) - shown; more > 0 {
		line("", fmt.Sprintf("  and %d more, which --format json lists", more))
	}
	if f.Advice != "" {
		line("", "-> "+f.Advice)
	}
}
