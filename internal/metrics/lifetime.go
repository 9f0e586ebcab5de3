package metrics

import (
	"slices"
	"strconv"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/usage"
)

// lifetime holds the counters and histograms of all requests ever.
type lifetime struct {
	Requests          hotSeries[requestKey, requestSums]
	Retracted         series[requestKey, requestSums]
	Models            hotSeries[modelKey, requestSizes]
	Projects          hotSeries[projectKey, projectSums]
	RetractedProjects series[projectKey, projectSums]
	Unpriced          series[tierKey, counter]
	Savings           hotSeries[string, counter]
	Misses            series[missKey, missSums]
	Polling           series[string, pollingSums]
	GenAI             genAI
	Context           contextCosts
}

type modelKey struct {
	Model    string
	Fallback bool
}

type requestKey struct {
	Model        string
	Fallback     bool
	Tier, Effort string
	Role         usage.Role
}

type requestSums struct {
	Tokens, Cost        byKind
	Requests, Reasoning counter
	WebSearch, Credits  counter
}

func (k *requestKey) labels(o query.Origin) []string {
	return []string{o.Agent, o.Home, k.Model, strconv.FormatBool(k.Fallback), k.Tier, k.Effort, string(k.Role)}
}

func (s *requestSums) add(e *count.Publication) {
	s.Tokens.add(e.Time, tokensByKind(&e.Request.Tokens))
	s.Requests.add(e.Requests(), e.Time)
	s.Reasoning.add(e.Request.Tokens.Reasoning, e.Time)
	if e.Price.Priced {
		s.Cost.add(e.Time, costByKind(&e.Price.Cost))
	}
	if fee := e.Price.Cost.WebSearch; fee > 0 {
		s.WebSearch.add(int64(fee), e.Time)
	}
	if e.Rates.Credits.Known || e.Price.Cost.Credits > 0 {
		s.Credits.add(int64(e.Price.Cost.Credits), e.Time)
	}
}

// collectCost adds the fees as one more kind, where there are any.
func (s *requestSums) collectCost(f *Family, labels []string) {
	s.Cost.collect(f, perNano, labels...)
	if s.WebSearch.Since != 0 {
		s.WebSearch.collectUSD(f, append(slices.Clip(labels), "web_search")...)
	}
}

type requestSizes struct{ Input, Output, Cost histogram }

type projectKey struct {
	Project, Model string
	Role           usage.Role
}

type projectSums struct{ Tokens, Cost counter }

func (s *projectSums) add(e *count.Publication) {
	s.Tokens.add(e.Request.Tokens.Total(), e.Time)
	if e.Price.Priced {
		s.Cost.add(int64(e.Price.Cost.Total()), e.Time)
	}
}

func (s *projectSums) collect(tokens, cost *Family, o query.Origin, k projectKey) {
	labels := []string{o.Agent, o.Home, k.Project, k.Model, string(k.Role)}
	s.Tokens.collect(tokens, labels...)
	s.Cost.collectUSD(cost, labels...)
}

type tierKey struct{ Model, Tier string }

func (l *lifetime) add(e *count.Publication, m *histogramMetrics) {
	r, published := &e.Request, &e.Price
	model := modelKey{r.Model, r.Fallback}
	key := requestKey{r.Model, r.Fallback, r.Tier, r.Effort, e.Session.Role}
	project := projectKey{e.Session.Project, r.Model, e.Session.Role}
	if e.Retracts {
		l.Retracted.at(key).add(e)
		if project.Project != "" {
			l.RetractedProjects.at(project).add(e)
		}
		return
	}
	l.Requests.at(key).add(e)
	if published.Priced {
		l.Savings.at(r.Model).add(int64(published.Cost.CacheSavings), e.Time)
	} else {
		l.Unpriced.at(tierKey{r.Model, r.Tier}).add(r.Tokens.Total(), e.Time)
	}
	if project.Project != "" {
		l.Projects.at(project).add(e)
	}
	l.addWaste(e)
	l.GenAI.add(e, m.GenAI)
	if e.Final {
		sizes := l.Models.at(model)
		sizes.Input.observe(m.Input, e.Whole.Input, perToken, e.Time)
		sizes.Output.observe(m.Output, e.Whole.Output, perToken, e.Time)
		if published.Priced {
			sizes.Cost.observe(m.Cost, int64(published.Whole), perNano, e.Time)
		}
	}
}

func (l *lifetime) collect(b *Builder, o query.Origin) {
	l.GenAI.collect(b, o)
	l.collectWaste(b, o)
	l.Context.collect(b, o)
	for k, sums := range l.Requests.All {
		labels := k.labels(o)
		sums.Tokens.collect(b.Family("codex.usage.tokens"), perToken, labels...)
		sums.collectCost(b.Family("codex.usage.cost.usd"), labels)
		sums.Credits.collectCredits(b.Family("codex.usage.credits"), labels...)
		sums.Requests.collect(b.Family("codex.usage.requests"), labels...)
		sums.Reasoning.collect(b.Family("codex.usage.reasoning_tokens"), labels...)
	}
	for k, sums := range l.Retracted {
		labels := k.labels(o)
		sums.Tokens.collect(b.Family("codex.usage.retracted.tokens"), perToken, labels...)
		sums.collectCost(b.Family("codex.usage.retracted.cost.usd"), labels)
		sums.Credits.collectCredits(b.Family("codex.usage.retracted.credits"), labels...)
		sums.Requests.collect(b.Family("codex.usage.retracted.requests"), labels...)
	}
	for k, sizes := range l.Models.All {
		labels := []string{o.Agent, o.Home, k.Model, strconv.FormatBool(k.Fallback)}
		b.Family("codex.usage.request.input_tokens").distribution(&sizes.Input, labels...)
		b.Family("codex.usage.request.output_tokens").distribution(&sizes.Output, labels...)
		b.Family("codex.usage.request.cost.usd").distribution(&sizes.Cost, labels...)
	}
	for k, sums := range l.Projects.All {
		sums.collect(b.Family("codex.usage.project.tokens"), b.Family("codex.usage.project.cost.usd"), o, k)
	}
	for k, sums := range l.RetractedProjects {
		sums.collect(b.Family("codex.usage.retracted.project.tokens"), b.Family("codex.usage.retracted.project.cost.usd"), o, k)
	}
	for k, tokens := range l.Unpriced {
		tokens.collect(b.Family("codex.usage.unpriced_tokens"), o.Agent, o.Home, k.Model, k.Tier)
	}
	for model, saved := range l.Savings.All {
		saved.collectUSD(b.Family("codex.usage.cache_savings.usd"), o.Agent, o.Home, model)
	}
}
