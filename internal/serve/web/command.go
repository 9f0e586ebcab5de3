package web

import (
	"runtime"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/budget/hooks"
	"github.com/codex-exporter/codex-exporter/internal/config"
)

// CommandLine writes a command for the user's shell, with the flags that make it see what this exporter sees.
func (v *visit) CommandLine(command string) string {
	words := append([]string{"codex-exporter"}, strings.Fields(command)...)
	if !strings.HasSuffix(command, "--help") {
		words = append(words, v.ownFlags()...)
	}
	if command == "doctor" {
		words = append(words, v.serverFlags()...)
	}
	return hooks.Line(runtime.GOOS, words...)
}

// given reports whether a setting came from a flag or a variable, and so is not in a file that a command reads.
func (v *visit) given(key string) bool { return v.Config.Origin(key).Source >= config.FromEnv }

// serverFlags make doctor check this exporter's address.
func (v *visit) serverFlags() (flags []string) {
	if v.given("listen") {
		flags = append(flags, "--listen", v.Config.Listen)
	}
	if v.given("web.config_file") {
		flags = append(flags, "--web.config.file", v.Config.Web.ConfigFile)
	}
	return flags
}

// ownFlags names the files, homes and agents that a command would not find by itself.
// The user's shell may lack the exporter's variables, so those become flags too.
func (v *visit) ownFlags() (flags []string) {
	c := v.Config
	usual := config.Env{Home: v.UserHome}
	if c.File != "" && c.File != usual.DefaultFile() {
		flags = append(flags, "--config", c.File)
	}
	if !c.Origin("state_dir").InFile() && c.StateDir != usual.StateDir() {
		flags = append(flags, "--state-dir", c.StateDir)
	}
	if v.given("prices") {
		flags = append(flags, "--prices", c.Prices)
	}
	for _, home := range c.Homes {
		if v.given("homes") && home.Agent == "codex" {
			flags = append(flags, "--codex-home", strings.TrimPrefix(home.Name+"="+home.Path, "="))
		}
	}
	// A flag that names a home turns the other agents off, but CODEX_HOME does not.
	if v.given("agents") || c.Origin("homes").Source == config.FromEnv {
		flags = append(flags, "--agents", strings.Join(c.Agents, ","))
	}
	return flags
}
