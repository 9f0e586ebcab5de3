// Package codex is the source of a Codex home's rollouts.
package codex

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/codex"
)

const (
	activeDir     = "sessions"
	archivedDir   = "archived_sessions"
	rolloutFormat = "codex-rollout"
	xcodeHome     = "Library/Developer/Xcode/CodingAssistant/codex"
)

// Agent is Codex's entry in the registry.
func Agent() source.Agent {
	return source.Agent{
		Name:     "codex",
		Provider: source.Provider{Name: "openai", Operation: "chat", ModelPrefix: "gpt-"},
		// CODEX_HOME is a setting, so it comes through the config.
		Homes: func(_ func(string) string, userHome string) []string {
			return append([]string{filepath.Join(userHome, ".codex")}, source.Matches(userHome, xcodeHome)...)
		},
		HomeName: func(dir string) string {
			if strings.HasSuffix(filepath.ToSlash(dir), xcodeHome) {
				return "xcode-codex"
			}
			return ""
		},
		Signs:   []string{activeDir + "/*", archivedDir + "/*"},
		Open:    open,
		Titles:  titles,
		Hooks:   hooks(),
		Formats: []source.Format{Rollout(), execFormat(), appServerFormat()},
	}
}

// OtherHomes returns the homes of a second account, of Xcode and, under WSL, of Windows.
func OtherHomes(getenv func(string) string, userHome string) []string {
	dirs := source.Matches(userHome, ".codex*", xcodeHome)
	if getenv("WSL_DISTRO_NAME") != "" || getenv("WSL_INTEROP") != "" {
		// WSLENV can pass the profile in, from any drive.
		if profile := getenv("USERPROFILE"); filepath.IsAbs(profile) {
			dirs = append(dirs, filepath.Join(profile, ".codex"))
		} else {
			dirs = append(dirs, source.Matches("/mnt/c/Users", "*/.codex")...)
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !isHome(dir) })
}

// Rollout is the format of Codex's session logs.
func Rollout() source.Format {
	index := &threadIndex{}
	tiers := &configuredTiers{}
	return source.Format{Name: rolloutFormat, Revision: 3, Detect: codex.Detect, New: func(in source.Input) parser.Parser {
		p := index.newParser(in, 0)
		if in.Path != "" {
			p.ConfiguredTier = func(began time.Time) string { return tiers.at(HomeOf(in.Path), began) }
		}
		return p
	}}
}

func open(dir string, all []source.Format, otherHomes ...string) source.Source {
	f := folder(dir, all)
	f.OtherHomes = otherHomes
	return f
}

// folder is not made by a source.Layout, since Codex files its logs by date and moves them to an archive.
func folder(dir string, formats []source.Format) *source.Folder {
	return &source.Folder{
		Dir:         dir,
		Formats:     formats,
		Name:        LogName,
		Archive:     archivedDir,
		UsualFormat: rolloutFormat,
		IsUsual:     func(name string) bool { return strings.HasPrefix(name, "rollout-") },
		Older:       func(r source.Recent) func(string) bool { return older(dir, r) },
		Roots: func() []string {
			if isHome(dir) {
				return []string{activeDir, archivedDir}
			}
			return []string{"."}
		},
		Fresh: func(now time.Time) []string {
			if isHome(dir) {
				return daysAround(activeDir, now)
			}
			return daysAround(".", now)
		},
	}
}

// isHome tells a Codex home, which has other JSONL files too, from a mere folder of logs.
func isHome(dir string) bool {
	return source.HasAny(dir, activeDir, archivedDir, "config.toml", "auth.json")
}

// LogName is the same for a rollout that is archived or compressed.
func LogName(relative string) (string, bool) {
	name, ok := source.IsLogName(relative)
	if base := path.Base(name); ok && label.FirstUUID(base) != "" {
		return base, true
	}
	return name, ok
}

// daysAround returns a root's date folders for a time, in whatever zone Codex runs, and the root itself.
func daysAround(root string, t time.Time) (folders []string) {
	for _, offset := range []int{0, -1, 1} {
		folders = append(folders, filepath.Join(root, t.UTC().AddDate(0, 0, offset).Format(dayFolder)))
	}
	return append(folders, root)
}
