package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// addFormatFlag adds --format, whose default is the first of the formats, and --json if that is one of them.
func addFormatFlag(command *cobra.Command, format *string, formats ...string) {
	last := len(formats) - 1
	choices := strings.Join(formats[:last], ", ") + " or " + formats[last]
	flags := command.Flags()
	flags.StringVar(format, "format", formats[0], "`FORMAT` of the output: "+choices)
	completeWith(command, "format", formats...)
	if slices.Contains(formats, "json") {
		addJSONFlag(flags)
	}
	command.PreRunE = func(*cobra.Command, []string) error {
		// What people read is a table in some commands and text in others. Either word will do.
		synonym := map[string]string{"table": "text", "text": "table"}[*format]
		if slices.Contains(formats, synonym) {
			*format = synonym
		}
		if !slices.Contains(formats, *format) {
			return usageErrorf("--format is %q; use %s", *format, choices)
		}
		return nil
	}
}

func addJSONFlag(flags *pflag.FlagSet) {
	flags.BoolFunc("json", "the same as --format json", func(value string) error {
		on, err := human.Bool(value)
		if !on {
			return err
		}
		return flags.Set("format", "json")
	})
}

// addSelectionFlags adds the flags that choose requests.
func (a *app) addSelectionFlags(flags *pflag.FlagSet, q *query.Query) {
	a.addSpanFlags(flags, &q.Since, &q.Until)
	addWhereFlag(flags, &q.Where)
}

func (a *app) addSpanFlags(flags *pflag.FlagSet, since, until *string) {
	flags.StringVar(since, "since", "", "count from this `TIME`: 2026-10-05, 2026-10, today, yesterday, 14:30, '2026-10-05 14:30', or 5h or 30d ago")
	flags.StringVar(until, "until", "", "count up to this `TIME`; a day or a month is included")
	a.bindTimezoneFlag(flags)
}

func addWhereFlag(flags *pflag.FlagSet, where *[]string) {
	flags.StringArrayVar(where, "where", nil, "keep only requests with `LABEL=VALUE` or LABEL!=VALUE; * is a wildcard; repeatable")
}

func (a *app) bindTimezoneFlag(flags *pflag.FlagSet) {
	a.flags.Bind(flags, "timezone", "timezone", "`ZONE` of days and times: Local, UTC, or a name such as Asia/Tokyo")
}

func (a *app) bindListenFlags(flags *pflag.FlagSet) {
	a.flags.Bind(flags, "listen", "listen", "`ADDRESS` of the HTTP server, or off")
	a.flags.Bind(flags, "web.config.file", "web.config_file", "`FILE` with TLS and basic auth settings, in exporter-toolkit's format")
}

func completeWith(command *cobra.Command, flag string, words ...string) {
	// It fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}
