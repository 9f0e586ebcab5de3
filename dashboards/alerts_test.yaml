# In each case the instance "a" fires, and the others must not. Time starts at 0.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: budgets
    interval: 1m
    input_series:
      - {series: 'codex_usage_budget_used_ratio{instance="a",period="day"}', values: 0.79 0.8 1.25}
      - {series: 'codex_usage_budget_used_ratio{instance="b",period="month"}', values: 0.5x2}
    alert_rule_test:
      - {alertname: CodexBudgetNearlySpent, eval_time: 0m}
      - alertname: CodexBudgetNearlySpent
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, period: day}
            exp_annotations: {summary: a has spent 80% of its budget for the day.}
      - {alertname: CodexBudgetNearlySpent, eval_time: 2m}
      - {alertname: CodexBudgetSpent, eval_time: 1m}
      - alertname: CodexBudgetSpent
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, period: day}
            exp_annotations: {summary: a has spent 125% of its budget for the day.}

  - name: a runaway session that is first seen at its whole cost, and an ordinary one
    interval: 1m
    input_series:
      - {series: 'codex_usage_dearest_session_cost_usd{instance="a",session="s1"}', values: _x4 60}
      - {series: 'codex_usage_dearest_session_cost_usd{instance="b",session="s2"}', values: 0+10x4}
    alert_rule_test:
      - {alertname: CodexRunawaySession, eval_time: 3m}
      - alertname: CodexRunawaySession
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, session: s1}
            exp_annotations: {summary: Session s1 on a has cost $60 in an hour.}

  - name: unpriced usage that grows or is new, and history that a new exporter finds
    interval: 1m
    input_series:
      - {series: 'codex_exporter_ready{instance="a"}', values: 1x200}
      - {series: 'codex_usage_unpriced_tokens_total{instance="a",model="old",tier="standard"}', values: 500x70 900x129}
      - {series: 'codex_usage_unpriced_tokens_total{instance="a",model="new",tier="flex"}', values: _x70 100x130}
      - {series: 'codex_exporter_ready{instance="b"}', values: _x70 1x130}
      - {series: 'codex_usage_unpriced_tokens_total{instance="b",model="old",tier="standard"}', values: _x70 500x130}
    alert_rule_test:
      - {alertname: CodexUnpricedUsage, eval_time: 65m}
      - alertname: CodexUnpricedUsage
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, model: old, tier: standard}
            exp_annotations: {summary: "a has no price for old at tier standard, so its spend is too low. Add one at prices_url, or run codex-exporter prices update there."}
          - exp_labels: {severity: warning, instance: a, model: new, tier: flex}
            exp_annotations: {summary: "a has no price for new at tier flex, so its spend is too low. Add one at prices_url, or run codex-exporter prices update there."}
      - {alertname: CodexUnpricedUsage, eval_time: 140m}

  - name: prices that turn 90 days old after one minute
    interval: 1m
    input_series:
      - {series: 'codex_exporter_prices_timestamp_seconds{instance="a"}', values: -7775940x2}
    alert_rule_test:
      - {alertname: CodexPriceTableStale, eval_time: 1m}
      - alertname: CodexPriceTableStale
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations: {summary: "The prices on a are over 90 days old. Upgrade the exporter, or run codex-exporter prices update."}

  - name: a limit fills, and resets
    interval: 1m
    input_series:
      - {series: 'codex_usage_rate_limit_used_ratio{instance="a",home="codex",window="5h"}', values: 0.89 0.95 0}
    alert_rule_test:
      - {alertname: CodexRateLimitNearlyUsed, eval_time: 0m}
      - alertname: CodexRateLimitNearlyUsed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, home: codex, window: 5h}
            exp_annotations: {summary: The 5h limit of codex on a is 95% used.}
      - {alertname: CodexRateLimitNearlyUsed, eval_time: 2m}

  - name: 60% used with four days or three hours to go, with one day to go, and a quick start
    interval: 1m
    input_series:
      - {series: 'codex_usage_rate_limit_used_ratio{instance="a",home="codex",window="7d"}', values: 0.6x60}
      - {series: 'codex_usage_rate_limit_reset_timestamp_seconds{instance="a",home="codex",window="7d"}', values: 345600x60}
      - {series: 'codex_usage_rate_limit_used_ratio{instance="a",home="codex",window="5h"}', values: 0.6x60}
      - {series: 'codex_usage_rate_limit_reset_timestamp_seconds{instance="a",home="codex",window="5h"}', values: 10800x60}
      - {series: 'codex_usage_rate_limit_used_ratio{instance="b",home="codex",window="7d"}', values: 0.6x60}
      - {series: 'codex_usage_rate_limit_reset_timestamp_seconds{instance="b",home="codex",window="7d"}', values: 86400x60}
      - {series: 'codex_usage_rate_limit_used_ratio{instance="c",home="codex",window="7d"}', values: 0.1x60}
      - {series: 'codex_usage_rate_limit_reset_timestamp_seconds{instance="c",home="codex",window="7d"}', values: 600000x60}
    alert_rule_test:
      - {alertname: CodexRateLimitWillRunOut, eval_time: 5m}
      - alertname: CodexRateLimitWillRunOut
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, home: codex, window: 7d}
            exp_annotations: {summary: "The 7d limit of codex on a is 60% used, and at this pace runs out before it resets."}
          - exp_labels: {severity: info, instance: a, home: codex, window: 5h}
            exp_annotations: {summary: "The 5h limit of codex on a is 60% used, and at this pace runs out before it resets."}

  - name: errors that go on, and a single one
    interval: 1m
    input_series:
      - {series: 'codex_exporter_errors_total{instance="a",stage="save"}', values: 0+3x30}
      - {series: 'codex_exporter_errors_total{instance="b",stage="read"}', values: 0 1x29}
    alert_rule_test:
      - {alertname: CodexExporterFailing, eval_time: 8m}
      - alertname: CodexExporterFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, stage: save}
            exp_annotations: {summary: The exporter on a keeps failing at the stage save. Its log has the cause.}

  - name: sweeps that stop, that go on, and a machine that sleeps
    interval: 1m
    input_series:
      - {series: 'codex_exporter_last_sweep_timestamp_seconds{instance="a"}', values: 60x40}
      - {series: 'codex_exporter_last_sweep_timestamp_seconds{instance="b"}', values: 0+60x40}
      - {series: 'codex_exporter_last_sweep_timestamp_seconds{instance="c"}', values: 0+60x3}
    alert_rule_test:
      - {alertname: CodexExporterStalled, eval_time: 20m}
      - alertname: CodexExporterStalled
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The exporter on a runs, but has not finished a look at the logs for a long time."}

  - name: lines skipped now, and in the history that a first scan reads
    interval: 1m
    input_series:
      - {series: 'codex_exporter_ready{instance="a"}', values: 1x80}
      - {series: 'codex_exporter_skipped_lines_total{instance="a",reason="malformed"}', values: 0x70 2x9}
      - {series: 'codex_exporter_ready{instance="b"}', values: _x60 0 1x19}
      - {series: 'codex_exporter_skipped_lines_total{instance="b",reason="malformed"}', values: _x60 0 7x19}
    alert_rule_test:
      - {alertname: CodexExporterSkippingLines, eval_time: 65m}
      - alertname: CodexExporterSkippingLines
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, reason: malformed}
            exp_annotations: {summary: "The exporter on a has skipped log lines (malformed), so usage may be missing. Its log names the files."}

  - name: a refused reload, and one that is mended in time
    interval: 1m
    input_series:
      - {series: 'codex_exporter_config_reload_successful{instance="a"}', values: 1 0x14}
      - {series: 'codex_exporter_config_reload_successful{instance="b"}', values: 1 0x3 1x10}
    alert_rule_test:
      - {alertname: CodexExporterReloadFailed, eval_time: 4m}
      - alertname: CodexExporterReloadFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The exporter on a refused its new settings, and runs on the old ones."}

  - name: a loss on a machine that then sleeps, and one that is acknowledged
    interval: 1m
    input_series:
      - {series: 'codex_exporter_ledger_losses{instance="a"}', values: 0 1}
      - {series: 'codex_exporter_ledger_losses{instance="b"}', values: 0 1 0}
    alert_rule_test:
      - {alertname: CodexLedgerLoss, eval_time: 0m}
      - alertname: CodexLedgerLoss
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "The ledger on a was damaged or gone, so history may be missing. Run codex-exporter ledger check there."}

  - name: records that are rejected or keep waiting, and a short outage
    interval: 1m
    input_series:
      - {series: 'codex_exporter_otlp_records_total{instance="a",result="rejected"}', values: _x5 3x80}
      - {series: 'codex_exporter_otlp_records_total{instance="a",result="deferred"}', values: 0+2x85}
      - {series: 'codex_exporter_otlp_records_total{instance="b",result="rejected"}', values: 0x85}
      - {series: 'codex_exporter_otlp_records_total{instance="b",result="deferred"}', values: 0+2x10 20x74}
    alert_rule_test:
      - {alertname: CodexRecordsRejected, eval_time: 2m}
      - alertname: CodexRecordsRejected
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, result: rejected}
            exp_annotations: {summary: "Records of a were rejected, and are missing from the statement. Its log has the cause; then start it with --resend-records."}
      - {alertname: CodexRecordsDelayed, eval_time: 30m}
      - alertname: CodexRecordsDelayed
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, result: deferred}
            exp_annotations: {summary: "The exporter on a has been unable to send its records for an hour. They wait in its ledger."}

  - name: a session that mostly polls, one that polls a little, and one with few requests
    interval: 1m
    input_series:
      - {series: 'codex_usage_session_requests_total{instance="a",session="polls",model="m"}', values: 0+4x40}
      - {series: 'codex_usage_session_polling_requests_total{instance="a",session="polls",model="m"}', values: 0+3x40}
      - {series: 'codex_usage_session_requests_total{instance="a",session="works",model="m"}', values: 0+4x40}
      - {series: 'codex_usage_session_polling_requests_total{instance="a",session="works",model="m"}', values: 0+1x40}
      - {series: 'codex_usage_session_requests_total{instance="a",session="slow",model="m"}', values: 0+0.5x40}
      - {series: 'codex_usage_session_polling_requests_total{instance="a",session="slow",model="m"}', values: 0+0.5x40}
    alert_rule_test:
      - {alertname: CodexSessionMostlyPolling, eval_time: 8m}
      - alertname: CodexSessionMostlyPolling
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, session: polls}
            exp_annotations: {summary: "75% of the recent requests of session polls on a only waited."}
