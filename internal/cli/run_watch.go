package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/codex-exporter/codex-exporter/internal/budget/hooks"
	"github.com/codex-exporter/codex-exporter/internal/cli/summary"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/pricefile"
	"github.com/codex-exporter/codex-exporter/internal/run"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/source/codex"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// watchOptions are the flags of run that need the run's own usage.
type watchOptions struct {
	summary                             bool
	summaryFormat, summaryFile, maxCost string
	tagTexts                            []string

	// These are set by parse. format is nil if no summary is wanted.
	format summary.Format
	limit  float64
	tags   usage.Tags
}

func (o *watchOptions) bind(flags *pflag.FlagSet) {
	flags.BoolVar(&o.summary, "summary", false, "print the run's tokens and cost to stderr")
	flags.StringVar(&o.summaryFormat, "summary-format", "text", "`FORMAT` of the summary: text, markdown or json")
	flags.StringVar(&o.summaryFile, "summary-file", "", "append the summary to `FILE`")
	flags.StringVar(&o.maxCost, "max-cost", "", "end the command once it has cost this many `USD`, and exit 122")
	flags.StringArrayVar(&o.tagTexts, "tag", nil, "give this run's usage the label tag.NAME, as `NAME=VALUE`; repeatable")
}

func (o *watchOptions) parse(flags *pflag.FlagSet) (err error) {
	if o.summary || flags.Changed("summary-format") || flags.Changed("summary-file") {
		o.format = summary.Formats[strings.ToLower(strings.TrimSpace(o.summaryFormat))]
		if o.format == nil {
			return usageErrorf("--summary-format is %q; it must be text, markdown or json", o.summaryFormat)
		}
	}
	if flags.Changed("max-cost") {
		o.limit, err = human.Dollars(o.maxCost)
		if err == nil && o.limit <= 0 {
			err = errors.New("it must be more than 0; for no limit, leave the flag out")
		}
		if err != nil {
			return usageErrorf("--max-cost is %q; %w", o.maxCost, err)
		}
	}
	o.tags, err = label.ParseTags(o.tagTexts)
	if err != nil {
		return usageErrorf("--tag: %w", err)
	}
	return nil
}

func (o *watchOptions) wanted() bool { return o.format != nil || o.limit > 0 || o.tags != "" }

// newMeter falls back on the built-in prices, so that a typo in a price file does not lift the limit.
func newMeter(a *app, c *config.Config, command *source.Command) *run.Meter {
	prices, err := pricefile.Load(c, a.logger)
	if err != nil {
		a.logger.Warn("Cannot use the price file; counting this run at the built-in prices", "err", err)
		prices = pricing.Default()
	}
	// A process writes to its own home, whichever ones the settings name.
	homesOf := func(process *source.Command) []source.Home {
		own := *c
		own.Homes = append(slices.Clone(c.Homes), config.Home{Agent: "codex", Path: codex.HomeFor(process)})
		env := a.env
		env.Getenv = process.Getenv
		env.Home = process.UserHome
		return agents.Find(&own, env, agents.NoneKnown).Homes
	}
	return run.NewMeter(command, homesOf, ledger.NewView(c, prices, a.now).Settings)
}

// isHooked reports whether guard's hooks will record the requests of the command's Codex.
func isHooked(a *app, command *source.Command) bool {
	home := codex.HomeFor(command)
	named := &config.Config{Homes: []config.Home{{Agent: "codex", Path: home}}}
	sites, _, _ := hooks.HomeSites(named, a.env, []source.Home{{Agent: "codex", Path: home}}) // A bad file has no hooks.
	return len(sites) > 0 && sites[0].Check().SeesRequests
}

// openSummaryFile returns nil without one. It is called before the command starts, so that a wrong path shows at once.
func openSummaryFile(a *app, path string) *os.File {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	a.warnOf(err, "Cannot open the summary file; the summary will go to stderr")
	return file
}

// printSummary writes in one call, so that runs which share a file do not mix their lines.
func printSummary(a *app, s *run.Summary, o *watchOptions, file *os.File) {
	toStderr := o.format
	if file != nil {
		_, err := file.WriteString(o.format(s))
		a.warnOf(err, "Cannot write the summary file")
		toStderr = nil
		if o.summary || err != nil {
			toStderr = summary.Text
		}
	}
	if s.Limit.Spent() {
		fmt.Fprintf(a.stderr, "codex-exporter: %s\n", summary.OverLimit(s))
	}
	if toStderr != nil {
		fmt.Fprint(a.stderr, toStderr(s))
		return
	}
	if o.format == nil && len(s.Missing) > 0 && !s.Stopped {
		a.logger.Warn("--tag and --max-cost may have missed some usage", "reason", strings.Join(s.Missing, "; "))
	}
}
