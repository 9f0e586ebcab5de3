# For a backend that takes only deltas. Pass it as a second --config, after collector.yaml.
processors:
  cumulative_to_delta:
    # By default a series is forgotten after an hour, and a laptop sleeps longer.
    max_staleness: 0s

exporters:
  otlp_http:
    # A delta is made only once, so here it is the Collector that must try again.
    sending_queue:
      enabled: true
      num_consumers: 1
    retry_on_failure:
      enabled: true
      max_elapsed_time: 0s

service:
  pipelines:
    metrics:
      processors: [memory_limiter, cumulative_to_delta]
