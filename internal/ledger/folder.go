package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

const (
	markerName = "ledger.seen"
	// markerHead is the room for the marker's numbers. Copies of the metadata follow.
	markerHead = 128
	// mirrorName is a file with a short form of every request, which an earlier release wrote. A repair takes it in.
	mirrorName   = "ledger.mirror"
	asideSuffix  = ".corrupt-"
	backupFolder = "backups"
	backupTime   = "20060102T150405Z"
	// format1Backup is the backup that a migration leaves. It is never deleted.
	format1Backup = "ledger-format-1.db"
)

// folder is the path of a state folder, and knows the files in it.
type folder string

func (f folder) path(names ...string) string {
	return filepath.Join(append([]string{string(f)}, names...)...)
}

func (f folder) ledgerPath() string {
	if f == "" {
		return ""
	}
	return f.path(FileName)
}

// marker is a small file beside the ledger, written after each commit. It shows
// that a ledger is gone, emptied or older than it was. This is a stored format.
type marker struct{ ID, Commits, Facts int64 }

// readMarker returns nil if there is no sound marker.
func (f folder) readMarker() *marker {
	file, err := os.Open(f.path(markerName))
	if err != nil {
		return nil
	}
	defer file.Close()
	var head [markerHead]byte
	n, _ := file.ReadAt(head[:], 0) // The checksum tells whether enough was read.
	data, err := piece.Unseal(piece.Marker, piece.First(head[:n]))
	if err != nil {
		return nil
	}
	var (
		r piece.Reader
		m marker
	)
	r.Reset(data)
	r.IntsInto(&m.ID, &m.Commits, &m.Facts)
	return &m
}

// writeMarker writes in place, which works on a full disk too. Older metadata may stay behind the new, and does no harm.
func (f folder) writeMarker(m marker, metadata []*metadata) error {
	var w piece.Writer
	w.Ints([]int64{m.ID, m.Commits, m.Facts})
	data := make([]byte, markerHead)
	copy(data, piece.Seal(piece.Marker, w.Data))
	for _, one := range metadata {
		data = append(data, one.row...)
	}
	file, err := os.OpenFile(f.path(markerName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// Backup is an automatic backup in the state folder.
type Backup struct {
	Path string
	// Time is zero for the file that a migration left.
	Time  time.Time
	facts int64
	// written is the file's own time, which is finer than Time.
	written time.Time
}

func (f folder) backupPath(at time.Time, facts int64) string {
	return f.path(backupFolder, fmt.Sprintf("ledger-%s-%d.db", at.UTC().Format(backupTime), facts))
}

// backups lists the automatic backups, the newest first.
func (f folder) backups() (backups []Backup) {
	entries, _ := os.ReadDir(f.path(backupFolder)) // Without the folder there are none.
	for _, entry := range entries {
		b := Backup{Path: f.path(backupFolder, entry.Name())}
		var stamp string
		_, err := fmt.Sscanf(entry.Name(), "ledger-%16s-%d.db", &stamp, &b.facts)
		if err == nil {
			b.Time, err = time.Parse(backupTime, stamp)
		}
		if info, gone := entry.Info(); gone == nil && (err == nil || entry.Name() == format1Backup) {
			b.written = info.ModTime()
			backups = append(backups, b)
		}
	}
	slices.SortFunc(backups, func(a, b Backup) int {
		return cmp.Or(b.Time.Compare(a.Time), b.written.Compare(a.written), cmp.Compare(b.facts, a.facts))
	})
	return backups
}

// movedAside lists the damaged ledgers that repairs have left, the newest first.
func (f folder) movedAside() (paths []string) {
	entries, _ := os.ReadDir(string(f)) // Opening the ledger reports a folder that cannot be read.
	for _, entry := range slices.Backward(entries) {
		name := entry.Name()
		if strings.HasPrefix(name, FileName+asideSuffix) && !strings.HasSuffix(name, "-wal") && !strings.HasSuffix(name, "-shm") {
			paths = append(paths, f.path(name))
		}
	}
	return paths
}

// asidePath returns a free name for a damaged ledger.
func (f folder) asidePath() string {
	for at := time.Now().UTC(); ; at = at.Add(time.Millisecond) {
		path := f.ledgerPath() + asideSuffix + at.Format("20060102T150405.000")
		if _, err := os.Lstat(path); err != nil {
			return path
		}
	}
}

// spareFiles lists the files that may hold what the ledger lacks.
func (f folder) spareFiles() (paths []string) {
	for _, b := range f.backups() {
		paths = append(paths, b.Path)
	}
	paths = append(paths, f.movedAside()...)
	if info, err := os.Stat(f.path(mirrorName)); err == nil && info.Size() > 0 {
		paths = append(paths, f.path(mirrorName))
	}
	return paths
}

// CheckRoom writes a scratch file in a folder, or in the nearest folder above it that exists.
func CheckRoom(dir string) error {
	for {
		f, err := os.CreateTemp(dir, ".room-*")
		if err == nil {
			_, err = f.Write(make([]byte, 64<<10)) // A full disk still takes an empty file.
			return errors.Join(err, f.Close(), os.Remove(f.Name()))
		}
		if !errors.Is(err, os.ErrNotExist) || filepath.Dir(dir) == dir {
			return err
		}
		dir = filepath.Dir(dir)
	}
}
