package ledger

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/mirror"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

const (
	// MirrorName is the name of the ledger's second file in the state folder.
	MirrorName = "ledger.mirror"
	// mirrorRetry keeps a full disk from having the whole ledger read at every scan.
	mirrorRetry = time.Hour
)

func (l *Ledger) mirrorPath() string { return filepath.Join(l.dir, MirrorName) }

// mirrorFiles lists the mirror, if it holds anything.
func (l *Ledger) mirrorFiles() []string {
	if info, err := os.Stat(l.mirrorPath()); err != nil || info.Size() == 0 {
		return nil
	}
	return []string{l.mirrorPath()}
}

// hasMirror is false for a ledger whose changes stay in memory, and for one that is still being rebuilt.
func (l *Ledger) hasMirror() bool { return l.file != nil && l.store.Writes() }

// keepMirror writes the mirror anew if it is out of date or has grown loose. It fails only for damage to the ledger.
func (l *Ledger) keepMirror() error {
	if !l.hasMirror() || l.view.Now().Sub(l.mirrorFailed).Abs() < mirrorRetry || !l.mirror.IsDue() {
		return nil
	}
	err := l.mirror.Rewrite(l.copyGroups)
	if errors.Is(err, ErrCorrupt) {
		return err
	}
	if err == nil {
		err = l.updateMarker()
	}
	if err != nil {
		l.mirrorFailed = l.view.Now()
		l.logger.Warn("Cannot write the ledger's mirror; a repair would have only the ledger and its backups", "path", l.mirror.Path, "err", err)
	}
	return nil
}

func (l *Ledger) copyGroups(to *mirror.Copier) error {
	return l.groupsFrom(time.Time{}, func(b *storedGroup) error {
		pieces, err := l.pieces(b.Facts, nil)
		for _, p := range pieces {
			to.Begin(p)
			if p.Type == piece.Facts {
				err = errors.Join(err, l.decoder.Facts(p.Records, to.See))
			}
		}
		return err
	})
}
