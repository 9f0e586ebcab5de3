package main

import (
	"fmt"
	"strings"
)

// A selector may filter only on labels that its metric has: a choice of model
// would otherwise empty the panels of metrics without one.

func byInstance(metric string, matchers ...string) string {
	return metric + "{" + strings.Join(append([]string{`instance=~"$instance"`}, matchers...), ", ") + "}"
}

func byAgent(name string, matchers ...string) string {
	return byInstance("codex_usage_"+name, append([]string{`agent=~"$agent"`}, matchers...)...)
}

func byModel(name string, matchers ...string) string {
	return byAgent(name, append([]string{`model=~"$model"`}, matchers...)...)
}

func sum(expr string, by ...string) string { return aggregate("sum", expr, by...) }

func aggregate(operator, expr string, by ...string) string {
	if len(by) == 0 {
		return fmt.Sprintf("%s(%s)", operator, expr)
	}
	return fmt.Sprintf("%s by (%s) (%s)", operator, strings.Join(by, ", "), expr)
}

// latest keeps the last value of a machine that has gone to sleep.
func latest(series string) string { return "last_over_time(" + series + "[$__range])" }

// peak is exact for a session's counters, whose first sample increase() would lose.
func peak(series string) string { return "max_over_time(" + series + "[$__range])" }

// once counts a machine once although its team or user has changed, which starts new series with the same totals.
func once(expr string) string { return "topk without (team, user) (1, " + expr + ")" }

func growth(series string) string { return "increase(" + series + "[$__range])" }

func rate(series string) string { return "rate(" + series + "[$__rate_interval])" }

func perMinute(series string, by ...string) string { return "60 * " + sum(rate(series), by...) }

func perHour(series string, by ...string) string { return "3600 * " + sum(rate(series), by...) }

// perDay puts each day's growth at the day's start.
func perDay(series string, by ...string) string {
	return sum("increase("+series+"[1d] offset -1d)", by...)
}

func top(n int, expr string) string { return fmt.Sprintf("sort_desc(topk(%d, %s))", n, expr) }

// quantile reads the classic buckets, or the native histogram where Prometheus keeps only that.
func quantile(q float64, selector func(string, ...string) string, name string, by ...string) string {
	return fmt.Sprintf("histogram_quantile(%[1]g, %[2]s) or histogram_quantile(%[1]g, %[3]s)", q,
		sum(rate(selector(name+"_bucket")), append([]string{"le"}, by...)...), sum(rate(selector(name)), by...))
}
