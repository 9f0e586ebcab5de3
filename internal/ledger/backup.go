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
		if err == nil || entry.Name() == formerFormat {
			backups = append(backups, b)
		}
	}
	slices.SortFunc(backups, func(a, b Backup) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.facts, a.facts)) })
	return backups
}

// BackupDue reports whether the ledger has changed since its newest backup, and that is a day old or has under half of the facts.
func (l *Ledger) BackupDue() bool {
	if l.dir == "" || l.fault != nil || l.state.Facts == 0 {
		return false
	}
	if !l.backupKnown {
		l.lastBackup = append(l.Backups(), Backup{})[0]
		l.backupKnown = true
	}
	last := l.lastBackup
	due := l.state.Facts != last.facts && (l.view.Now().Sub(last.Time).Abs() >= backupAge || l.state.Facts > 2*last.facts)
	l.backupKnown = !due
	return due
}

// BackUp makes the automatic backup, and deletes the oldest. It refuses a damaged ledger, which would push out the sound backups.
func (l *Ledger) BackUp() error {
	dir := filepath.Join(l.dir, backupFolder)
	name := fmt.Sprintf("ledger-%s-%d.db", l.view.Now().UTC().Format(backupTime), l.state.Facts)
	if err := l.BackUpTo(filepath.Join(dir, name)); err != nil {
		return err
	}
	var err error
	kept := 1
	for _, b := range l.Backups() {
		switch {
		case b.Time.IsZero() || filepath.Base(b.Path) == name:
		case kept < backupsKept:
			kept++
		default:
			err = errors.Join(err, os.Remove(b.Path))
		}
	}
	return err
}

// BackUpTo writes what has been committed to a file, which appears whole or not at all. It is a ledger itself.
func (l *Ledger) BackUpTo(path string) error {
	if !l.sound || l.fault != nil {
		if err := l.Check(); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	partial := filepath.Join(filepath.Dir(path), fmt.Sprintf(".ledger-%s.partial", l.Info().ID))
	if err := l.store.CopyTo(partial); err != nil {
		return fmt.Errorf("cannot write the backup %s: %w", path, err)
	}
	if err := os.Rename(partial, path); err != nil {
		return errors.Join(fmt.Errorf("cannot write the backup %s: %w", path, err), os.Remove(partial))
	}
	return nil
}

// Writes reports whether changes go to the ledger's file.
func (l *Ledger) Writes() bool { return l.file != nil }

// IsNew reports whether this process has made the ledger. It then holds only what the logs on disk do,
// and a command that is about to exit leaves the first backup and checkpoint to the next. A CI job needs neither.
func (l *Ledger) IsNew() bool { return l.isNew }

// Sound reports whether this process has made or checked the whole ledger.
func (l *Ledger) Sound() bool { return l.sound }
