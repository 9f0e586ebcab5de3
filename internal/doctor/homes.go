package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

const codex = "codex"

type home struct {
	source.Home
	source.Listing
}

func listHomes(found agents.Found) (homes []home) {
	for _, spec := range found.Homes {
		if !slices.ContainsFunc(homes, func(h home) bool { return h.SameAs(&spec) }) {
			homes = append(homes, home{spec, spec.Source.List()})
		}
	}
	return homes
}

func (e *Exam) checkHomes(found agents.Found, homes []home, t *holdings) check {
	c := check{name: "homes"}
	anyLogs := t.all.Requests > 0 || slices.ContainsFunc(homes, func(h home) bool { return len(h.Logs) > 0 })
	for _, m := range found.Missing {
		level, cause := Problem, "does not exist"
		if !m.Named && anyLogs {
			level = Note
		}
		if pathErr, ok := errors.AsType[*fs.PathError](m.Err); !ok {
			cause = "matches no folder"
		} else if !errors.Is(m.Err, fs.ErrNotExist) {
			cause = "cannot be read: " + pathErr.Err.Error()
		}
		c.add(level, "The home %s %s", m.Path, cause).Advice = e.homeAdvice()
	}
	if len(found.Missing) == 0 && !slices.ContainsFunc(homes, func(h home) bool { return h.Path != "" }) {
		c.add(Problem, "No agent's home was found").Advice = e.homeAdvice()
	}
	for _, h := range homes {
		if !slices.ContainsFunc(found.Missing, func(m agents.Missing) bool { return m.Path == h.Path }) {
			e.checkHome(&c, h)
		}
	}
	var closed []string
	for _, p := range found.Unreadable {
		closed = append(closed, describe(p.Path, p.Err))
	}
	c.addList(Problem, closed, "path", "that a pattern cannot look into, so a home there is not counted",
		"Give this user the right to read them, or name the other homes one by one.")
	e.checkUnread(&c, homes)
	return c
}

func (e *Exam) homeAdvice() string {
	return fmt.Sprintf("Name the folder that holds sessions/ with --codex-home, CODEX_HOME or the key homes (now set by: %s).", e.Config.Origin("homes"))
}

func (e *Exam) checkHome(c *check, h home) {
	var size uint64
	for _, log := range h.Logs {
		size += uint64(max(log.Stamp.Size, 0))
	}
	switch {
	case h.Path == "": // the spool, which most people never use
		if len(h.Logs) > 0 {
			c.add(OK, "%s recorded by run, %s", human.Plural(len(h.Logs), "stream"), humanize.IBytes(size))
		}
	case len(h.Logs) > 0:
		c.add(OK, "%s (%s): %s, %s", h.Path, h.Agent, human.Plural(len(h.Logs), "log"), humanize.IBytes(size))
	case len(h.Problems) > 0:
	case !isDir(h.Path):
		c.add(Problem, "The home %s is not a folder", h.Path).Advice = e.homeAdvice()
	case h.Agent != codex || isCodexHome(h.Path):
		c.add(Note, "%s (%s) has no logs yet", h.Path, h.Agent).Advice = "They appear with the agent's first turn. If it has run, it uses another home."
	case isCodexHome(filepath.Join(h.Path, ".codex")):
		c.add(Problem, "The home %s holds no logs, but there is a Codex home in it", h.Path).Advice = "Name " + filepath.Join(h.Path, ".codex") + " instead."
	default:
		c.add(Problem, "The home %s holds no logs, and is not a Codex home", h.Path).Advice = e.homeAdvice()
	}
	var unreadable []string
	for _, p := range h.Problems {
		unreadable = append(unreadable, describe(p.Path, p.Err))
	}
	c.addList(Problem, unreadable, "path", "that cannot be read", "Give this user the right to read them; serve tries again by itself. Only regular files are opened.")
}

// describe names a path once.
func describe(path string, err error) string {
	if strings.Contains(err.Error(), path) {
		return err.Error()
	}
	return path + ": " + err.Error()
}

func isCodexHome(dir string) bool {
	return slices.ContainsFunc([]string{"sessions", "archived_sessions", "config.toml", "auth.json"}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

// checkUnread looks for homes that the user may have forgotten. It opens no log of theirs.
func (e *Exam) checkUnread(c *check, homes []home) {
	unread := func(path string) bool {
		return isDir(path) && !slices.ContainsFunc(homes, func(h home) bool { return source.SameFile(h.Path, path) })
	}
	others := slices.DeleteFunc(agents.OtherCodexHomes(e.Env), func(path string) bool { return !unread(path) })
	c.addList(Note, others, "Codex home", "not being read", "To count several, repeat --codex-home, or list them in CODEX_HOME or under homes.")
	for _, off := range agents.FindOff(e.Config, e.Env) {
		text := "%s is installed (%s), but off"
		if off.HasLogs {
			text += ": its logs are not read, and are in no total or budget"
		}
		c.add(Note, text, off.Agent, off.Path).Advice =
			fmt.Sprintf("To count it, use --agents %s,%s or --agents auto.", strings.Join(e.Config.Agents, ","), off.Agent)
	}
}
