package main

const (
	listPrice     = " Cost is the API list price of the usage, or that of your price file, and not an invoice."
	whenCorrected = " A correction is subtracted at the time when it was made."
)

func overview() board {
	return board{
		name: "overview", title: "Codex: overview and spend", from: "now-24h", refresh: "1m",
		about:     "What coding agents have cost, and on which models." + listPrice,
		variables: commonFilters(),
		rows:      []row{spendSoFar(), spendOverTime(), whereItGoes(), tokens()},
	}
}

// soFar looks back only to the period's start. A longer look would add what a sleeping machine spent in the period before.
func soFar(title, gauge, unit, period string) visual {
	return panel{
		title: title, unit: unit, width: 4, empty: "None yet",
		about: "By each request's own time, so exact over sleep and downtime. Give the dashboard the exporter's time zone and week start.",
	}.number(sum(once(latest(byModel(gauge))))).TimeFrom(period).HideTimeOverride(true)
}

func spendSoFar() row {
	return row{"Spend so far", []visual{
		soFar("Today", "today_cost_usd", usd, "now/d"),
		soFar("This week", "this_week_cost_usd", usd, "now/w"),
		soFar("This month", "this_month_cost_usd", usd, "now/M"),
		panel{
			title: "All time", unit: usd, width: 4,
			about: "All history of the machines seen in this range, less what corrections have retracted." + listPrice,
		}.number(allTime(byModel, "cost_usd_total")),
		soFar("Tokens today", "today_tokens", count, "now/d"),
		panel{
			title: "Unpriced tokens", unit: count, width: 4, empty: "None",
			about: "All tokens that had no price when they were counted. Their cost is missing, not zero; `codex-exporter doctor` names the models.",
		}.signal(sum(once(latest(byModel("unpriced_tokens_total")))), 1, 1e9),
		panel{
			title: "Budgets used", unit: ratio, width: 8, empty: "No budget is set",
			about: "Spend against the exporter's `budgets` setting, for all agents and models. With several machines, the highest.",
		}.meters(aggregate("max", byInstance("codex_usage_budget_used_ratio"), "period"), "{{period}}", 0.8, 1),
		panel{
			title: "This month by agent", unit: usd, width: 8, empty: "None yet",
			about: "Exact spend since the month began.",
		}.ranking(top(10, sum(once(latest(byModel("this_month_cost_usd"))), "agent")), "{{agent}}").TimeFrom("now/M").HideTimeOverride(true),
		panel{
			title: "This month by model", unit: usd, width: 8, empty: "None yet",
			about: "Exact spend since the month began, for the ten dearest models.",
		}.ranking(top(10, sum(once(latest(byModel("this_month_cost_usd"))), "model")), "{{model}}").TimeFrom("now/M").HideTimeOverride(true),
	}}
}

func spendOverTime() row {
	cost := byModel("cost_usd_total")
	return row{"Spend over time", []visual{
		panel{
			title: "Spend since midnight", unit: usd, width: 12,
			about: "Starts from zero each day, so each peak is a day's exact total.",
		}.stack(over(sum(byModel("today_cost_usd"), "agent", "model"), "{{agent}} {{model}}")),
		panel{
			title: "Spend per hour", unit: usd, width: 12,
			about: "The pace of spending, by agent and model.",
		}.stack(over(perHour(cost, "agent", "model"), "{{agent}} {{model}}")),
		panel{
			title: "Spend per day", unit: usd, width: 16,
			about: "Estimated from the counters, so it includes history from `codex-exporter backfill`. It can be a few percent off on a machine that sleeps." + whenCorrected,
		}.days(perDay(byModel, "cost_usd_total", "model"), "{{model}}"),
		panel{
			title: "Spend per month", unit: usd, width: 8,
			about: "Exact, for this month and the two before.",
		}.ranking(sum(once(latest(byModel("monthly_cost_usd"))), "month"), "{{month}}"),
	}}
}

func whereItGoes() row {
	split := func(label, title, about string) visual {
		return panel{title: title, unit: usd, width: 6, about: about + " Estimated for this range." + whenCorrected}.
			ranking(top(10, netGrowth(byModel, "cost_usd_total", "[$__range]", label)), "{{"+label+"}}")
	}
	return row{"Where it goes", []visual{
		split("kind", "By kind of token", "Output includes reasoning."),
		split("tier", "By service tier", "Priority costs more than standard, and flex less."),
		split("effort", "By reasoning effort", "The effort that each turn asked for."),
		split("role", "By role", "The main thread, or the subagents and reviews that it started."),
		panel{
			title: "By what filled the context", unit: usd, width: 12,
			about: "Each request's cost, divided among what it read and wrote. Of all models. Estimated for this range." + whenCorrected,
		}.ranking(top(13, netGrowth(byAgent, "context_cost_usd_total", "[$__range]", "source")), "{{source}}"),
		panel{
			title: "By program, MCP server and instructions", unit: usd, width: 12,
			about: "What it cost to read their text, again with every request. Of all models. Estimated for this range." + whenCorrected,
		}.ranking(top(10, netGrowth(namedSources, "context_cost_usd_total", "[$__range]", "source", "name")), "{{source}} {{name}}"),
	}}
}

func namedSources(name string, matchers ...string) string {
	return byAgent(name, append(matchers, `name!=""`)...)
}

func tokens() row {
	return row{"Tokens and requests", []visual{
		panel{
			title: "Tokens per minute", unit: count, width: 8,
			about: "The kinds do not overlap, so the top of the stack is the total.",
		}.stack(over(perMinute(byModel("tokens_total"), "kind"), "{{kind}}")),
		panel{
			title: "Requests per minute", unit: count, width: 8,
			about: "Model requests that reported usage.",
		}.stack(over(perMinute(byModel("requests_total"), "agent", "model"), "{{agent}} {{model}}")),
		panel{
			title: "Input read from the cache", unit: ratio, width: 8,
			about: "The share of input tokens that was charged at the cached rate.",
		}.lines(over(sum(rate(byModel("tokens_total", `kind="cached_input"`)), "agent")+" / "+
			sum(rate(byModel("tokens_total", `kind!="output"`)), "agent"), "{{agent}}")).Max(1),
		panel{
			title: "Input tokens per request", unit: count, width: 8,
			about: "The size of the context that each request sends, cached tokens included.",
		}.spread("request_input_tokens"),
		panel{
			title: "Cost per request", unit: usd, width: 8,
			about: "Of priced requests.",
		}.spread("request_cost_usd").Decimals(3),
		panel{
			title: "Saved by the cache", unit: usd, width: 8,
			about: "What cached tokens would have cost more at the full input rate, over all time.",
		}.ranking(top(10, sum(once(latest(byModel("cache_savings_usd_total"))), "model")), "{{model}}"),
	}}
}
