package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/codex"
	"github.com/codex-exporter/codex-exporter/internal/source/spool"
)

// SpoolHome is the label of usage that was seen only in a stream.
const SpoolHome = "run"

// Found is the homes that the settings name, as they are on disk now.
type Found struct {
	// Homes has the missing ones too, since the ledger may know their past. The spool is last.
	Homes   []source.Home
	Missing []Missing
	// Unreadable are the folders in which a pattern may have missed a home.
	Unreadable []source.Problem
}

// IsEmpty reports whether none of the agents' homes exists.
func (f Found) IsEmpty() bool {
	return !slices.ContainsFunc(f.Homes, func(home source.Home) bool {
		isMissing := slices.ContainsFunc(f.Missing, func(m Missing) bool { return m.Path == home.Path })
		return home.Path != "" && !isMissing
	})
}

// Missing is a home, or a pattern, for which there is no folder.
type Missing struct {
	Path string
	// Named is false for an agent's default home.
	Named bool
	Err   error
}

// Check rejects the names of agents that do not exist.
func Check(c *config.Config) error {
	var names []string
	for _, agent := range All() {
		names = append(names, agent.Name)
	}
	// The homes come first, since the agents may have been taken from them.
	for name, price := range c.Plans {
		if !slices.Contains(names, name) || price < 0 || price > 1e6 {
			return config.Invalid(fmt.Errorf("%s: give plans as AGENT: DOLLARS, from 0 to a million a month; the agents are %s", c.Origin("plans."+name), strings.Join(names, ", ")))
		}
	}
	for _, home := range c.Homes {
		if !slices.Contains(names, home.Agent) {
			return config.Invalid(fmt.Errorf("home %s: no agent is called %q; use %s", home.Path, home.Agent, strings.Join(names, ", ")))
		}
	}
	for _, name := range c.Agents {
		if name != config.AgentsAuto && !slices.Contains(names, name) {
			return config.Invalid(fmt.Errorf("%s: no agent is called %q; use %s, or auto", c.Origin("agents"), name, strings.Join(names, ", ")))
		}
	}
	return nil
}

// Find returns the homes to read. known gives the paths of an agent's homes
// that the ledger has: a pattern keeps matching those after they have gone.
func Find(c *config.Config, env config.Env, known func(agent string) []string) Found {
	var found Found
	formats := Formats()
	for _, agent := range All() {
		chosen := slices.Contains(c.Agents, agent.Name)
		if !chosen && !slices.Contains(c.Agents, config.AgentsAuto) {
			continue
		}
		first := len(found.Homes)
		homes, named := homesOf(agent, c, env)
		for _, home := range homes {
			paths, err := found.expand(home.Path, known(agent.Name))
			if !named && !chosen && err != nil && !slices.Contains(known(agent.Name), home.Path) {
				continue
			}
			if err != nil {
				found.Missing = append(found.Missing, Missing{Path: home.Path, Named: named, Err: err})
			}
			for _, path := range paths {
				found.Homes = append(found.Homes, source.Home{
					Agent: agent.Name, Path: path, Name: cmp.Or(home.Name, matched(home.Path, path)), AssumeTier: home.AssumeTier,
				})
			}
		}
		openAll(agent, found.Homes[first:], formats, c.Labels.Programs)
	}
	if len(found.Homes)+len(found.Missing) == 0 && slices.Contains(c.Agents, config.AgentsAuto) {
		// No agent is installed. Looking for Codex gives the user a path to check.
		onlyCodex := *c
		onlyCodex.Agents = []string{codex.Agent().Name}
		return Find(&onlyCodex, env, known)
	}
	if c.StateDir != "" {
		// The spool has no Path, so that the state folder can be moved.
		found.Homes = append(found.Homes, source.Home{Agent: SpoolHome, Name: SpoolHome, Source: spool.Open(c.StateDir, formats)})
	}
	return found
}

// openAll gives each of an agent's homes its source, which knows of the other homes.
func openAll(agent source.Agent, homes []source.Home, formats []source.Format, programs []string) {
	for i, home := range homes {
		var others []string
		for _, other := range homes {
			if other.Path != home.Path {
				others = append(others, other.Path)
			}
		}
		homes[i].Source = agent.Open(home.Path, formats, others...)
		if folder, ok := homes[i].Source.(*source.Folder); ok {
			folder.Context.Programs = programs
		}
	}
}

