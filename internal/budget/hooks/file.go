// Package hooks puts guard into an agent's file of hooks, and takes it out. This is the only write to a home.
package hooks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/codex-exporter/codex-exporter/internal/atomicfile"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
)

// eventName matches a key that is safe in a path of gjson and sjson.
const eventName = `^[A-Za-z]+$`

// File is a JSON file with a key "hooks". Whatever else it holds is kept, in its order.
type File struct {
	Path string
	// Shared marks a file that all users must be able to read.
	Shared bool

	read, text string
}

// Entry is one of our hooks.
type Entry struct {
	Event string
	// Group and Index give its place among the event's hooks.
	Group, Index int
	// Matcher is its group's.
	Matcher *string
	Handler
	Program string
}

func (e Entry) groupPath() string { return fmt.Sprintf("hooks.%s.%d", e.Event, e.Group) }
func (e Entry) path() string      { return fmt.Sprintf("%s.hooks.%d", e.groupPath(), e.Index) }

// Read takes a missing or empty file for one with no hooks. It refuses one that it could not write back whole.
func Read(path string) (*File, error) {
	data, err := readBounded(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}")
	}
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); bad {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return nil, fmt.Errorf("%s:%d: %w; it must be plain JSON, with no comments", path, line, syntax)
	}
	f := &File{Path: path, read: string(data), text: string(data)}
	return f, f.checkShape()
}

func readBounded(path string) ([]byte, error) {
	file, err := source.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return wholefile.ReadFrom(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), path)
}

func (f *File) checkShape() error {
	root := gjson.Parse(f.text)
	if hooks := root.Get("hooks"); !root.IsObject() || hooks.Type != gjson.Null && !hooks.IsObject() {
		return fmt.Errorf(`%s must have the form {"hooks": {...}}`, f.Path)
	}
	for _, e := range codexEvents {
		event := e.name
		if groups := root.Get("hooks." + event); groups.Type != gjson.Null && !groups.IsArray() {
			return fmt.Errorf("%s: hooks.%s must be a list", f.Path, event)
		}
	}
	return nil
}

// Ours lists the hooks that run guard, in the file's order.
func (f *File) Ours() (entries []Entry) {
	for event, groups := range gjson.Get(f.text, "hooks").ForEach {
		if !groups.IsArray() || !regexp.MustCompile(eventName).MatchString(event.Str) {
			continue
		}
		for g, group := range groups.Array() {
			if !group.Get("hooks").IsArray() {
				continue
			}
			for i, hook := range group.Get("hooks").Array() {
				e := Entry{Event: event.Str, Group: g, Index: i}
				_ = json.Unmarshal([]byte(hook.Raw), &e.Handler) // A field of another type stays empty, and Install mends it.
				if matcher := group.Get("matcher"); matcher.Type == gjson.String {
					e.Matcher = &matcher.Str
				}
				var ours bool
				if e.Program, ours = e.program(); ours {
					entries = append(entries, e)
				}
			}
		}
	}
	return entries
}

type group struct {
	Hooks []Handler `json:"hooks"`
}

// Install has each of an agent's events run a command. It moves no other hook, since Codex trusts a hook by its place.
func (f *File) Install(agent string, command Handler) (err error) {
	set := func(path string, value any) {
		if err == nil {
			f.text, err = sjson.Set(f.text, path, value)
		}
	}
	ours := f.Ours()
	for _, e := range ours {
		if want := command.forEvent(eventNamed(e.Event)); !e.equal(want) {
			set(e.path(), want)
		}
	}
	for _, event := range eventsOf(agent) {
		if slices.ContainsFunc(ours, func(e Entry) bool { return e.Event == event.name }) {
			continue
		}
		ourGroup := group{Hooks: []Handler{command.forEvent(event)}}
		if path := "hooks." + event.name; gjson.Get(f.text, path).IsArray() {
			set(path+".-1", ourGroup)
		} else {
			set(path, []group{ourGroup})
		}
	}
	return err
}

// Uninstall removes our hooks, and what only they had filled.
func (f *File) Uninstall() (err error) {
	remove := func(path string) {
		if err == nil {
			f.text, err = sjson.Delete(f.text, path)
		}
	}
	for _, e := range slices.Backward(f.Ours()) {
		remove(e.path())
		if f.isEmpty(e.groupPath() + ".hooks") {
			remove(e.groupPath())
		}
		for _, path := range []string{"hooks." + e.Event, "hooks"} {
			if f.isEmpty(path) {
				remove(path)
			}
		}
	}
	return err
}

func (f *File) isEmpty(path string) bool {
	for range gjson.Get(f.text, path).ForEach {
		return false
	}
	return true
}

// Changed reports whether there is anything to save.
func (f *File) Changed() bool { return f.text != f.read }

// Save keeps the file's mode and indentation, and a link to it. It deletes a file that is left with nothing.
func (f *File) Save() error {
	if !f.Changed() {
		return nil
	}
	target, mode := f.Path, fs.FileMode(0o600)
	if f.Shared {
		mode = 0o644
		if err := makeSharedFolder(filepath.Dir(f.Path)); err != nil {
			return err
		}
	}
	if info, err := os.Lstat(f.Path); err == nil {
		if info.Mode().IsRegular() && f.isEmpty("@this") {
			return os.Remove(f.Path)
		}
		if target, mode, err = writable(f.Path); err != nil {
			return err
		}
	}
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(strings.TrimSpace(f.text)), "", f.indentation()); err != nil {
		return err
	}
	out.WriteByte('\n')
	return atomicfile.Write(target, out.Bytes(), mode)
}

// makeSharedFolder sets the mode itself, since an administrator's umask may close new folders to others.
func makeSharedFolder(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	return cmp.Or(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755)) //nolint:gosec // Every user's agent reads it.
}

// writable follows links. A rename would also replace a file that the user has made read-only.
func writable(path string) (target string, mode fs.FileMode, err error) {
	if target, err = filepath.EvalSymlinks(path); err != nil {
		return "", 0, err
	}
	file, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", 0, err
	}
	return target, info.Mode().Perm(), nil
}

func (f *File) indentation() string {
	_, second, _ := strings.Cut(strings.TrimSpace(f.read), "\n")
	return cmp.Or(strings.TrimSuffix(second, strings.TrimLeft(second, " \t")), "  ")
}
