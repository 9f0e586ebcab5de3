package ledger

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

const (
	// backupAge leaves serve time to make the next backup before the last is a day old.
	backupAge   = 23 * time.Hour
	backupsKept = 4
)

// Backups makes the copies of the ledger: the automatic ones, those that the user asks for, and the one in the
// sync folder. compare.go decides whether a copy may be replaced, and copy.go writes one.
type Backups struct {
	contents *contents
	ledger   *Ledger
	// newest is the newest automatic backup, if it is known. Serve asks at every sweep whether one is due.
	newest *Backup
}

// List returns the automatic backups, the newest first.
func (b *Backups) List() []Backup { return b.ledger.folder.backups() }

// Due reports whether the ledger has changed since its newest backup, and that is a day old or has under half
// of the facts. A decision of the user, which no log could tell again, makes a backup due at once.
func (b *Backups) Due() bool {
	l, state := b.ledger, &b.contents.state
	if l.folder == "" || l.fault != nil || state.Facts == 0 {
		return false
	}
	if b.newest == nil {
		if _, err := os.Stat(l.folder.path(mirrorName)); err == nil {
			return true // The backup takes the mirror's place.
		}
		b.newest = &append(b.List(), Backup{})[0]
	}
	newest, now := b.newest, b.contents.view.Now()
	isOld := now.Sub(newest.Time).Abs() >= backupAge || state.Facts > 2*newest.facts
	due := state.Facts != newest.facts && isOld || b.hasDecisionBetween(newest.written, now)
	if due {
		b.newest = nil
	}
	return due
}

// hasDecisionBetween needs an end, since a decision that a wrong clock dated in the future would otherwise always be new.
func (b *Backups) hasDecisionBetween(start, end time.Time) bool {
	for _, m := range b.contents.metadata {
		if m.isDecision() && start.UnixMilli() <= m.Sequence && m.Sequence <= end.Add(time.Minute).UnixMilli() {
			return true
		}
	}
	return false
}

// CatchUp takes in the automatic backups that are ahead of the ledger, as when an older ledger was put
// in its place. It looks at those with more facts than the ledger, and if thorough also at the newest.
func (b *Backups) CatchUp(thorough bool) error {
	if !b.ledger.Writes() {
		return nil
	}
	for i, backup := range b.List() {
		if backup.Time.IsZero() || backup.facts <= b.contents.state.Facts && (i > 0 || !thorough) {
			continue
		}
		_, err := b.CatchUpWith(backup.Path, StateFolder)
		// A damaged backup is left for a repair.
		if _, isBad := errors.AsType[*FileError](err); err != nil && !isBad {
			return err
		}
	}
	return nil
}

// Make makes an automatic backup, and deletes the oldest if they are Behind. It refuses a damaged ledger.
func (b *Backups) Make() error {
	folder := b.ledger.folder
	path := folder.backupPath(b.contents.view.Now(), b.contents.state.Facts)
	if err := b.CopyTo(path, StateFolder); err != nil {
		return err
	}
	err := os.Remove(folder.path(mirrorName))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	kept := 1
	for _, backup := range b.List() {
		switch {
		case backup.Time.IsZero() || backup.Path == path:
		case kept < backupsKept:
			kept++
		case b.mayReplace(backup.Path, StateFolder) == nil:
			err = errors.Join(err, os.Remove(backup.Path))
		}
	}
	return err
}

// CheckCopy fails unless a file is a sound backup of some ledger.
func (b *Backups) CheckCopy(path string) error {
	other, err := openCopy(b.contents, path)
	if err != nil {
		return err
	}
	return errors.Join(check(&other.tables), other.store.Close())
}

// SyncFiles lists the ledgers in a sync folder, which need not exist yet.
func SyncFiles(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && filepath.Ext(name) == ".db" {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// SyncName is the name of this ledger's file in the sync folder.
func (b *Backups) SyncName() string { return "codex-exporter-" + formatID(b.contents.state.ID) + ".db" }

// SharedState changes whenever this ledger's file in the sync folder would. It is 0 while there is nothing to share.
func (b *Backups) SharedState() uint64 {
	c := b.contents
	if c.state.OwnChanged == 0 {
		return 0
	}
	return usage.NewKey("shared", "", c.state.ID, c.state.OwnChanged, int64(c.recordSettings()))
}
