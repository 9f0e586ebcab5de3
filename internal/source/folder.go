package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Folder is a Source of line-by-line logs in a tree of folders. Names that
// start with a dot are passed over, and symbolic links are followed.
type Folder struct {
	Dir string
	// Roots returns the folders to search, relative to Dir.
	Roots func() []string
	// Fresh returns the folders, relative to Dir, in which new logs appear. They are not searched in depth.
	Fresh func(now time.Time) []string
	// Older, if set, returns a test of whether a path below Dir can hold no recent log.
	// The path is slash-separated, and that of a folder ends in a slash.
	Older func(Recent) func(path string) bool
	// Name returns the name of the log at a slash-separated path below Dir, or false for another file.
	Name    func(path string) (string, bool)
	Formats []Format
	// Archive, if set, is the folder, relative to Dir, to which the agent moves old logs.
	Archive string
	// OtherHomes is passed on in each Input.
	OtherHomes []string
	// Context is passed on in each Input too.
	Context transcript.Options
	// IsUsual, if set, reports whether a log's name shows that it is of the format
	// named UsualFormat. Any other file may be a capture, of any of the Formats.
	IsUsual     func(name string) bool
	UsualFormat string

	// projects is set by a Layout, and takes the place of Fresh.
	projects *projects
}

// List implements Source.
func (f *Folder) List() Listing {
	listing := f.list(f.Roots(), true)
	if f.projects != nil {
		f.projects.rank(listing.Logs)
	}
	return listing
}

// ListNew implements Source.
func (f *Folder) ListNew(now time.Time) Listing {
	if f.projects != nil {
		return f.projects.listNew(f, now)
	}
	return f.list(f.Fresh(now), false)
}

// ListRecent implements Source.
func (f *Folder) ListRecent(r Recent) Listing {
	if f.Older == nil {
		return f.List()
	}
	isOlder := f.Older(r)
	wanted := filepath.ToSlash(r.Path)
	w := walk{folder: f, deep: true, skip: func(path string) bool { return isOlder(path) && !strings.Contains(wanted, "/"+path) }}
	return w.list(f.Roots())
}

// SharesLogs implements Source.
func (*Folder) SharesLogs() bool { return false }

// Stamp implements Source.
func (f *Folder) Stamp(log Log) (Stamp, error) { return StampOf(log.Path, f.revision(log.Name)) }

// revision hashes the revisions of the formats that a log can be of. A plain
// number could equal one in an older ledger, whose stamps hold a sum of revisions.
func (f *Folder) revision(name string) int {
	usual := f.IsUsual != nil && f.IsUsual(name)
	hash := int32(f.Context.Digest())
	for _, format := range f.Formats {
		if !usual || format.Name == f.UsualFormat {
			hash = int32(usage.NewKey(format.Name, "", int64(format.Revision), int64(hash)))
		}
	}
	return int(hash)
}

// StampOf asks for the file itself: on Windows a folder's listing shows an old
// size for a file that is being written.
func StampOf(path string, revision int) (Stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}, err
	}
	if !info.Mode().IsRegular() {
		return Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: errNotRegular}
	}
	return Stamp{Size: info.Size(), ModTime: info.ModTime().UnixNano(), Inode: inode(info), Revision: revision}, nil
}

// Read implements Source.
func (f *Folder) Read(ctx context.Context, log Log, cursor []byte, sink Sink) error {
	return ReadLines(ctx, f.Formats, Input{Name: log.Name, Path: log.Path, OtherHomes: f.OtherHomes, Context: f.Context}, cursor, sink)
}

// ReadContent implements Source.
func (f *Folder) ReadContent(ctx context.Context, log Log, sink Sink) error {
	return ReadLines(ctx, f.Formats, Input{Name: log.Name, Path: log.Path, OtherHomes: f.OtherHomes, Content: true}, nil, sink)
}

func (f *Folder) list(roots []string, deep bool) Listing {
	w := walk{folder: f, deep: deep}
	return w.list(roots)
}

func (w *walk) list(roots []string) Listing {
	f := w.folder
	w.seen = map[string]bool{}
	for _, root := range roots {
		w.search(filepath.Join(f.Dir, root), strings.TrimPrefix(filepath.ToSlash(root)+"/", "./"))
	}
	slices.SortStableFunc(w.Logs, func(a, b Log) int {
		if order := strings.Compare(a.Name, b.Name); order != 0 {
			return order
		}
		return Prefer(a, b)
	})
	w.Logs = f.sortOutCopies(w.Logs)
	return w.Listing
}

