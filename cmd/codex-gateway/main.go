// Command codex-gateway serves the OpenAI API from the user's Codex, and meters it.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/gateway"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(gateway.Main(ctx, os.Args[1:], gateway.System{Env: config.OSEnv(), Environ: os.Environ(), Stdout: os.Stdout, Stderr: os.Stderr}))
}
