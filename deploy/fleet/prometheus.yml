# Run with --web.enable-otlp-receiver --storage.tsdb.retention.time=400d. See docs/fleet.md.
global:
  # With a push every 4 minutes, an alert then fires within 5.
  evaluation_interval: 30s

rule_files: [../../dashboards/alerts.yaml]

storage:
  tsdb:
    # Takes backfilled history, and points from machines whose clocks are behind.
    out_of_order_time_window: 400d
