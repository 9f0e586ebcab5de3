// Package gateway is the codex-gateway command. A request passes through its
// packages in this order: server, then chat or responses (which share api), then
// history, then codex. They speak to each other in the types of exchange.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/internal/version"
)

// addrVariable gives the address if neither --listen nor the setting's own variable does.
const addrVariable = "CODEX_OPENAI_PROXY_ADDR"

const help = `codex-gateway serves OpenAI's Chat Completions and Responses APIs from your Codex,
and records their usage for codex-exporter.

Usage:
  codex-gateway [flags]

Flags:
`

// System is the process's surroundings.
type System struct {
	Env config.Env
	// Environ is the environment that Codex gets.
	Environ        []string
	Stdout, Stderr io.Writer
}

// Main runs the gateway until ctx ends, and returns the exit status.
func Main(ctx context.Context, args []string, system System) int {
	system.Stderr = human.SafeWriter(system.Stderr)
	err := run(ctx, args, system)
	if err == nil {
		return 0
	}
	fmt.Fprintln(system.Stderr, "codex-gateway:", err)
	if errors.Is(err, config.ErrInvalid) {
		return 2
	}
	return 1
}

func run(ctx context.Context, args []string, system System) error {
	var flags config.Flags
	set := newFlagSet(&flags)
	showHelp, showVersion := set.BoolP("help", "h", false, "show this help"), set.Bool("version", false, "show the version")
	err := set.Parse(args)
	switch {
	case err != nil:
		return config.Invalid(fmt.Errorf("%w; see --help", err))
	case *showHelp:
		_, err = fmt.Fprint(system.Stdout, help, set.FlagUsages())
		return err
	case *showVersion:
		_, err = fmt.Fprintln(system.Stdout, "codex-gateway", version.String())
		return err
	case set.NArg() > 0:
		return config.Invalid(fmt.Errorf("unexpected argument %q; see --help", set.Arg(0)))
	}
	settings, err := load(flags, system.Env)
	if err != nil {
		return err
	}
	return serve(ctx, settings, system)
}

func newFlagSet(flags *config.Flags) *pflag.FlagSet {
	set := pflag.NewFlagSet("codex-gateway", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	exporters := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Register(exporters)
	for _, name := range []string{"config", "log.level", "log.format"} {
		set.AddFlag(exporters.Lookup(name))
	}
	flags.Bind(set, "state-dir", "state_dir", "the exporter's state `DIR`, where usage is recorded (default codex-exporter in your state folder)")
	flags.Bind(set, "listen", "gateway.listen", "`HOST:PORT` to serve on; also $"+addrVariable)
	flags.Bind(set, "token-file", "gateway.token_file", "`FILE` of the bearer token, made if missing (default gateway/token in the state folder)")
	flags.Bind(set, "codex", "gateway.codex", "`PATH` of the Codex CLI (default codex on the PATH)")
	flags.Bind(set, "codex-home", "gateway.codex_home", "Codex's home `DIR` (default $CODEX_HOME, else ~/.codex)")
	flags.Bind(set, "alias", "gateway.aliases", "another name for a model, as `NAME=MODEL`; repeatable")
	flags.Bind(set, "pass-through", "gateway.pass_through", "give Codex the name of an unknown model, rather than answer 404")
	flags.Bind(set, "sandbox", "gateway.sandbox", "`MODE` that turns Codex's own tools on: read-only, workspace-write or danger-full-access")
	flags.Bind(set, "approval-policy", "gateway.approval_policy", "`POLICY` for those tools: never, on-request or untrusted")
	flags.Bind(set, "workdir", "gateway.workdir", "`DIR` in which those tools work (default an empty one)")
	flags.Bind(set, "extensions", "gateway.extensions", "leave on your Codex's MCP servers, plugins, apps, skills and hooks")
	flags.Bind(set, "max-concurrent", "gateway.max_concurrent", "`NUMBER` of requests at one time")
	flags.Bind(set, "log-requests", "gateway.log_requests", "log each request, without its content")
	return set
}

// load reads addrVariable as a second name of the address's variable.
func load(flags config.Flags, env config.Env) (config.Config, error) {
	own, getenv := config.EnvName("gateway.listen"), env.Getenv
	if getenv == nil || strings.TrimSpace(getenv(own)) != "" {
		return loadChecked(flags, env)
	}
	env.Getenv = func(name string) string {
		if name == own {
			name = addrVariable
		}
		return getenv(name)
	}
	settings, err := loadChecked(flags, env)
	if err != nil {
		err = config.Invalid(errors.New(strings.Replace(err.Error(), own, addrVariable, 1)))
	}
	return settings, err
}

func loadChecked(flags config.Flags, env config.Env) (config.Config, error) {
	settings, err := config.Load(flags, env)
	if err != nil {
		return settings, err
	}
	return settings, settings.CheckGateway()
}