// areOneLog reports whether two files of one name are the plain and the compressed form of
// a log, or the same log before and after it was archived. b is the better one.
func (f *Folder) areOneLog(a, b Log) bool {
	if filepath.Dir(a.Path) == filepath.Dir(b.Path) {
		return true
	}
	return f.isArchived(a) != f.isArchived(b) && isStartOf(a, b)
}

// isStartOf reports whether the whole file has the last bytes of the part, at the same place.
func isStartOf(part, whole Log) bool {
	const compared = 4096
	from := max(part.Stamp.Size-compared, 0)
	a, aErr := readRange(part.Path, from, part.Stamp.Size)
	b, bErr := readRange(whole.Path, from, part.Stamp.Size)
	// A file that has gone was archived while it was listed.
	return errors.Is(errors.Join(aErr, bErr), fs.ErrNotExist) || aErr == nil && bErr == nil && bytes.Equal(a, b)
}

func readRange(path string, from, to int64) ([]byte, error) {
	file, err := OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, from, to-from))
}

func (f *Folder) isArchived(log Log) bool {
	return f.Archive != "" && filepath.Dir(log.Path) == filepath.Join(f.Dir, f.Archive)
}

// sortOutCopies leaves a name to the best of the sorted logs that share it, so
// that its cursor follows it when it moves. The others may hold what it lacks,
// and go by their paths.
func (f *Folder) sortOutCopies(logs []Log) []Log {
	kept, best := logs[:0], 0
	for _, log := range logs {
		switch {
		case len(kept) == 0 || log.Name != kept[best].Name:
			best = len(kept)
		case slices.ContainsFunc(kept[best:], func(other Log) bool { return f.areOneLog(log, other) }):
			continue
		default:
			log.Name = NameByPath(f.Dir, log.Path)
			log.Stamp.Revision = f.revision(log.Name)
		}
		kept = append(kept, log)
	}
	return kept
}

// NameByPath is the name of a log below dir whose usual one another log has.
func NameByPath(dir, path string) string {
	relative, _ := filepath.Rel(dir, path) // It was found below dir.
	return "./" + filepath.ToSlash(relative)
}

// Prefer orders two copies of one log, the better first: a plain one, which is
// what Codex appends to, and then the longer one.
func Prefer(a, b Log) int {
	aPacked, bPacked := strings.HasSuffix(a.Path, ".zst"), strings.HasSuffix(b.Path, ".zst")
	switch {
	case aPacked == bPacked:
		return cmp.Compare(b.Stamp.Size, a.Stamp.Size)
	case aPacked:
		return 1
	}
	return -1
}

type walk struct {
	Listing
	folder *Folder
	deep   bool
	// skip, if set, leaves out files and folders, named as for Folder.Older.
	skip func(path string) bool
	// links are the linked folders that are searched last, and seen those already searched.
	links []link
	seen  map[string]bool
}

type link struct{ path, prefix string }

// search lists a root. Linked folders come after real ones, and only if they
// lead somewhere new, so that neither a loop nor a shortcut shows a log twice.
func (w *walk) search(dir, prefix string) {
	for w.links = append(w.links, link{dir, prefix}); len(w.links) > 0; w.links = w.links[1:] {
		next := w.links[0]
		if target, err := filepath.EvalSymlinks(next.path); err != nil {
			w.AddProblem(next.path, err)
		} else {
			w.visit(next.path, target, next.prefix)
		}
	}
}

func (w *walk) visit(dir, target, prefix string) {
	if w.seen[target] || w.skips(prefix) {
		return
	}
	w.seen[target] = true
	entries, err := os.ReadDir(dir)
	w.AddProblem(dir, err)
	const separator = string(filepath.Separator)
	for _, entry := range entries {
		name := entry.Name()
		if name[0] == '.' {
			continue
		}
		path := dir + separator + name
		switch linked := entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0; {
		case entry.IsDir():
			if w.deep {
				w.visit(path, target+separator+name, prefix+name+"/")
			}
		case linked && isDir(path):
			if w.deep {
				w.links = append(w.links, link{path, prefix + name + "/"})
			}
		default:
			if logName, ok := w.folder.Name(prefix + name); ok && !w.skips(prefix+name) {
				w.Add(Log{Name: logName, Path: path}, w.folder.Stamp)
			}
		}
	}
}

func (w *walk) skips(path string) bool { return w.skip != nil && w.skip(path) }

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
