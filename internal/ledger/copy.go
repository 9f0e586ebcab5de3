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

func (b *Backups) writerID() uint64 {
	return usage.NewKey(hostID(), realPathOf(string(b.ledger.folder)))
}

// CopyTo writes a copy of the ledger, which appears whole or not at all, and is a ledger itself.
// It replaces only a file that is Behind. A copy in the sync folder has only the homes in view.
func (b *Backups) CopyTo(path string, place Place) error {
	if err := b.mayReplace(path, place); err != nil {
		return err
	}
	return b.ForceCopyTo(path, place)
}

// ForceCopyTo is CopyTo, whatever file is there.
func (b *Backups) ForceCopyTo(path string, place Place) error {
	if !b.ledger.sound || b.ledger.fault != nil {
		if err := b.ledger.Check(); err != nil {
			return err
		}
	}
	if err := b.contents.index(indexing{}); err != nil {
		return err
	}
	if err := writeWhole(path, func(partial string) error { return b.writeCopy(partial, place) }); err != nil {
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
	from *contents
	to   *tables
	// keeps reports whether a home is in the copy.
	keeps func(home int64) bool
}

func (b *Backups) writeCopy(path string, place Place) error {
	c := b.contents
	s, err := store.CreateCopy(path)
	if err != nil {
		return err
	}
	cp := copier{from: c, to: &tables{store: s, metadata: map[int64]*metadata{}}, keeps: func(int64) bool { return true }}
	if place == SyncFolder {
		cp.keeps = c.homes.isInView
	}
	err = cp.copyState(b.copyInfo(place))
	if err == nil {
		err = cp.copyGroups()
	}
	if err == nil && place != SyncFolder {
		err = cp.copyCursors()
	}
	if err == nil {
		cp.to.putState()
		err = s.Commit()
	}
	return errors.Join(err, s.Close())
}

// copyInfo shares the homes in view. A backup from cron may lack the flags of serve, so it shares serve's homes too.
func (b *Backups) copyInfo(place Place) copyInfo {
	c := b.contents
	info := copyInfo{At: max(c.view.Now().UnixMilli(), c.state.Sequence), Writer: b.writerID(), Shared: map[int64]string{}}
	for _, h := range c.homes.known {
		if h.counting.InView() || h.stored.Served && place != SyncFolder {
			info.Shared[h.stored.ID] = h.counting.AssumeTier
		}
	}
	return info
}

func (c *copier) copyState(info copyInfo) error {
	s := c.from.state
	s.Copy = info
	s.Machine = c.from.view.Machine
	s.Facts, s.Published, s.MetadataSum = 0, 0, 0
	s.days = map[int64]uint32{}
	s.Homes = maps.Clone(s.Homes)
	maps.DeleteFunc(s.Homes, func(home int64, _ *homeState) bool { return !c.keeps(home) })
	limits, err := loadLimits(&c.from.tables)
	maps.DeleteFunc(limits.byHome, func(home int64, _ []*limitHistory) bool { return !c.keeps(home) })
	s.limits = limits.encode()
	c.to.state = s
	for _, n := range c.from.metadata {
		if n.Home == nil || c.keeps(n.ID) {
			c.to.copyMetadata(n)
		}
	}
	return err
}

// copyGroups writes the pieces in the order of their ids, which fills the pages.
func (c *copier) copyGroups() error {
	kept := map[int64]bool{}
	err := c.from.scanGroups(store.All(), func(stored *storedGroup) error {
		g, err := c.keptPartOf(stored.Group)
		if err != nil {
			return err
		}
		for _, id := range slices.Concat(g.Facts, g.Published) {
			kept[id] = true
		}
		c.to.putGroup(&storedGroup{Group: g})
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
		c.to.putPiece(p, id)
		return c.to.store.SpillIfFull()
	})
}

// keptPartOf returns a group without the homes that are left out, and then without its publications, which repeat their facts.
func (c *copier) keptPartOf(g *group.Group) (*group.Group, error) {
	isLeftOut := func(home int64) bool { return !c.keeps(home) }
	if !slices.ContainsFunc(g.Homes, isLeftOut) {
		return g, nil
	}
	// An empty group stays, since others may have moved into it.
	part := &group.Group{Key: g.Key, Changed: g.Changed}
	if !slices.ContainsFunc(g.Homes, c.keeps) {
		return part, nil
	}
	pieces, err := c.from.pieces(g.Facts, nil)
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
		if rec, err := openProgress(row, false); err == nil {
			c.to.store.Put(store.Logs, store.Row{ID: id, Key: logKey(rec.home, rec.name), Data: row})
		}
		return c.to.store.SpillIfFull()
	})
}

// openCopy opens a file that should be a backup of some ledger, to be read. The caller closes its store.
func openCopy(own *contents, path string) (*contents, error) {
	if source.SameFile(path, own.path) {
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
	other := newContents(path, own.view, own.logger)
	if other.store, err = store.Open(path, false); err != nil {
		return nil, err
	}
	if err = other.load(); err == nil {
		err = other.indexWithoutCommit(indexing{})
	}
	if err != nil {
		return nil, errors.Join(err, other.store.Close())
	}
	return other, nil
}
