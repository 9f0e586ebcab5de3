global:
  scrape_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: codex-exporter
    static_configs:
      - targets: ["exporter:19464"]
