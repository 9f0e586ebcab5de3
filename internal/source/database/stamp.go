package database

import (
	"path/filepath"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
)

// Stamp covers the write-ahead log, which is where a commit goes.
func Stamp(path string, revision int) (source.Stamp, error) {
	stamp, err := source.StampOf(path, revision)
	if err != nil {
		return stamp, err
	}
	if wal, err := source.StampOf(walOf(path), revision); err == nil {
		stamp.Size += wal.Size
		stamp.ModTime = max(stamp.ModTime, wal.ModTime)
	}
	// The log is overwritten in place, and two commits can fall into one tick of the file system's
	// clock. So a stamp that is this young differs from its later self, which asks for one more read.
	const tick = 50 * time.Millisecond
	if time.Since(time.Unix(0, stamp.ModTime)).Abs() < tick {
		stamp.Inode++
	}
	return stamp, nil
}

// walOf follows a link, as SQLite does.
func walOf(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path + "-wal"
}
