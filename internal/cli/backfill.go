package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/codex-exporter/codex-exporter/internal/budget/hooks"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/metrics/backfill"
	"github.com/codex-exporter/codex-exporter/internal/metrics/push"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/serve"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

const (
	// safeAge keeps an imported block clear of what Prometheus still has only in memory, which it would drop at a restart.
	safeAge = 4 * time.Hour
	// lookBack is how long Prometheus takes a sample for current.
	lookBack      = 5 * time.Minute
	progressEvery = 2 * time.Second
)

type backfillOptions struct {
	output, since, until, step string
	job, instance              string
	histograms                 bool
}

func backfillCommand(a *app) *cobra.Command {
	var o backfillOptions
	command := &cobra.Command{
		Use:   "backfill",
		Short: "Write or push the history of the lifetime counters, at its true times",
		Example: "  codex-exporter backfill --output history.om\n" +
			"  codex-exporter backfill --otlp-endpoint http://localhost:9090/api/v1/otlp",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runBackfill(command.Context(), a, o) },
	}
	flags := command.Flags()
	flags.StringVarP(&o.output, "output", "o", "", "write OpenMetrics to `FILE`; - is stdout")
	bindOTLPFlags(a, flags)
	command.MarkFlagsMutuallyExclusive("output", "otlp-endpoint")
	flags.StringVar(&o.step, "step", "5m", "`TIME` between samples")
	flags.StringVar(&o.since, "since", "", "`TIME` of the first sample: a date, a time, or a length of time ago such as 30d (default the first usage)")
	flags.StringVar(&o.until, "until", "4h", "`TIME` of the last sample, or now; keep it before the store's first live sample")
	flags.StringVar(&o.job, "job", "", "job `LABEL` of the live series (default as pushed, else codex-exporter)")
	flags.StringVar(&o.instance, "instance", "", "instance `LABEL` of the live series (default as pushed, else the listen address)")
	flags.BoolVar(&o.histograms, "histograms", false, "add the lifetime histograms")
	return command
}

func runBackfill(ctx context.Context, a *app, o backfillOptions) error {
	settings, err := a.load()
	if err != nil {
		return err
	}
	c := settings.Config
	if o.output == "" && c.OTLP.Endpoint == "" {
		return usageErrorf("backfill needs --output FILE, --otlp-endpoint URL, or --otlp with OTEL_EXPORTER_OTLP_ENDPOINT set")
	}
	span, err := o.span(a.now(), query.NewCalendar(c))
	if err != nil {
		return err
	}
	if span.Step > lookBack {
		a.logger.Warn("Steps of more than 5m leave gaps in graphs of a counter itself; increase() needs a range of several steps", "step", span.Step)
	}
	id, err := backfill.LiveIdentity(ctx, c)
	if err != nil {
		return err
	}
	id.Relabel(o.job, o.instance)
	if o.output == "" {
		return pushHistory(ctx, a, settings, span, id)
	}
	return writeHistory(ctx, a, settings, span, id, o.output)
}

func (o backfillOptions) span(now time.Time, calendar query.Calendar) (span backfill.Options, err error) {
	span.Histograms = o.histograms
	if span.Step, err = human.Duration(o.step); err != nil {
		return span, usageErrorf("--step is %q; %w", o.step, err)
	}
	if span.Step < time.Second || span.Step > 24*time.Hour || span.Step%time.Second != 0 {
		return span, usageErrorf("--step is %q; it must be whole seconds, from 1s to 24h", o.step)
	}
	between, err := calendar.Between(o.since, o.until, now)
	if err != nil {
		return span, config.Invalid(err)
	}
	span.Since = between.Start
	span.Until = between.End
	if span.Until.After(now) {
		span.Until = now
	}
	if span.Until.Before(backfill.Dawn()) {
		return span, usageErrorf("--until is %q; there is no history before %s", o.until, backfill.Dawn().Format(time.DateOnly))
	}
	if span.Since.After(span.Until) {
		return span, usageErrorf("--since %s is after --until %s", o.since, o.until)
	}
	return span, nil
}

