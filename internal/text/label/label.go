// Package label turns text from logs into values that are safe to keep and to show.
package label

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"unicode/utf8"
)

const maxBytes = 128

// Clean returns text as valid UTF-8 of at most 128 bytes.
func Clean[T string | []byte](text T) string {
	s := string(text[:min(len(text), maxBytes+utf8.UTFMax)])
	// The check alone is much quicker.
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	if len(s) <= maxBytes {
		return s
	}
	end := maxBytes
	for !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// Set stores the cleaned text, unless it is empty. It allocates only for a change.
func Set(value *string, text []byte) {
	if len(text) > 0 && *value != string(text) {
		*value = Clean(text)
	}
}

// Chat is the project of a chat that has none.
const Chat = "chat"

// chatFolder is where Codex's desktop app runs such a chat: in DATE/NAME, or earlier in DATE-NAME.
// NAME is made of the prompt's first words.
var chatFolder = regexp.MustCompile(`(?i)(^|[/\\])Documents[/\\]+Codex[/\\]+\d{4}-\d\d-\d\d[-/\\]`)

// onWindowsDrive matches the paths in which case does not matter, so that agents log one folder in several spellings.
var onWindowsDrive = regexp.MustCompile(`(?i)^((\\\\\?\\|/)?[a-z]:[/\\]|/(mnt|cygdrive)/[a-z]/)`)

var datedName = regexp.MustCompile(`^\d{4}-\d\d-\d\d-.`)

// WasChat reports whether a project is plainly the DATE-NAME of a chatFolder. A NAME alone could be any project's.
func WasChat(project, originator string) bool {
	return datedName.MatchString(project) && strings.Contains(strings.ToLower(originator), "desktop")
}

// Project is the repository's name from its remote URL, else the last part of
// the working directory, which may come from any operating system. Folders whose
// names are private have the project Chat or Home.
func Project(remoteURL, dir string) string {
	if name := repository(remoteURL); name != "" {
		return Clean(name)
	}
	if chatFolder.MatchString(dir) {
		return Chat
	}
	if IsHomeFolder(dir) {
		return Home
	}
	name := lastPart(dir, `/\`)
	if onWindowsDrive.MatchString(dir) {
		name = strings.ToLower(name)
	}
	return Clean(name)
}

// repository looks only at the URL's path: the rest can hold credentials.
func repository(remote string) string {
	if _, rest, ok := strings.Cut(remote, "://"); ok {
		if i := strings.IndexAny(rest, "?#"); i >= 0 {
			rest = rest[:i]
		}
		_, remote, _ = strings.Cut(rest, "/")
	}
	remote = strings.TrimSuffix(strings.TrimRight(remote, `/\`), ".git")
	if name := lastPart(remote, `/\:`); !strings.Contains(name, "@") {
		return name
	}
	return ""
}

func lastPart(path, separators string) string {
	path = strings.TrimRight(path, separators)
	return path[strings.LastIndexAny(path, separators)+1:]
}

// Hash stands for a text that must not be shown. It has two hex digits for each byte.
func Hash(text string, bytes int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:bytes])
}
