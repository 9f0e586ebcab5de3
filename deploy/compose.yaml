# The exporter, Prometheus and Grafana on one machine, reachable from it alone.
#
#   CODEX_USER=$(id -u):$(id -g) TZ=Europe/Berlin docker compose up --build
name: codex-exporter

services:
  exporter:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    user: ${CODEX_USER:-1000:1000}
    environment:
      CODEX_EXPORTER_TIMEZONE: ${TZ:-UTC}
      CODEX_EXPORTER_BUDGETS_DAY: ${CODEX_EXPORTER_BUDGETS_DAY:-0}
      CODEX_EXPORTER_BUDGETS_WEEK: ${CODEX_EXPORTER_BUDGETS_WEEK:-0}
      CODEX_EXPORTER_BUDGETS_MONTH: ${CODEX_EXPORTER_BUDGETS_MONTH:-0}
    volumes:
      - type: bind
        source: ${CODEX_HOME:-~/.codex}
        target: /codex
        read_only: true
        bind:
          create_host_path: false # or Docker would make it, owned by root
      - state:/state
    ports: ["127.0.0.1:19464:19464"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.16.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=400d
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../dashboards/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/codex-exporter.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/codex-exporter.yaml:ro
      - ../dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  state:
  prometheus:
  grafana:
