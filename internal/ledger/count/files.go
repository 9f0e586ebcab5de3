package count

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
)

// File is a log and its home.
type File struct {
	source.Log
	Home *Home
}

// Modified is the time of the file's last change.
func (f File) Modified() time.Time { return time.Unix(0, f.Stamp.ModTime) }

// Home is a home with a label that no other in its list has.
type Home struct {
	source.Home
	Label string
}

// Label gives each home its label. A home that is listed twice is the same *Home both times.
func Label(specs []source.Home) []*Home {
	homes := make([]*Home, len(specs))
	for i, spec := range specs {
		homes[i] = &Home{Home: spec}
		first := slices.IndexFunc(homes[:i], func(h *Home) bool { return h.SameAs(&spec) })
		if first >= 0 {
			homes[i] = homes[first]
		}
	}
	taken := map[string]bool{}
	// A name that the user chose comes before a folder's.
	for _, named := range []bool{true, false} {
		for _, h := range homes {
			if h.Label != "" || named != (h.Name != "") {
				continue
			}
			h.Label = h.Home.Label()
			if taken[h.Label] {
				h.Label = h.DistinctLabel(h.Label)
			}
			taken[h.Label] = true
		}
	}
	return homes
}

// List finds the logs of some homes.
func List(homes []*Home) (files []File, problems []source.Problem) {
	for i, home := range homes {
		if slices.Contains(homes[:i], home) {
			continue
		}
		listing := home.Source.List()
		problems = append(problems, listing.Problems...)
		for _, log := range listing.Logs {
			files = append(files, File{log, home})
		}
	}
	return files, problems
}
