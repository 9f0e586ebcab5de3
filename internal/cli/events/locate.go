package events

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

// locate gives each path a home: the configured one that holds it, else one named after its folder.
// With no paths it lists the homes.
func (r *Reader) locate(paths []string) ([]item, error) {
	if len(paths) == 0 {
		return r.list(count.Label(r.Homes)...), nil
	}
	specs := slices.Clone(r.Homes)
	var locations []location
	for _, path := range paths {
		p, err := locationOf(path, specs)
		if err != nil {
			return nil, err
		}
		locations = append(locations, p)
		specs = append(specs, p.home)
	}
	var items []item
	for i, home := range count.Label(specs)[len(r.Homes):] {
		if p := locations[i]; p.folder {
			items = append(items, r.list(home)...)
		} else {
			items = append(items, item{File: count.File{Log: p.log, Home: home}, named: true, pipe: p.pipe})
		}
	}
	return withoutCopies(items), nil
}

// withoutCopies keeps one of the plain and the compressed form of a log, and of a file that is named twice.
// Other files that share a name are all read, and each adds what the others lack.
func withoutCopies(items []item) (kept []item) {
	at := map[string]int{}
	taken := map[string]bool{}
	for _, it := range items {
		path := strings.TrimSuffix(it.Path, ".zst")
		if i, seen := at[path]; seen {
			if source.Prefer(it.Log, kept[i].Log) < 0 {
				it.Name = kept[i].Name
				kept[i] = it
			}
			continue
		}
		if name := it.Home.Label + "/" + it.Name; taken[name] {
			it.Name = source.NameByPath(it.Home.Path, it.Path)
		} else {
			taken[name] = true
		}
		at[path] = len(kept)
		kept = append(kept, it)
	}
	return kept
}

// location is the home, and the log within it, of a path from the command line.
type location struct {
	home         source.Home
	log          source.Log
	folder, pipe bool
}

func locationOf(path string, homes []source.Home) (location, error) {
	stdin := location{home: source.Home{Agent: "stdin", Name: "stdin"}, log: source.Log{Name: "stdin", Path: Stdin}, pipe: true}
	if path == Stdin {
		return stdin, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return location{}, err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return location{}, err
	}
	if info.IsDir() {
		return location{home: agents.FolderHome(path), folder: true}, nil
	}
	if !info.Mode().IsRegular() {
		stdin.log = source.Log{Name: path, Path: path}
		return stdin, nil
	}
	p := location{home: agents.HomeAround(path)}
	if p.home.Path == path {
		p.folder = true
		return p, nil
	}
	if i := slices.IndexFunc(homes, func(h source.Home) bool { return h.Path != "" && isBelow(h.Path, path) }); i >= 0 {
		p.home = homes[i]
	}
	p.log = source.Log{Name: agents.LogName(p.home.Path, path), Path: path}
	p.log.Stamp = source.Stamp{Size: info.Size(), ModTime: info.ModTime().UnixNano()}
	return p, nil
}

func isBelow(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
