package ledger

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/codex-exporter/codex-exporter/usage"
)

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
func (l *Ledger) SyncName() string { return "codex-exporter-" + l.Info().ID + ".db" }

// SharedState changes whenever this ledger's file in the sync folder would. It is 0 while there is nothing to share.
func (l *Ledger) SharedState() uint64 {
	if l.state.OwnChanged == 0 {
		return 0
	}
	return usage.NewKey("shared", "", l.state.ID, l.state.OwnChanged, int64(l.recordSettings()))
}

// CheckCopy fails unless a file is a sound backup of some ledger.
func (l *Ledger) CheckCopy(path string) error {
	other, err := l.openCopy(path)
	if err != nil {
		return err
	}
	return errors.Join(other.check(), other.Close())
}
