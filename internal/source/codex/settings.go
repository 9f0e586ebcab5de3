package codex

import (
	"cmp"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
)

// settings are the keys of Codex's configuration that label a request.
type settings struct {
	Model    string `toml:"model"`
	Effort   string `toml:"model_reasoning_effort"`
	Tier     string `toml:"service_tier"`
	Profile  string `toml:"profile"`
	Provider string `toml:"model_provider"`
}

// over returns s, with the keys that it lacks taken from a lower layer.
func (s settings) over(lower settings) settings {
	return settings{
		Model: cmp.Or(s.Model, lower.Model), Effort: cmp.Or(s.Effort, lower.Effort), Tier: cmp.Or(s.Tier, lower.Tier),
		Profile: cmp.Or(s.Profile, lower.Profile), Provider: cmp.Or(s.Provider, lower.Provider),
	}
}

type configFile struct {
	settings
	// Profiles is where older releases keep them.
	Profiles map[string]settings `toml:"profiles"`
	Projects map[string]struct {
		TrustLevel string `toml:"trust_level"`
	} `toml:"projects"`
}

// readConfig gives nothing for a file that Codex could not use either.
func readConfig(path string) (config configFile) {
	file, err := source.OpenRegular(path)
	if err != nil {
		return config
	}
	defer file.Close()
	if toml.NewDecoder(io.LimitReader(file, wholefile.MaxBytes)).Decode(&config) != nil {
		return configFile{}
	}
	return config
}

// systemFolder holds the configuration of all users.
func systemFolder(getenv func(string) string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(cmp.Or(getenv("ProgramData"), `C:\ProgramData`), "OpenAI", "Codex")
	}
	return "/etc/codex"
}

// settingsFor lays Codex's layers over each other: the system's file, the user's, the
// profile, a trusted project's files, --config, an administrator's file and --model.
func settingsFor(args *execArgs, system, home, dir string) settings {
	var user configFile
	if !args.ignoreUserConfig {
		user = readConfig(filepath.Join(home, "config.toml"))
	}
	managed := readConfig(filepath.Join(system, "managed_config.toml"))
	flags := settings{Model: args.model, Profile: args.profile}.over(managed.settings).over(overrides(args.overrides))
	chosen := user.over(readConfig(filepath.Join(system, "config.toml")).settings)
	if profile := cmp.Or(flags.Profile, user.Profile); profile != "" {
		chosen = user.withProfile(home, profile, chosen)
	}
	for _, folder := range user.trustedFolders(dir) {
		if folder := filepath.Join(folder, ".codex"); folder != home {
			chosen = readConfig(filepath.Join(folder, "config.toml")).over(chosen)
		}
	}
	if args.oss {
		chosen.Model = "" // The local provider's default takes its place.
		chosen.Provider = args.localProvider
	} else if isHome(home) {
		chosen.Provider = cmp.Or(chosen.Provider, "openai")
	}
	return flags.over(chosen)
}

// withProfile lays a profile over some settings. Newer releases keep it in a file of its own.
func (c *configFile) withProfile(home, profile string, lower settings) settings {
	return readConfig(profilePath(home, profile)).over(c.Profiles[profile]).over(lower)
}

func profilePath(home, profile string) string { return filepath.Join(home, profile+".config.toml") }

// trustedFolders returns the folders from the repository's root down to dir, as far as the user trusts them.
func (c *configFile) trustedFolders(dir string) []string {
	folders := []string{dir}
	for at := dir; !source.HasAny(at, ".git"); folders = append(folders, at) {
		if at == filepath.Dir(at) {
			folders = folders[:1]
			break
		}
		at = filepath.Dir(at)
	}
	slices.Reverse(folders)
	root := folders[0]
	return slices.DeleteFunc(folders, func(folder string) bool {
		return cmp.Or(c.Projects[folder].TrustLevel, c.Projects[root].TrustLevel) != "trusted"
	})
}

// overrides reads KEY=VALUE texts. A value is TOML, or else a bare string.
func overrides(texts []string) (s settings) {
	for _, text := range texts {
		key, value, _ := strings.Cut(text, "=")
		value = strings.Trim(strings.TrimSpace(value), `"'`)
		switch strings.TrimSpace(key) {
		case "model":
			s.Model = value
		case "model_reasoning_effort":
			s.Effort = value
		case "service_tier":
			s.Tier = value
		case "model_provider":
			s.Provider = value
		case "profile":
			s.Profile = value
		}
	}
	return s
}
