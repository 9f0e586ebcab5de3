package hooks

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/codex-exporter/codex-exporter/internal/budget/guard"
	"github.com/codex-exporter/codex-exporter/internal/source/codex"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
)

// Level says whether a site's hooks will hold a budget.
type Level int

// The levels.
const (
	Working Level = iota
	Missing
	// Broken hooks name a program that is gone.
	Broken
	// Idle hooks are untrusted, turned off, or of an older install.
	Idle
)

// State is what can be told of a site's hooks from files alone. A flag or a project's settings can still turn them off.
type State struct {
	Level        Level
	Text, Advice string
	// SeesRequests says that the agent calls the hooks before and after each request.
	SeesRequests bool
}

// Check looks at the site's own hooks, and for a home also at the system's, which do as well.
func (s Site) Check() State {
	release := ""
	if s.Agent.Name == codexAgent && s.home != "" {
		release = codex.LastRelease(s.home)
	}
	state := s.check(release)
	if state.Level == Working || s.Shared {
		return state
	}
	system := s
	var err error
	if system.File, err = Read(s.systemPath); err != nil {
		return state
	}
	system.Shared = true
	if managed := system.check(release); managed.Level == Working || state.Level == Missing && managed.Level != Missing {
		return managed
	}
	return state
}

// check takes the release of Codex that was last used, if that is known.
func (s Site) check(release string) State {
	install := "Run 'codex-exporter guard install'"
	if s.Shared {
		install = "Have an administrator run 'codex-exporter guard install --system'"
	}
	ours := s.Ours()
	if len(ours) == 0 {
		return State{Level: Missing, Text: "Not installed in " + s.Path + ".", Advice: install + "."}
	}
	for _, e := range ours {
		if _, err := exec.LookPath(e.Program); err != nil {
			return State{Level: Broken, Text: fmt.Sprintf("The hook in %s cannot run %s.", s.Path, human.Printable(e.Program)), Advice: install + " again."}
		}
	}
	installed := "Installed in " + s.Path
	if s.isOutdated(ours) {
		return State{Level: Idle, Text: installed + ", but by an older release, or only in part.", Advice: install + " again."}
	}
	if setting := s.turnedOffBy(); setting != "" {
		return State{Level: Idle, Text: installed + ", but turned off by " + setting + ".", Advice: "Remove that setting."}
	}
	if s.Agent.Name != codexAgent {
		return State{Text: installed + ". At a limit, Claude Code's turn ends at its next tool call."}
	}
	isOld := release != "" && label.CompareVersions(release, codex.FirstWithRequestHooks) < 0
	if !s.Shared && !s.isTrusted(ours, isOld) {
		return State{Level: Idle, Text: installed + ", but not trusted or switched off.", Advice: s.Agent.Hooks.Trust}
	}
	if isOld {
		return State{
			Text:   fmt.Sprintf("%s. The last session was of Codex %s, which at a limit only has its prompts and tools refused.", installed, release),
			Advice: "Upgrade to Codex " + codex.FirstWithRequestHooks + " or later, to have a running turn stopped.",
		}
	}
	return State{Text: installed + ". At a limit, Codex " + codex.FirstWithRequestHooks + " or later sends no further request.", SeesRequests: true}
}

func (s Site) isOutdated(ours []Entry) bool {
	for _, event := range eventsOf(s.Agent.Name) {
		if !slices.ContainsFunc(ours, func(e Entry) bool { return e.Event == event.name }) {
			return true
		}
	}
	return slices.ContainsFunc(ours, func(e Entry) bool {
		endsHold := e.Event == guard.RequestEvent && e.Timeout < holdTimeout
		// Git Bash takes PowerShell's "&" for an error, and Claude Code then refuses every prompt.
		forPowerShell := s.Agent.Name == claudeAgent && strings.HasPrefix(e.Command, "& ")
		return endsHold || forPowerShell
	})
}

// isTrusted asks of an old release only the events that it knows.
func (s Site) isTrusted(ours []Entry, isOld bool) bool {
	return !slices.ContainsFunc(ours, func(e Entry) bool {
		known := !isOld || slices.Contains(commonEvents, eventNamed(e.Event))
		hook := codex.Hook{
			Event: e.Event, Group: e.Group, Index: e.Index, Matcher: e.Matcher,
			Command: e.Command, Timeout: e.Timeout, StatusMessage: e.StatusMessage,
		}
		return known && !codex.Trusts(s.home, hook)
	})
}

// turnedOffBy names the setting that keeps the site's hooks from running, if there is one.
func (s Site) turnedOffBy() string {
	if s.Agent.Name == codexAgent {
		return codex.HooksOffBy(filepath.Dir(s.systemPath), s.home, s.Shared)
	}
	// A user's own switch does not reach managed hooks.
	own := s.isSet("disableAllHooks")
	if s.Shared {
		return own
	}
	managed, err := Read(s.systemPath)
	if err != nil {
		return own
	}
	return cmp.Or(own, managed.isSet("disableAllHooks"), managed.isSet("allowManagedHooksOnly"))
}

// isSet returns a key and its place if the key is true, and else nothing.
func (f *File) isSet(key string) string {
	if gjson.Get(f.text, key).Type != gjson.True {
		return ""
	}
	return key + " in " + f.Path
}
