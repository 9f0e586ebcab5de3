# A lean config, the same for every machine of a fleet. On Linux it goes to
# /etc/codex-exporter/config.yaml. See docs/fleet.md for what to change in it.
agents: auto
listen: "off"
# So that a month ends at one instant everywhere, as in statement.sql.
timezone: UTC

# Your price file, with any discount, or LiteLLM's list. Each machine fetches it daily.
# prices_url: https://intranet.example.com/prices.yaml

# In US dollars, for each user. They raise alerts, and stop the agents that have the guard's hooks.
budgets:
  day: 200
  session: 100

otlp:
  endpoint: https://otel.example.com:4318
  records: true
  # The first day of the rollout. No record of an earlier request is sent.
  since: 2026-11-01
  # Prometheus takes a series for gone after 5 minutes.
  interval: 4m

labels:
  # Your repositories. All other work is counted as "other", and its names stay on the machine.
  repos: ["acme/*"]
  constant:
    team: ${TEAM:-unknown}
    user: ${USER:-${USERNAME:-unknown}}

# What is left: the counters of cost, requests and unpriced tokens with their
# retractions, the monthly gauges, the budgets, the last hour's dearest session,
# and the exporter's own metrics.
metrics:
  disable:
    - codex_usage_session_*
    - codex_usage_tokens_total
    - codex_usage_retracted_tokens_total
    - codex_usage_reasoning_tokens_total
    - codex_usage_cache_*
    - codex_usage_context_*
    - codex_usage_polling_*
    - codex_usage_*credits_*
    - codex_usage_*project_tokens_total
    - codex_usage_*project_cost_usd_total
    - codex_usage_request_*
    - codex_usage_active_sessions
    - codex_usage_today_*
    - codex_usage_this_*
    - codex_usage_turn*
    - codex_usage_tool_*
    - codex_usage_compactions_total
    - codex_usage_rate_limit_*
    - codex_usage_plan_info
