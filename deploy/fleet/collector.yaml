# An OpenTelemetry Collector between a fleet and Prometheus. See docs/fleet.md.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:OTLP_HTTP_ADDRESS:-localhost:4318}
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDRESS:-localhost:4317}

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 1024

exporters:
  otlp_http:
    endpoint: ${env:STORE_OTLP_URL:-http://localhost:9090/api/v1/otlp}
    # With no queue, points stay in order and the store's refusal reaches the
    # machine that pushed. It has the totals, and tries again.
    sending_queue:
      enabled: false
    retry_on_failure:
      enabled: false

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
