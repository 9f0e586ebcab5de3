// Command codex-exporter counts and prices what coding agents use, and serves it to Prometheus and OpenTelemetry.
package main

import (
	"os"

	"github.com/codex-exporter/codex-exporter/internal/cli"
)

func main() { os.Exit(cli.Main()) }
