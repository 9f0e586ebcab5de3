# Prometheus alert rules for codex-exporter. They work on scraped and on pushed series.
# After a change: promtool test rules alerts_test.yaml
groups:
  - name: codex-spend
    rules:
      - alert: CodexBudgetNearlySpent
        expr: codex_usage_budget_used_ratio >= 0.8 < 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has spent {{ $value | humanizePercentage }} of its budget for the {{ $labels.period }}."

      - alert: CodexBudgetSpent
        expr: codex_usage_budget_used_ratio >= 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has spent {{ $value | humanizePercentage }} of its budget for the {{ $labels.period }}."

      # Set the threshold, in USD, above your dearest ordinary hour. The first sample above it fires.
      - alert: CodexRunawaySession
        expr: codex_usage_dearest_session_cost_usd > 50
        labels:
          severity: warning
        annotations:
          summary: 'Session {{ $labels.session }} on {{ $labels.instance }} has cost ${{ printf "%.0f" $value }} in an hour.'

      # Each poll sends the whole context again. A few are normal, so there is a least number.
      - alert: CodexSessionMostlyPolling
        expr: |
          (sum without (model, fallback) (increase(codex_usage_session_polling_requests_total[30m])) >= 20)
          / sum without (model, fallback) (increase(codex_usage_session_requests_total[30m])) > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the recent requests of session {{ $labels.session }} on {{ $labels.instance }} only waited."

      # increase() misses the first request of a new model, so new series count too,
      # unless the exporter was away and they may be old history.
      - alert: CodexUnpricedUsage
        expr: |
          increase(codex_usage_unpriced_tokens_total[1h]) > 0
          or (
            (codex_usage_unpriced_tokens_total > 0 unless codex_usage_unpriced_tokens_total offset 1h)
            and on (job, instance) codex_exporter_ready offset 1h == 1
          )
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has no price for {{ $labels.model }} at tier {{ $labels.tier }}, so its spend is too low. Add one at prices_url, or run codex-exporter prices update there."

      - alert: CodexPriceTableStale
        expr: time() - codex_exporter_prices_timestamp_seconds > 90 * 86400
        labels:
          severity: info
        annotations:
          summary: "The prices on {{ $labels.instance }} are over 90 days old. Upgrade the exporter, or run codex-exporter prices update."

  - name: codex-rate-limits
    rules:
      - alert: CodexRateLimitNearlyUsed
        expr: codex_usage_rate_limit_used_ratio >= 0.9
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.window }} limit of {{ $labels.home }} on {{ $labels.instance }} is {{ $value | humanizePercentage }} used."

      # More of the quota has gone than of the window. The pace is the whole window's,
      # because one busy hour says little about a week. A label cannot be read as a
      # number, so the lengths are listed.
      - alert: CodexRateLimitWillRunOut
        expr: |
          (codex_usage_rate_limit_used_ratio >= 0.5 < 0.9)
          > 1 - (codex_usage_rate_limit_reset_timestamp_seconds - time())
            / on (window) group_left () (
                 label_replace(vector(5 * 3600), "window", "5h", "", "")
              or label_replace(vector(86400), "window", "1d", "", "")
              or label_replace(vector(7 * 86400), "window", "7d", "", "")
              or label_replace(vector(30 * 86400), "window", "30d", "", "")
            )
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "The {{ $labels.window }} limit of {{ $labels.home }} on {{ $labels.instance }} is {{ $value | humanizePercentage }} used, and at this pace runs out before it resets."

  - name: codex-exporter
    rules:
      # "for" outlasts the range, so one failure that a retry mends does not fire.
      - alert: CodexExporterFailing
        expr: increase(codex_exporter_errors_total[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The exporter on {{ $labels.instance }} keeps failing at the stage {{ $labels.stage }}. Its log has the cause."

      # The time of the sample, not of the rule: a pushed series lingers after its machine sleeps.
      - alert: CodexExporterStalled
        expr: timestamp(codex_exporter_last_sweep_timestamp_seconds) - codex_exporter_last_sweep_timestamp_seconds > 900
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The exporter on {{ $labels.instance }} runs, but has not finished a look at the logs for a long time."

      - alert: CodexExporterSkippingLines
        expr: increase(codex_exporter_skipped_lines_total[1h]) > 0 and on (job, instance) codex_exporter_ready offset 1h == 1
        labels:
          severity: info
        annotations:
          summary: "The exporter on {{ $labels.instance }} has skipped log lines ({{ $labels.reason }}), so usage may be missing. Its log names the files."

      # It lasts until the loss is acknowledged, also while the machine sleeps.
      - alert: CodexLedgerLoss
        expr: last_over_time(codex_exporter_ledger_losses[3d]) > 0
        labels:
          severity: critical
        annotations:
          summary: "The ledger on {{ $labels.instance }} was damaged or gone, so history may be missing. Run codex-exporter ledger check there."

      - alert: CodexRecordsRejected
        expr: max_over_time(codex_exporter_otlp_records_total{result="rejected"}[1d]) > 0
        labels:
          severity: critical
        annotations:
          summary: "Records of {{ $labels.instance }} were rejected, and are missing from the statement. Its log has the cause; then start it with --resend-records."

      - alert: CodexRecordsDelayed
        expr: increase(codex_exporter_otlp_records_total{result="deferred"}[15m]) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The exporter on {{ $labels.instance }} has been unable to send its records for an hour. They wait in its ledger."

      - alert: CodexExporterReloadFailed
        expr: codex_exporter_config_reload_successful == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The exporter on {{ $labels.instance }} refused its new settings, and runs on the old ones."
