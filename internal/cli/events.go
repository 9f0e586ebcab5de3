package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/cli/events"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

type eventsOptions struct {
	format          string
	since, until    string
	follow, content bool
}

func eventsCommand(a *app) *cobra.Command {
	var options eventsOptions
	command := &cobra.Command{
		Use:   "events [FILE...]",
		Short: "Print each request, turn, tool call, compaction and rate limit",
		Long: `Print each request, turn, tool call, compaction and rate limit, one a line.

A FILE is a log, a saved stream or a folder of them, and - is standard input.
With none, all homes are read. Duplicates are removed; no state is kept.`,
		RunE: func(command *cobra.Command, files []string) error {
			return runEvents(command.Context(), a, options, files)
		},
	}
	flags := command.Flags()
	addFormatFlag(command, &options.format, "json", "text", "hook")
	flags.BoolVarP(&options.follow, "follow", "f", false, "keep printing what is added to one file, by default the newest session")
	flags.BoolVar(&options.content, "content", false, "add the text of a stream's messages, reasoning and errors")
	a.addSpanFlags(flags, &options.since, &options.until)
	return command
}

func runEvents(ctx context.Context, a *app, options eventsOptions, files []string) error {
	if options.follow && len(files) > 1 {
		return usageErrorf("--follow takes one file, not %d", len(files))
	}
	settings, err := a.load()
	if err != nil {
		return err
	}
	c := settings.Config
	span, err := query.NewCalendar(c).Between(options.since, options.until, a.now())
	if err != nil {
		return usageErrorf("%w", err)
	}
	printer := events.NewPrinter(a.stdout, options.format, span, c.Timezone.Location)
	// With files, the homes only lend them their labels.
	homes := agents.Find(c, a.env, agents.NoneKnown).Homes
	if len(files) == 0 {
		if homes, err = a.findHomes(c, agents.NoneKnown); err != nil {
			return err
		}
	}
	reader := &events.Reader{
		Homes: homes, Settings: a.view(settings).Settings,
		Printer: printer, Logger: a.logger, Stdin: a.stdin, Now: a.now, Content: options.content,
	}
	if options.follow && (len(files) == 0 || files[0] != events.Stdin) {
		ctx, stop := untilStopped(ctx)
		defer stop()
		return reader.Follow(ctx, files)
	}
	return reader.Print(ctx, files)
}
