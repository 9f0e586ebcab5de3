# A lean config.yaml for each machine of a fleet. See docs/fleet.md.
listen: "off"
# The same on every machine, so that a month ends at one instant.
timezone: UTC

otlp:
  endpoint: https://otel.example.com:4318
  # Prometheus takes a series for gone after 5 minutes.
  interval: 4m

labels:
  project: "off"

# What is left: cost_usd_total, requests_total, unpriced_tokens_total,
# monthly_cost_usd, monthly_tokens, and the exporter's own metrics.
metrics:
  sessions: 0
  disable:
    - codex_usage_tokens_total
    - codex_usage_reasoning_tokens_total
    - codex_usage_cache_savings_usd_total
    - codex_usage_request_*
    - codex_usage_active_sessions
    - codex_usage_today_*
    - codex_usage_this_*
    - codex_usage_turn*
    - codex_usage_tool_*
    - codex_usage_compactions_total
    - codex_usage_rate_limit_*
    - codex_usage_credits_balance
    - codex_usage_plan_info