func homesOf(agent source.Agent, c *config.Config, env config.Env) (homes []config.Home, named bool) {
	for _, home := range c.Homes {
		if home.Agent == agent.Name {
			homes = append(homes, home)
		}
	}
	if len(homes) > 0 {
		return homes, true
	}
	for _, path := range DefaultHomes(agent, env) {
		homes = append(homes, config.Home{Path: path, Name: nameOf(agent, path)})
	}
	return homes, false
}

func nameOf(agent source.Agent, path string) string {
	if agent.HomeName == nil {
		return ""
	}
	return agent.HomeName(path)
}

// Off is an agent that the settings leave out, with a home of its own.
type Off struct {
	Agent, Path string
	HasLogs     bool
}

// FindOff returns the agents that are installed, but off. It opens no log.
func FindOff(c *config.Config, env config.Env) (all []Off) {
	for _, agent := range All() {
		if slices.Contains(c.Agents, agent.Name) || slices.Contains(c.Agents, config.AgentsAuto) {
			continue
		}
		homes, _ := homesOf(agent, c, env)
		var off Off
		for _, home := range homes {
			paths, err := new(Found).expand(home.Path, nil)
			for _, path := range paths {
				if err == nil && !off.HasLogs {
					info, err := os.Stat(path)
					isDatabase := err == nil && info.Mode().IsRegular()
					off = Off{Agent: agent.Name, Path: path, HasLogs: isDatabase || source.HasMatch(path, agent.Signs...)}
				}
			}
		}
		if off.Path != "" {
			all = append(all, off)
		}
	}
	return all
}

// Unread names the agents that are off, but have logs.
func Unread(c *config.Config, env config.Env) (names []string) {
	for _, off := range FindOff(c, env) {
		if off.HasLogs {
			names = append(names, off.Agent)
		}
	}
	return names
}

// UnreadNote tells the user of some Unread agents, in a sentence without its full stop.
func UnreadNote(names []string) string {
	return "Logs of " + strings.Join(names, ", ") + " are here, but not read, so no total or budget has them; --agents auto counts them"
}

// DefaultHomes returns where an agent keeps its logs in this environment.
func DefaultHomes(agent source.Agent, env config.Env) []string { return homesIn(env, agent.Homes) }

// OtherCodexHomes returns the homes that a second account or another program may have made. They are read only if named.
func OtherCodexHomes(env config.Env) []string { return homesIn(env, codex.OtherHomes) }

func homesIn(env config.Env, homes func(getenv func(string) string, userHome string) []string) (paths []string) {
	getenv := env.Getenv
	if getenv == nil {
		getenv = func(string) string { return "" }
	}
	for _, path := range homes(getenv, env.Home) {
		// With no home folder a relative path is no one's choice.
		if abs, err := filepath.Abs(path); err == nil && (env.Home != "" || filepath.IsAbs(path)) {
			paths = append(paths, abs)
		}
	}
	return paths
}

// expand returns the homes that a path or pattern stands for, and an error if none is on disk.
func (f *Found) expand(pattern string, known []string) ([]string, error) {
	_, err := os.Stat(pattern)
	if err == nil || !source.HasWildcard(pattern) || slices.Contains(known, pattern) {
		return []string{pattern}, err
	}
	var paths []string
	volume := filepath.VolumeName(pattern)
	for path, err := range source.Match(volume+string(filepath.Separator), filepath.ToSlash(pattern[len(volume):])) {
		if err != nil {
			f.Unreadable = append(f.Unreadable, source.Problem{Path: path, Err: err})
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			paths = append(paths, path)
		}
	}
	_, err = filepath.Match(pattern, "")
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("no folder matches %s", pattern)
	}
	for _, path := range known {
		if matches, _ := filepath.Match(pattern, path); matches && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// NoneKnown is Find's last argument for a command that has no ledger.
func NoneKnown(string) []string { return nil }

// matched returns the name of the folder that a pattern's last wildcard matched in a path, or nothing.
func matched(pattern, path string) string {
	if pattern == path {
		return ""
	}
	for ; pattern != filepath.Dir(pattern); pattern, path = filepath.Dir(pattern), filepath.Dir(path) {
		if source.HasWildcard(filepath.Base(pattern)) {
			return strings.TrimLeft(filepath.Base(path), ".")
		}
	}
	return ""
}
