package hooks

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/source/codex"
)

// Site is a file in which an agent looks for hooks: that of one home, or the system's.
type Site struct {
	*File
	Agent source.Agent
	// home is empty for the system's file.
	home string
	// systemPath is the agent's file for all users.
	systemPath string
}

// HomeSites reads the file of each home whose agent has hooks.
// It leaves out the homes that a pattern matched, which may be other people's, and returns their paths.
func HomeSites(c *config.Config, env config.Env, homes []source.Home) (sites []Site, matched []string, err error) {
	for _, home := range homes {
		agent, hasHooks := agents.WithHooks(home.Agent)
		if !hasHooks || agent.Hooks.NotIn != nil && agent.Hooks.NotIn(home.Path) {
			continue
		}
		isNamed := slices.ContainsFunc(c.Homes, func(h config.Home) bool { return h.Path == home.Path })
		if !isNamed && !slices.Contains(agents.DefaultHomes(agent, env), home.Path) {
			matched = append(matched, home.Path)
			continue
		}
		file, err := Read(filepath.Join(home.Path, agent.Hooks.File))
		if err != nil {
			return nil, nil, err
		}
		sites = append(sites, Site{File: file, Agent: agent, home: home.Path, systemPath: systemPath(agent, env)})
	}
	return sites, matched, nil
}

// SystemSites reads the managed hooks of Codex and of Claude Code.
func SystemSites(env config.Env) (sites []Site, err error) {
	for _, name := range []string{codexAgent, claudeAgent} {
		agent, _ := agents.WithHooks(name)
		file, err := Read(systemPath(agent, env))
		if err != nil {
			return nil, err
		}
		file.Shared = true
		sites = append(sites, Site{File: file, Agent: agent, systemPath: file.Path})
	}
	return sites, nil
}

func systemPath(agent source.Agent, env config.Env) string {
	if agent.Name == codexAgent {
		return filepath.Join(codex.SystemFolder(env.Getenv), agent.Hooks.File)
	}
	dir := "/etc/claude-code"
	switch runtime.GOOS {
	case "darwin":
		dir = "/Library/Application Support/ClaudeCode"
	case "windows":
		dir = `C:\Program Files\ClaudeCode`
	}
	return filepath.Join(dir, "managed-settings.json")
}

// CheckOpenToAll refuses a program that other users cannot start, such as one in root's home.
func CheckOpenToAll(program string) error {
	if runtime.GOOS == "windows" {
		return nil // Its modes say nothing of other users.
	}
	target, err := filepath.EvalSymlinks(program)
	return cmp.Or(err, checkOpenPath(program), checkOpenPath(target))
}

func checkOpenPath(program string) error {
	for path := program; path != filepath.Dir(path); path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if info.Mode()&0o001 == 0 {
			return fmt.Errorf("other users cannot run %s, since %s is closed to them; install it in a folder such as /usr/local/bin", program, path)
		}
	}
	return nil
}
