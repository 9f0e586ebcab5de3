package source

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
)

// XDG returns the base folder that a variable names, else its default below the user's home.
func XDG(getenv func(string) string, variable, userHome, otherwise string) string {
	return cmp.Or(getenv(variable), filepath.Join(userHome, filepath.FromSlash(otherwise)))
}

// HasAny reports whether a folder has an entry with one of the names.
func HasAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

// Label is the home's given name, else its folder's.
func (h *Home) Label() string {
	return label.Clean(cmp.Or(h.Name, strings.Trim(filepath.Base(h.Path), `./\`), "home"))
}

// DistinctLabel is for a home whose label another one has taken.
func (h *Home) DistinctLabel(taken string) string {
	return label.Clean(taken[:min(len(taken), 120)] + "-" + label.Hash(h.Path, 3))
}

// SameAs reports whether two homes are one, though a link may lead to it.
func (h *Home) SameAs(other *Home) bool {
	return h.Agent == other.Agent && (h.Path == other.Path || SameFile(h.Path, other.Path))
}

// SameFile reports whether two paths lead to one file or folder.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
