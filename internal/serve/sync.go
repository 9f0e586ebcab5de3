package serve

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/source"
)

// bytesSyncedPerSecond spaces out the rewrites of this machine's file by its size, since a sync tool sends each one.
const bytesSyncedPerSecond = 100_000

// syncState is what the loop knows of the sync folder.
type syncState struct {
	// seen has the stamp that each file had when it was last dealt with. A file that could not be read has none.
	seen map[string]source.Stamp
	// ledger and generation are those of the ledger for which that holds.
	ledger     string
	generation int64
	// complaints has the last warning about each path, so that it is not repeated.
	complaints map[string]string
}

// readSyncFolder takes in the files in the sync folder that are new or have changed. It comes before
// publishing, so that a restored ledger does not publish again what its newer copy has.
func (srv *Server) readSyncFolder() error {
	dir := srv.loop.settings.Config.SyncDir
	if dir == "" {
		return nil
	}
	s, l := &srv.loop.sync, srv.ledger
	if s.ledger != l.Info().ID || s.generation != l.Info().Generation {
		*s = syncState{seen: map[string]source.Stamp{}, ledger: l.Info().ID, generation: l.Info().Generation, complaints: map[string]string{}}
	}
	paths, err := ledger.SyncFiles(dir)
	srv.complain(dir, "Cannot read the sync folder; will keep trying", err)
	for _, path := range paths {
		stamp, err := source.StampOf(path, 0)
		if err != nil || stamp == s.seen[path] {
			continue
		}
		err = srv.readSyncFile(path)
		bad, isBad := errors.AsType[*ledger.FileError](err)
		switch {
		case err == nil:
			s.seen[path] = stamp
			delete(s.complaints, path)
		case !isBad:
			return err
		case !bad.IsUnusable():
			srv.complain(path, "Cannot read a file in the sync folder; will keep trying", err)
		case path == srv.syncPath():
			srv.complain(path, "Cannot move this machine's damaged file in the sync folder aside", srv.moveAside(path, err))
		default:
			s.seen[path] = stamp
			srv.complain(path, "Passing over a file in the sync folder until it changes", err)
		}
	}
	return nil
}

func (srv *Server) readSyncFile(path string) error {
	l := srv.ledger
	if path == srv.syncPath() {
		if relation, err := l.Backups.CatchUpWith(path, ledger.SyncFolder); relation != ledger.Cloned || err != nil {
			return err
		}
	}
	merged, err := l.Merges.Merge(path, ledger.MergeOptions{})
	if bad, isBad := errors.AsType[*ledger.FileError](err); isBad && bad.IsOwn() {
		_, err = l.Backups.CatchUpWith(path, ledger.Elsewhere)
	}
	if merged.Facts > 0 {
		srv.logger.Info("Merged", "machine", merged.Machine, "path", path, "facts", merged.Facts)
	}
	return err
}

// moveAside makes room for this machine's file, and destroys nothing.
func (srv *Server) moveAside(path string, cause error) error {
	aside := path + ".damaged-" + srv.now().UTC().Format("20060102T150405.000")
	if err := os.Rename(path, aside); err != nil {
		return err
	}
	srv.logger.Warn("This machine's file in the sync folder was unusable; moved it aside, and will write a new one", "moved_to", aside, "err", cause)
	return nil
}

func (srv *Server) complain(path, message string, err error) {
	complaints := srv.loop.sync.complaints
	if err != nil && complaints[path] != err.Error() {
		complaints[path] = err.Error()
		srv.logger.Warn(message, "err", err)
	}
}

func (srv *Server) syncPath() string {
	return filepath.Join(srv.loop.settings.Config.SyncDir, srv.ledger.Backups.SyncName())
}

// syncDue returns the path of this machine's file in the sync folder if that should be written now.
func (srv *Server) syncDue(atOnce bool) string {
	shared := srv.ledger.Backups.SharedState()
	if srv.loop.settings.Config.SyncDir == "" || shared == 0 || srv.ledger.Fault() != nil {
		return ""
	}
	path := srv.syncPath()
	if info, err := os.Stat(path); err == nil {
		pause := time.Duration(max(info.Size()-1<<20, 0)/bytesSyncedPerSecond) * time.Second
		if shared == srv.synced.Load() || !atOnce && srv.now().Sub(info.ModTime()).Abs() < pause {
			return ""
		}
	}
	return path
}
