package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/usage"
)

// partialPattern names a copy that is being written.
const partialPattern = ".ledger-*.partial"

// copyInfo is what a copy of a ledger says of how it was made. This is a stored format.
type copyInfo struct {
	// At is when the copy was made, in Unix milliseconds.
	At int64
	// Writer stands for the machine and the state folder that made it.
	Writer uint64
	// Shared has the homes that another machine may merge, each with the tier that it assumes.
	Shared map[int64]string
}

// hostID is empty where the system has none, as in most containers. A host's name would not do, since a laptop's changes.
var hostID = sync.OnceValue(func() string {
	host, _ := resource.New(context.Background(), resource.WithHostID())
	id, _ := host.Set().Value("host.id")
	return id.AsString()
})

func (l *Ledger) writerID() uint64 { return usage.NewKey(hostID(), resolve(l.dir)) }

// CopyTo writes a copy of the ledger, which appears whole or not at all, and is a ledger itself.
// It replaces only a file that is Behind. A copy in the sync folder has only the homes in view.
func (l *Ledger) CopyTo(path string, place Place) error {
	if err := l.mayReplace(path, place); err != nil {
		return err
	}
	return l.ForceCopyTo(path, place)
}

// ForceCopyTo is CopyTo, whatever file is there.
func (l *Ledger) ForceCopyTo(path string, place Place) error {
	if !l.sound || l.fault != nil {
		if err := l.Check(); err != nil {
			return err
		}
	}
	if err := l.Index(); err != nil {
		return err
	}
	if err := writeWhole(path, func(partial string) error { return l.writeCopy(partial, place) }); err != nil {
		return fmt.Errorf("cannot write the backup %s: %w", path, err)
	}
	return nil
}

// writeWhole has a file written under a name of its own, and gives it its true name once it is on the disk.
func writeWhole(path string, write func(partial string) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	removeAbandoned(dir)
	partial, err := os.CreateTemp(dir, partialPattern)
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if err := errors.Join(partial.Close(), write(partial.Name()), store.SyncFile(partial.Name())); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

// removeAbandoned deletes what killed processes have left of their copies.
func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir) // Writing there says what is wrong.
	for _, entry := range entries {
		if isPartial, _ := filepath.Match(partialPattern, entry.Name()); !isPartial {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // It only takes room.
		}
	}
}

// copier writes the rows of some homes into an empty store.
type copier struct {
	from, to *Ledger
	// keeps reports whether a home is in the copy.
	keeps func(home int64) bool
}

func (l *Ledger) writeCopy(path string, place Place) error {
	s, err := store.CreateCopy(path)
	if err != nil {
		return err
	}
	c := copier{from: l, to: &Ledger{store: s}, keeps: func(int64) bool { return true }}
	if place == SyncFolder {
		c.keeps = func(home int64) bool { return l.homes.resolve(home).InView() }
	}
	err = c.copyState(l.copyInfo(place))
	if err == nil {
		err = c.copyGroups()
	}
	if err == nil && place != SyncFolder {
		err = c.copyCursors()
	}
	if err == nil {
		c.to.putState()
		err = s.Commit()
	}
	return errors.Join(err, s.Close())
}

// copyInfo shares the homes in view. A backup from cron may lack the flags of serve, so it shares serve's homes too.
func (l *Ledger) copyInfo(place Place) copyInfo {
	info := copyInfo{At: max(l.view.Now().UnixMilli(), l.state.Sequence), Writer: l.writerID(), Shared: map[int64]string{}}
	for _, h := range l.homes.known {
		if h.counting.InView() || h.note.Served && place != SyncFolder {
			info.Shared[h.note.ID] = h.counting.AssumeTier
		}
	}
	return info
}

func (c *copier) copyState(info copyInfo) error {
	s := c.from.state
	s.Copy = info
	s.Machine = c.from.view.Machine
	s.Facts, s.Published, s.Notes = 0, 0, 0
	s.days = map[int64]uint32{}
	s.Homes = maps.Clone(s.Homes)
	maps.DeleteFunc(s.Homes, func(home int64, _ *homeState) bool { return !c.keeps(home) })
	readings, err := c.from.loadReadings()
	maps.DeleteFunc(readings.byHome, func(home int64, _ []count.Entry) bool { return !c.keeps(home) })
	s.readings = readings.encode()
	c.to.contents = contents{state: s, notes: map[int64]*note{}}
	for _, n := range c.from.notes {
		if n.Home == nil || c.keeps(n.ID) {
			c.to.keepNote(n)
		}
	}
	return err
}

// copyGroups writes the pieces in the order of their ids, which fills the pages.
func (c *copier) copyGroups() error {
	kept := map[int64]bool{}
	err := c.from.scanGroups(store.All(), func(stored *storedGroup) error {
		b, err := c.keptPartOf(stored.Group)
		if err != nil || b == nil {
			return err
		}
		for _, id := range slices.Concat(b.Facts, b.Published) {
			kept[id] = true
		}
		c.to.putGroup(&storedGroup{Group: b})
		return c.to.store.SpillIfFull()
	})
	if err != nil {
		return err
	}
	return c.from.store.Scan(store.Pieces, store.All(), func(id int64, row []byte) error {
		p, err := piece.Open(id, row)
		if err != nil || !kept[id] {
			return err
		}
		c.to.putPieceAt(p, id)
		return c.to.store.SpillIfFull()
	})
}

// keptPartOf returns a group without the homes that are left out, and then without its publications, which repeat their facts.
func (c *copier) keptPartOf(b *group.Group) (*group.Group, error) {
	isLeftOut := func(home int64) bool { return !c.keeps(home) }
	if !slices.ContainsFunc(b.Homes, isLeftOut) {
		return b, nil
	}
	// An empty group stays, since others may have moved into it.
	part := &group.Group{Key: b.Key, Changed: b.Changed}
	if !slices.ContainsFunc(b.Homes, c.keeps) {
		return part, nil
	}
	pieces, err := c.from.pieces(b.Facts, nil)
	if err != nil {
		return nil, err
	}
	pieces = slices.DeleteFunc(pieces, func(p *piece.Piece) bool { return isLeftOut(p.Home) })
	for _, p := range pieces {
		part.Facts = append(part.Facts, p.ID)
	}
	return part, c.from.reader.Describe(part, pieces)
}

func (c *copier) copyCursors() error {
	return c.from.store.Scan(store.Logs, store.All(), func(id int64, row []byte) error {
		if rec, err := openLogRecord(row, false); err == nil {
			c.to.store.Put(store.Logs, store.Row{ID: id, Key: logKey(rec.home, rec.name), Data: row})
		}
		return c.to.store.SpillIfFull()
	})
}

// openCopy opens a file that should be a backup of some ledger, to be read.
func (l *Ledger) openCopy(path string) (*Ledger, error) {
	if source.SameFile(path, l.path) {
		return nil, ErrOwn
	}
	file, err := source.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	switch format, err := store.FormatOf(path); {
	case err != nil:
		return nil, err
	case format == 0:
		return nil, &unusableError{"it is no backup of a ledger, or is not yet whole"}
	case format < store.Format:
		return nil, &unusableError{"it is no ledger, or one of format 1; upgrade its machine, and run 'codex-exporter ledger backup FILE' there"}
	}
	other := &Ledger{path: path, mode: ReadOnly, view: l.view, logger: l.logger}
	err = other.openFile(false, nil)
	if err == nil {
		err = other.index(indexing{})
	}
	if err != nil {
		return nil, errors.Join(err, other.Close())
	}
	return other, nil
}
