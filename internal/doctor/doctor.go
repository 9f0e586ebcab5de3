// Package doctor looks for the reasons why a number could be wrong or missing.
// It changes nothing, and connects only to the configured port and OTLP endpoint.
package doctor

import (
	"context"
	"log/slog"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/version"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// Exam is what is to be checked.
type Exam struct {
	Config *config.Config
	Prices *pricing.Table
	Env    config.Env
	Now    time.Time
	// Days limits the audit to the logs written in that many days. 0 is no limit.
	Days int
	// Logger is told of progress.
	Logger *slog.Logger
}

// Run makes every check.
func (e *Exam) Run(ctx context.Context) *Result {
	r := &Result{Version: version.String(), Settings: e.Config.Settings()}
	stored := e.openLedger(ctx)
	defer stored.close()
	found := agents.Find(e.Config, e.Env, stored.knownPaths)
	homes := listHomes(found)
	logs := e.readLogs(ctx, homes)
	// The ledger is caught up last, so that it has at least what was read above.
	held := stored.count(ctx, e, found.Homes)
	r.Threads = threadsOf(logs)
	r.take(
		e.checkConfig(), e.checkHomes(found, homes, held), checkLogs(logs), e.checkCount(logs), checkUnfinished(held),
		e.checkPrices(held), stored.check(logs, held), e.checkSync(stored), e.checkGuard(found.Homes), e.checkPort(ctx), e.checkOTLP(ctx),
	)
	return r
}

func (e *Exam) checkConfig() check {
	c := check{name: "config"}
	if e.Config.SystemFile != "" {
		c.add(OK, "Read %s, which is for all users", e.Config.SystemFile)
	}
	if e.Config.File != "" {
		c.add(OK, "Read %s", e.Config.File)
	} else if path := e.Env.DefaultFile(); path != "" {
		c.add(OK, "There is no file at %s, and none is needed", path)
	}
	if err := e.Config.CheckGateway(); err != nil {
		c.add(Warning, "%v", err).Advice = "Mend it: codex-gateway does not start with it, and the exporter ignores it."
	}
	c.addList(Warning, e.idlePatterns(), "pattern", "in metrics.disable with no match among the metrics",
		"Use the names that /metrics shows, such as codex_usage_tool_*.")
	return c
}

// idlePatterns returns the entries of metrics.disable that turn nothing off.
func (e *Exam) idlePatterns() []string {
	return slices.DeleteFunc(slices.Clone(e.Config.Metrics.Disable), func(pattern string) bool {
		return strings.HasPrefix(pattern, "go_") || strings.HasPrefix(pattern, "process_") ||
			slices.ContainsFunc(exporter.Metrics(), func(m exporter.Metric) bool {
				matches, _ := path.Match(pattern, m.PrometheusName()) // The config has checked the pattern.
				return matches
			})
	})
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
