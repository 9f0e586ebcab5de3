apiVersion: 1
providers:
  - name: codex-exporter
    folder: Codex
    type: file
    options:
      path: /etc/grafana/dashboards