func readHistory(ctx context.Context, a *app, s serve.Settings, span backfill.Options, id push.Identity) (*backfill.Samples, error) {
	var (
		history *backfill.History
		served  bool
	)
	err := a.ask(ctx, s, func(l *ledger.Ledger) error {
		history = backfill.New(s.Config, span)
		served = l.Counters.HasPublished()
		return l.Counters.Preview(nil, history.Add)
	})
	if err != nil {
		return nil, err
	}
	if served {
		a.logger.Warn("serve has run before: if the store has its samples, choose an --until before the first of them, since an overlap can look like a counter reset")
	}
	samples := history.Samples()
	if samples.Series() == 0 {
		a.logger.Warn("There is no usage to backfill")
		return samples, nil
	}
	a.logger.Info("Backfilling", "from", stamp(samples.From()), "to", stamp(samples.To()), "series", samples.Series(),
		"points", samples.Points(), "job", id.Job(), "instance", id.Instance())
	return samples, nil
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func backfillProgress(a *app, total int64) backfill.Progress {
	shown := a.now()
	return func(done int64) {
		if now := a.now(); now.Sub(shown) >= progressEvery && done < total {
			shown = now
			a.logger.Info("Backfilling", "done", fmt.Sprintf("%d%%", 100*done/total))
		}
	}
}

func writeHistory(ctx context.Context, a *app, s serve.Settings, span backfill.Options, id push.Identity, path string) error {
	samples, err := readHistory(ctx, a, s, span, id)
	if err != nil {
		return err
	}
	out, finish := human.SafeMetricsWriter(a.rawStdout), func() error { return nil }
	if path != "-" {
		file, err := os.Create(path)
		if err != nil {
			return fmt.Errorf("cannot write the history: %w", err)
		}
		out, finish = file, file.Close
	}
	err = samples.WriteOpenMetrics(ctx, out, id.Job(), id.Instance(), backfillProgress(a, samples.Points()))
	if err = errors.Join(err, finish()); err != nil {
		return fmt.Errorf("cannot write the history: %w", err)
	}
	if samples.Series() == 0 {
		return nil
	}
	if a.now().Sub(span.Until) < safeAge {
		a.logger.Warn("This history ends less than 4h ago: importing it into a Prometheus that is in use can erase other series' recent samples")
	}
	shown := "FILE"
	if path != "-" {
		shown = hooks.Quote(a.env.OS(), path)
	}
	fmt.Fprintf(a.stderr, `
Next, import it. Prometheus first needs --storage.tsdb.retention.time=%dd or more, or it deletes the old blocks.

  promtool tsdb create-blocks-from openmetrics --max-block-duration=744h %s PROMETHEUS_DATA_DIR

The history joins live series with job=%q and instance=%q; pass --job and --instance if yours differ.
`, daysSince(a, samples.From()), shown, id.Job(), id.Instance())
	return nil
}

func daysSince(a *app, t time.Time) int { return int(a.now().Sub(t).Hours()/24) + 1 }

func pushHistory(ctx context.Context, a *app, s serve.Settings, span backfill.Options, id push.Identity) error {
	warnOfUnusedSettings(a, s.Config)
	client, err := push.New(s.Config, id, a.logger)
	if err != nil {
		return err
	}
	defer client.Close()
	samples, err := readHistory(ctx, a, s, span, id)
	if err != nil || samples.Series() == 0 {
		return err
	}
	done, next, err := samples.Push(ctx, client, backfillProgress(a, samples.Points()))
	if err != nil && done > 0 {
		return fmt.Errorf("%w\nTo go on from here, add --since %s", err, stamp(next))
	}
	if err != nil {
		return fmt.Errorf("%w\nTo take old points, Prometheus needs storage.tsdb.out_of_order_time_window: %dd or more", err, daysSince(a, samples.From()))
	}
	fmt.Fprintf(a.stderr, `
Pushed %d points up to %s. Prometheus keeps them only with --storage.tsdb.retention.time=%dd or more.
Next, run "codex-exporter serve" with the same settings: its series go on from these.
`, done, stamp(samples.To()), daysSince(a, samples.From()))
	return nil
}
