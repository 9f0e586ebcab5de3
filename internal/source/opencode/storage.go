package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/parser/opencode"
	"github.com/codex-exporter/codex-exporter/usage"
)

// messagesDir is where releases before 1.2 keep a folder for each session, with a file for
// each message. Each folder is one log. A message has the same key as in a database that took it over.
const messagesDir = "storage/message"

const (
	// stampedFiles is how many of a folder's last files can still be written to.
	stampedFiles = 8
	largestFile  = 64 << 20
)

func isFolderLog(log source.Log) bool { return strings.HasPrefix(log.Name, messagesDir+"/") }

// listFolders adds the sessions whose folders have changed since a time.
func (h home) listFolders(listing *source.Listing, since time.Time) {
	if info, err := os.Stat(filepath.Join(h.path, messagesDir)); err != nil || !info.IsDir() || info.ModTime().Before(since) {
		return
	}
	for _, folder := range source.FoldersBelow(h.path, messagesDir, "*") {
		if folder == messagesDir {
			_, err := os.ReadDir(filepath.Join(h.path, folder))
			listing.AddProblem(filepath.Join(h.path, folder), err)
			continue
		}
		listing.Add(source.Log{Name: filepath.ToSlash(folder), Path: filepath.Join(h.path, folder)}, h.Stamp)
	}
}

// jsonFiles returns the names in a folder, which are in the order of their making.
func jsonFiles(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && strings.HasSuffix(name, ".json") {
			names = append(names, name)
		}
	}
	return names, err
}

func stampFolder(dir string) (source.Stamp, error) {
	names, err := jsonFiles(dir)
	stamp := source.Stamp{Inode: uint64(len(names)), Revision: revision}
	for _, name := range names[max(len(names)-stampedFiles, 0):] {
		file, _ := source.StampOf(filepath.Join(dir, name), revision) // Reading it reports the error.
		stamp.Size += file.Size
		stamp.ModTime = max(stamp.ModTime, file.ModTime)
	}
	return stamp, err
}

func readFile(path string) ([]byte, error) {
	file, err := source.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(transform.NewReader(io.LimitReader(file, largestFile), unicode.BOMOverride(transform.Nop)))
}

// folderCursor tells only whether a later revision may replace what was read. The files are rewritten in place, so all are read each time.
type folderCursor struct {
	Revision int `json:"revision"`
	Files    int `json:"files"`
}

// folderReading is one read of one session's folder.
type folderReading struct {
	storage string
	sink    source.Sink
	session *session
	bytes   int64
}

func (h home) readFolder(ctx context.Context, dir string, saved []byte, sink source.Sink) error {
	names, err := jsonFiles(dir)
	if err != nil {
		return err
	}
	r := folderReading{storage: filepath.Dir(filepath.Dir(dir)), sink: sink}
	r.session, err = newSessions(h.agent).get(filepath.Base(dir), r.lookUp)
	if err != nil {
		return err
	}
	if saved != nil {
		var old folderCursor
		sink.Restart(json.Unmarshal(saved, &old) == nil && old.Revision < revision && old.Files <= len(names))
	}
	sink.Revision(revision)
	sink.Event(&usage.Event{Kind: usage.KindSession, Time: r.session.created, Session: &r.session.Session})
	for _, name := range names {
		if err := errors.Join(ctx.Err(), r.message(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	cursor, _ := json.Marshal(folderCursor{revision, len(names)}) // Numbers cannot fail.
	return sink.Commit(cursor, r.bytes)
}

// lookUp finds a session's file, which lies in the folder of its project.
func (r *folderReading) lookUp(id string) (sessionInfo, error) {
	paths := source.Matches(r.storage, "session/*/"+filepath.Base(id)+".json")
	if len(paths) == 0 {
		return sessionInfo{}, nil
	}
	data, err := readFile(paths[0])
	return sessionInfo{
		parent: decode.PeekText(data, "parentID"), dir: decode.PeekText(data, "directory"), version: decode.PeekText(data, "version"),
		created: createdAt(data),
	}, err
}

func createdAt(data []byte) time.Time {
	millis, _ := decode.Amount(decode.Peek(data, "time", "created"))
	return decode.UnixMilli(millis)
}

func (r *folderReading) message(dir, name string) error {
	data, err := readFile(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	r.bytes += int64(len(data))
	// The id inside is also right in a copy of the file.
	id := cmp.Or(decode.PeekText(data, "id"), strings.TrimSuffix(name, ".json"))
	m, err := opencode.ParseMessage(id, data)
	if err != nil {
		r.sink.Skip(0, fmt.Errorf("%s: %w", name, err))
		return nil
	}
	if !m.Counts(r.session.created) {
		return nil
	}
	if err := r.addParts(m, filepath.Join(r.storage, "part", filepath.Base(id))); err != nil {
		return err
	}
	prompt, _ := readFile(filepath.Join(dir, filepath.Base(m.Prompt())+".json")) // Without it the turn has no duration.
	m.Emit(&r.session.Session, createdAt(prompt), func(e *usage.Event) {
		if e.Request.Implausible() {
			r.sink.Skip(0, fmt.Errorf("%s: %w", name, source.ErrImplausible))
		} else {
			r.sink.Event(e)
		}
	})
	return nil
}

func (r *folderReading) addParts(m *opencode.Message, dir string) error {
	names, err := jsonFiles(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		data, readErr := readFile(filepath.Join(dir, name))
		if readErr != nil {
			return readErr
		}
		r.bytes += int64(len(data))
		id := cmp.Or(decode.PeekText(data, "id"), strings.TrimSuffix(name, ".json"))
		if err := m.AddPart(id, data); err != nil && !m.Open() {
			r.sink.Skip(0, fmt.Errorf("%s: %w", name, err))
		}
	}
	return err
}
