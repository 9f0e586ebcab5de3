package serve

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source"
)

// A sync tool sends each rewrite of this machine's file, so they are spaced out, and further for a large file.
const (
	leastSyncPause       = time.Minute
	bytesSyncedPerSecond = 100_000
)

// syncFolder is the folder that several machines share. It is for the scanner's goroutine, apart from written.
type syncFolder struct {
	ledger *ledger.Ledger
	logger *slog.Logger
	now    func() time.Time
	// dir is empty if there is no such folder.
	dir string
	// seen has the stamp that each file had when it was last dealt with. A file that could not be read has none.
	seen map[string]source.Stamp
	// seenByID and seenInGeneration describe the ledger for which seen holds.
	seenByID         string
	seenInGeneration int64
	// complaints has the last warning about each path, so that it is not repeated.
	complaints map[string]string
	// written is the ledger's SharedState as of the last file that was written here.
	written atomic.Uint64
}

// read takes in the files in the sync folder that are new or have changed. It comes before
// publishing, so that a restored ledger does not publish again what its newer copy has.
func (f *syncFolder) read() error {
	if f.dir == "" {
		return nil
	}
	if info := f.ledger.Info(); f.seenByID != info.ID || f.seenInGeneration != info.Generation {
		f.seenByID, f.seenInGeneration = info.ID, info.Generation
		f.seen = map[string]source.Stamp{}
		f.complaints = map[string]string{}
	}
	paths, err := ledger.SyncFiles(f.dir)
	f.complain(f.dir, "Cannot read the sync folder; will keep trying", err)
	for _, path := range paths {
		stamp, err := source.StampOf(path, 0)
		if err != nil || stamp == f.seen[path] {
			continue
		}
		err = f.readFile(path)
		bad, isBad := errors.AsType[*ledger.FileError](err)
		switch {
		case err == nil:
			f.seen[path] = stamp
			delete(f.complaints, path)
		case !isBad:
			return err
		case !bad.IsUnusable():
			f.complain(path, "Cannot read a file in the sync folder; will keep trying", err)
		case path == f.ownPath():
			f.complain(path, "Cannot move this machine's damaged file in the sync folder aside", f.moveAside(path, err))
		default:
			f.seen[path] = stamp
			f.complain(path, "Passing over a file in the sync folder until it changes", err)
		}
	}
	return nil
}

func (f *syncFolder) readFile(path string) error {
	l := f.ledger
	if path == f.ownPath() {
		if relation, err := l.Backups.CatchUpWith(path, ledger.SyncFolder); relation != ledger.Cloned || err != nil {
			return err
		}
	}
	merged, err := l.Merges.Merge(path, ledger.MergeOptions{})
	if bad, isBad := errors.AsType[*ledger.FileError](err); isBad && bad.IsOwn() {
		_, err = l.Backups.CatchUpWith(path, ledger.Elsewhere)
	}
	if merged.Facts > 0 {
		f.logger.Info("Merged", "machine", merged.Machine, "path", path, "facts", merged.Facts)
	}
	return err
}

// moveAside makes room for this machine's file, and destroys nothing.
func (f *syncFolder) moveAside(path string, cause error) error {
	aside := path + ".damaged-" + f.now().UTC().Format("20060102T150405.000")
	if err := os.Rename(path, aside); err != nil {
		return err
	}
	f.logger.Warn("This machine's file in the sync folder was unusable; moved it aside, and will write a new one", "moved_to", aside, "err", cause)
	return nil
}

func (f *syncFolder) complain(path, message string, err error) {
	if err != nil && f.complaints[path] != err.Error() {
		f.complaints[path] = err.Error()
		f.logger.Warn(message, "err", err)
	}
}

func (f *syncFolder) ownPath() string {
	return filepath.Join(f.dir, f.ledger.Backups.SyncName())
}

// due returns the path of this machine's file in the sync folder if that should be written now.
func (f *syncFolder) due(atOnce bool) string {
	shared := f.ledger.Backups.SharedState()
	if f.dir == "" || shared == 0 || f.ledger.Fault() != nil {
		return ""
	}
	path := f.ownPath()
	if info, err := os.Stat(path); err == nil {
		pause := max(leastSyncPause, time.Duration(info.Size()/bytesSyncedPerSecond)*time.Second)
		if shared == f.written.Load() || !atOnce && f.now().Sub(info.ModTime()).Abs() < pause {
			return ""
		}
	}
	return path
}
