package codex

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
)

const hooksFile = "hooks.json"

// FirstWithRequestHooks is the release that brought the hooks PreModelRequest and PostModelRequest.
const FirstWithRequestHooks = "0.164.0"

func hooks() source.Hooks {
	return source.Hooks{
		File:  hooksFile,
		Trust: "Codex runs no hook until you trust it: start codex, and accept all of guard's hooks when it asks, or under /hooks.",
	}
}

// SystemFolder holds the configuration and the managed hooks of all users.
func SystemFolder(getenv func(string) string) string { return systemFolder(getenv) }

// hookSettings are the keys of Codex's TOML files that decide whether a hook runs.
type hookSettings struct {
	Features struct {
		Hooks *bool
		// OldHooks is the name that older releases gave the switch.
		OldHooks *bool `toml:"codex_hooks"`
	}
	ManagedOnly bool `toml:"allow_managed_hooks_only"`
	Hooks       struct {
		State map[string]struct {
			TrustedHash string `toml:"trusted_hash"`
			Enabled     *bool
		}
	}
}

func readHookSettings(path string) (settings hookSettings) {
	text, _ := wholefile.Read(path)
	_ = toml.Unmarshal(text, &settings) // What Codex cannot read, it does not trust.
	return settings
}

// HooksOffBy names the setting that turns off a home's hooks, or the system's managed ones. It is empty if there is none.
func HooksOffBy(system, home string, managed bool) string {
	requirements := filepath.Join(system, "requirements.toml")
	if !managed && readHookSettings(requirements).ManagedOnly {
		return "allow_managed_hooks_only in " + requirements
	}
	// The first of these layers that has the switch decides.
	layers := []string{requirements, filepath.Join(system, "managed_config.toml")}
	if home != "" {
		layers = append(layers, filepath.Join(home, "config.toml"))
	}
	for _, path := range append(layers, filepath.Join(system, "config.toml")) {
		features := readHookSettings(path).Features
		switch on := cmp.Or(features.Hooks, features.OldHooks); {
		case on == nil:
		case *on:
			return ""
		default:
			return "hooks = false under [features] in " + path
		}
	}
	return ""
}

// Hook is a command in a home's hooks.json.
type Hook struct {
	Event string
	// Group and Index give its place among the event's hooks.
	Group, Index           int
	Matcher                *string
	Command, StatusMessage string
	Timeout                int64
}

// Trusts reports whether the user has trusted a hook as it is now, and has not switched it off.
func Trusts(home string, h Hook) bool {
	event := strings.ToLower(regexp.MustCompile(`(.)([A-Z])`).ReplaceAllString(h.Event, "${1}_$2"))
	place := fmt.Sprintf("%s:%s:%d:%d", hooksFile, event, h.Group, h.Index)
	for key, state := range readHookSettings(filepath.Join(home, "config.toml")).Hooks.State {
		if dir, name := filepath.Split(key); name == place && source.SameFile(dir, home) {
			isOff := state.Enabled != nil && !*state.Enabled
			if state.TrustedHash == h.hash(event) && !isOff {
				return true
			}
		}
	}
	return false
}

// hash is Codex's fingerprint of a hook: that of compact JSON with sorted keys, and with the defaults filled in.
func (h Hook) hash(event string) string {
	const defaultTimeout = 600
	type handler struct {
		Async         bool   `json:"async"`
		Command       string `json:"command"`
		StatusMessage string `json:"statusMessage,omitzero"`
		Timeout       int64  `json:"timeout"`
		Type          string `json:"type"`
	}
	identity := struct {
		Event   string    `json:"event_name"`
		Hooks   []handler `json:"hooks"`
		Matcher *string   `json:"matcher,omitzero"`
	}{event, []handler{{Command: h.Command, StatusMessage: h.StatusMessage, Timeout: cmp.Or(h.Timeout, defaultTimeout), Type: "command"}}, h.Matcher}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(identity) // Texts and numbers cannot fail.
	return fmt.Sprintf("sha256:%x", sha256.Sum256(bytes.TrimSpace(text.Bytes())))
}

// LastRelease returns the release that began a home's newest session, or nothing.
func LastRelease(home string) string {
	// The names are dates, so the last match is the newest.
	logs, _ := fs.Glob(os.DirFS(home), "sessions/*/*/*/rollout-*.jsonl") // The pattern is sound.
	if len(logs) == 0 {
		return ""
	}
	file, err := source.OpenRegular(filepath.Join(home, logs[len(logs)-1]))
	if err != nil {
		return ""
	}
	defer file.Close()
	var first struct {
		Payload struct {
			Version string `json:"cli_version"`
		}
	}
	_ = json.NewDecoder(io.LimitReader(file, wholefile.MaxBytes)).Decode(&first) // Then the release is not known.
	return label.Clean(first.Payload.Version)
}
