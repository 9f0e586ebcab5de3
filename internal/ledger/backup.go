package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	backupFolder = "backups"
	backupTime   = "20060102T150405Z"
	// backupAge leaves serve time to make the next one before the last is a day old.
	backupAge   = 23 * time.Hour
	backupsKept = 4
	// formerFormat is the backup that a migration leaves. It is never deleted.
	formerFormat = "ledger-format-1.db"
)

// Backup is a backup in the state folder.
type Backup struct {
	Path string
	// Time is zero for the file that a migration left.
	Time  time.Time
	facts int64
	// written is the file's own time, which is finer than Time.
	written time.Time
}

// Backups lists the backups in the state folder, the newest first.
func (l *Ledger) Backups() (backups []Backup) {
	dir := filepath.Join(l.dir, backupFolder)
	entries, _ := os.ReadDir(dir) // Without the folder there are none.
	for _, entry := range entries {
		b := Backup{Path: filepath.Join(dir, entry.Name())}
		var stamp string
		_, err := fmt.Sscanf(entry.Name(), "ledger-%16s-%d.db", &stamp, &b.facts)
		if err == nil {
			b.Time, err = time.Parse(backupTime, stamp)
		}
		if info, gone := entry.Info(); gone == nil && (err == nil || entry.Name() == formerFormat) {
			b.written = info.ModTime()
			backups = append(backups, b)
		}
	}
	slices.SortFunc(backups, func(a, b Backup) int {
		return cmp.Or(b.Time.Compare(a.Time), b.written.Compare(a.written), cmp.Compare(b.facts, a.facts))
	})
	return backups
}

// BackupDue reports whether the ledger has changed since its newest backup, and that is a day old or has under half
// of the facts. A decision of the user, which no log could tell again, makes one due at once.
func (l *Ledger) BackupDue() bool {
	if l.dir == "" || l.fault != nil || l.state.Facts == 0 {
		return false
	}
	if !l.backupKnown {
		l.lastBackup = append(l.Backups(), Backup{})[0]
		l.backupKnown = true
	}
	last, now := l.lastBackup, l.view.Now()
	isOld := now.Sub(last.Time).Abs() >= backupAge || l.state.Facts > 2*last.facts
	due := l.state.Facts != last.facts && isOld || l.decidedBetween(last.written, now)
	l.backupKnown = !due
	return due
}

func (l *Ledger) decidedBetween(start, end time.Time) bool {
	for _, n := range l.notes {
		if n.isDecision() && start.UnixMilli() <= n.Sequence && n.Sequence <= end.Add(time.Minute).UnixMilli() {
			return true
		}
	}
	return false
}

// CatchUpWithBackups takes in the automatic backups that are ahead of the ledger, as when an older ledger was put
// in its place. It looks at those with more facts than the ledger, and if thorough also at the newest.
func (l *Ledger) CatchUpWithBackups(thorough bool) error {
	if l.file == nil {
		return nil
	}
	for i, b := range l.Backups() {
		if b.Time.IsZero() || b.facts <= l.state.Facts && (i > 0 || !thorough) {
			continue
		}
		_, err := l.CatchUpWith(b.Path, StateFolder)
		// A damaged backup is left for a repair.
		if _, isBad := errors.AsType[*FileError](err); err != nil && !isBad {
			return err
		}
	}
	return nil
}

// BackUp makes the automatic backup, and deletes the oldest if they are Behind. It refuses a damaged ledger.
func (l *Ledger) BackUp() error {
	name := fmt.Sprintf("ledger-%s-%d.db", l.view.Now().UTC().Format(backupTime), l.state.Facts)
	if err := l.CopyTo(filepath.Join(l.dir, backupFolder, name), StateFolder); err != nil {
		return err
	}
	var err error
	kept := 1
	for _, b := range l.Backups() {
		switch {
		case b.Time.IsZero() || filepath.Base(b.Path) == name:
		case kept < backupsKept:
			kept++
		case l.mayReplace(b.Path, StateFolder) == nil:
			err = errors.Join(err, os.Remove(b.Path))
		}
	}
	return err
}

// Writes reports whether changes go to the ledger's file.
func (l *Ledger) Writes() bool { return l.file != nil }

// IsNew reports whether this process has made the ledger. It then holds only what the logs on disk do,
// and a command that is about to exit leaves the first backup and checkpoint to the next. A CI job needs neither.
func (l *Ledger) IsNew() bool { return l.isNew }

// Sound reports whether this process has made or checked the whole ledger.
func (l *Ledger) Sound() bool { return l.sound }
