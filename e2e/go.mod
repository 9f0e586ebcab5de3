module github.com/codex-exporter/codex-exporter/e2e

go 1.26.0
