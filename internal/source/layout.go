package source

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Layout declares where an agent keeps its logs. All paths and patterns in it are slash-separated.
type Layout struct {
	// Home is the default home, below the user's.
	Home string
	// Folders are patterns for the folders of a home in which new logs appear, such as "projects/*".
	// All begin with the same folder. A full listing searches each in depth, from above its trailing stars.
	Folders []string
	// Files are patterns for the names of line logs. Their compressed forms and a format's Documents are logs too.
	Files []string
	// Skip, if set, is the name of the folders whose files are not logs.
	Skip string
	// Own are entries that only this agent's home has, and Common are entries that another program's may have too.
	// A folder with neither kind, and without the first of Folders, is searched as a mere folder of logs.
	Own, Common []string
	// Children, if set, returns the folders, relative to the home, in which the logs of a session's subagents would appear.
	Children func(home string, session Log) []string
}

// Complete gives an agent the Homes, Signs, HomeOf and Open that follow from the layout.
// The first of the agent's formats is that of its logs.
func (l Layout) Complete(agent Agent) Agent {
	agent.Homes = func(getenv func(string) string, userHome string) []string {
		return l.homes(agent.Env, getenv, userHome)
	}
	for _, folder := range l.Folders {
		for _, file := range slices.Concat(l.Files, agent.Formats[0].Documents) {
			agent.Signs = append(agent.Signs, folder+"/"+file)
		}
	}
	agent.HomeOf = l.homeOf
	agent.Open = func(dir string, _ []Format, otherHomes ...string) Source {
		return l.Open(dir, agent.Formats, otherHomes)
	}
	return agent
}

// homes returns the homes that the first variable with a value names, else the default.
func (l Layout) homes(variables []Variable, getenv func(string) string, userHome string) []string {
	for _, v := range variables {
		if homes := v.homes(getenv(v.Name)); len(homes) > 0 {
			return homes
		}
	}
	return []string{filepath.Join(userHome, l.Home)}
}

func (v Variable) homes(value string) (homes []string) {
	values := []string{value}
	if v.List {
		values = strings.Split(value, ",")
	}
	for _, dir := range values {
		if v.List {
			dir = strings.TrimSpace(dir)
		}
		if dir != "" && v.Home != "" {
			homes = append(homes, filepath.Join(dir, v.Home))
		}
	}
	return homes
}

// top is the folder of a home below which all its logs lie.
func (l Layout) top() string {
	top, _, _ := strings.Cut(l.Folders[0], "/")
	return top
}

func (l Layout) homeOf(file string) string {
	isHome := func(dir string) bool {
		return HasAny(dir, l.top()) && (strings.HasSuffix(filepath.ToSlash(dir), "/"+l.Home) || HasAny(dir, l.Own...))
	}
	if isHome(file) {
		return file
	}
	for ; file != filepath.Dir(file); file = filepath.Dir(file) {
		if filepath.Base(file) == l.top() && isHome(filepath.Dir(file)) {
			return filepath.Dir(file)
		}
	}
	return ""
}

// Open returns the source of a home, or of a mere folder of logs.
func (l Layout) Open(dir string, formats []Format, otherHomes []string) *Folder {
	return &Folder{
		Dir:         dir,
		Formats:     formats,
		OtherHomes:  otherHomes,
		UsualFormat: formats[0].Name,
		IsUsual:     func(name string) bool { return HasWildcard(l.top()) || strings.HasPrefix(name, l.top()+"/") },
		Name:        func(file string) (string, bool) { return l.logName(file, formats) },
		Roots: func() []string {
			roots, _ := l.folders(dir)
			return expand(dir, roots)
		},
		projects: &projects{children: l.Children, folders: func() []string {
			roots, folders := l.folders(dir)
			return expand(dir, slices.Compact(append(folders, roots...)))
		}},
	}
}

// folders returns patterns for the folders that a full listing searches, and for those in which new logs appear.
func (l Layout) folders(dir string) (roots, folders []string) {
	isHome := HasWildcard(l.top()) || HasAny(dir, l.top()) || HasAny(dir, l.Own...) || HasAny(dir, l.Common...)
	for _, folder := range l.Folders {
		root := folder
		for strings.HasSuffix(root, "/*") {
			root = path.Dir(root)
		}
		if !isHome {
			return []string{"."}, []string{"." + folder[len(root):]}
		}
		roots = append(roots, root)
		folders = append(folders, folder)
	}
	return roots, folders
}

func (l Layout) logName(file string, formats []Format) (string, bool) {
	name := strings.TrimSuffix(file, ".zst")
	skipped := l.Skip != "" && strings.Contains(name, "/"+l.Skip+"/")
	return name, !skipped && (endsInAny(name, l.Files) || isDocument(formats, name))
}

// expand returns the folders, relative to dir, that fit some patterns. They need not exist.
func expand(dir string, patterns []string) (folders []string) {
	for _, pattern := range patterns {
		folders = append(folders, FoldersBelow(dir, ".", pattern)...)
	}
	return folders
}

// FoldersBelow returns the folders, relative to dir, that fit a pattern below dir/parent. It looks only where
// the pattern has a wildcard. It also returns a folder that it cannot read, so that listing that one reports why.
func FoldersBelow(dir, parent, pattern string) (folders []string) {
	if !HasWildcard(pattern) {
		return []string{filepath.Join(parent, pattern)}
	}
	first, rest, _ := strings.Cut(pattern, "/")
	if !HasWildcard(first) {
		return FoldersBelow(dir, filepath.Join(parent, first), rest)
	}
	entries, err := os.ReadDir(filepath.Join(dir, parent))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []string{parent}
	}
	for _, entry := range entries {
		folder := filepath.Join(parent, entry.Name())
		fits, _ := path.Match(first, entry.Name()) // A bad pattern fits nothing.
		if fits && (entry.IsDir() || !entry.Type().IsRegular() && isDir(filepath.Join(dir, folder))) {
			folders = append(folders, FoldersBelow(dir, folder, rest)...)
		}
	}
	return folders
}

// endsInAny reports whether the last parts of a slash-separated path fit one of some patterns.
func endsInAny(file string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		start := len(file)
		for range strings.Count(pattern, "/") + 1 {
			start = strings.LastIndexByte(file[:max(start, 0)], '/')
		}
		fits, _ := path.Match(pattern, file[start+1:]) // A bad pattern fits nothing.
		return fits
	})
}
