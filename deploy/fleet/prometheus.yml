# Run with --web.enable-otlp-receiver --storage.tsdb.retention.time=400d. See docs/fleet.md.
storage:
  tsdb:
    # Takes backfilled history, and points from machines whose clocks are behind.
    out_of_order_time_window: 400d
