package ledger

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/version"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Digest stands for all fields of a record but its version.
type Digest func(*group.Record) int64

// UpdateVersions gives a higher version to each record of a span that has changed since it was last given out.
// It must come before Each. A zero start or end is no limit.
func (rs *Records) UpdateVersions(start, end time.Time, digest Digest) error {
	if err := rs.contents.index(indexing{}); err != nil {
		return err
	}
	return rs.updateVersions(digest, func(visit func(*storedGroup) error) error { return rs.groupsBetween(start, end, visit) })
}

// updateChangedVersions is UpdateVersions for all that has changed since its last call. It must come before Unsent.
func (rs *Records) updateChangedVersions(digest Digest) error {
	c := rs.contents
	if err := c.index(indexing{}); err != nil || rs.versionsAreCurrent() {
		return err
	}
	changed := store.ChangedAfter(c.state.Versioned)
	if c.state.VersionsFor != c.recordSettings() {
		changed = store.All()
	}
	if err := rs.updateVersions(digest, func(visit func(*storedGroup) error) error { return c.scanGroups(changed, visit) }); err != nil {
		return err
	}
	c.state.Versioned = c.state.Sequence
	c.state.VersionsFor = c.recordSettings()
	c.putState()
	return c.describe(c.commit())
}

func (rs *Records) versionsAreCurrent() bool {
	c := rs.contents
	return c.state.Versioned == c.state.Sequence && c.state.VersionsFor == c.recordSettings()
}

// recordSettings stands for all settings that show in a record, and for the release, which may add a field.
func (c *contents) recordSettings() uint64 {
	v := &c.view
	var homes []group.Home
	for _, h := range c.homes.inView {
		homes = append(homes, h.counting)
	}
	text, _ := json.Marshal(struct { // Strings and numbers cannot fail.
		Machine    string
		Hash, Hide bool
		Labels     map[string]string
		Homes      []group.Home
		Repos      []string
	}{v.Machine, v.HashProjects, v.HideProjects, v.Labels, homes, v.Repos})
	return usage.NewKey(version.String(), text, int64(c.settingsDigest))
}

func (rs *Records) updateVersions(digest Digest, eachGroup func(func(*storedGroup) error) error) error {
	c := rs.contents
	// The store cannot write during a scan, and the changes of a long history would not fit in memory.
	var keys []int64
	err := eachGroup(func(g *storedGroup) error {
		if slices.ContainsFunc(g.Homes, c.homes.isOwn) {
			keys = append(keys, g.Key)
		}
		return nil
	})
	if err != nil || len(keys) == 0 {
		return c.describe(err)
	}
	u := versionUpdate{recordReader: rs.newReader(), digest: digest}
	for _, key := range keys {
		if err := u.ofGroup(key); err != nil {
			return c.describe(err)
		}
	}
	return c.describe(c.commit())
}

// versionUpdate brings the stored versions of one group after another up to date.
type versionUpdate struct {
	*recordReader
	digest Digest
	// begun says that the ledger's sequence has been advanced for this update.
	begun bool
}

func (u *versionUpdate) ofGroup(key int64) error {
	c := u.contents
	g, err := c.group(key)
	if err != nil {
		return err
	}
	stored, err := c.allPieces(g.Group)
	if err != nil {
		return err
	}
	versions, err := group.VersionsIn(stored)
	if err != nil {
		return err
	}
	changed := false
	err = u.each(stored, func(r *group.Record) {
		next := piece.Version{Record: r.Hash(), Digest: u.digest(r), Number: r.Version}
		last := versions.Of(next.Record)
		if last.Number != 0 && last.Digest == next.Digest {
			return
		}
		changed = true
		u.begin()
		if last.Number != 0 || r.Revised {
			next.Number = max(c.state.Sequence, last.Number+1, r.Version+1)
		}
		// Another machine's clock can be ahead, and Unsent compares versions with sequences.
		c.state.Sequence = max(c.state.Sequence, next.Number)
		versions.Raise(next)
	})
	if err != nil || !changed {
		return err
	}
	g.Published = nil
	c.replacePieces(g.Group, stored, withVersions(stored, piece.NewVersions(g.Key, versions.List)))
	c.state.Indexed = c.state.LastPiece
	g.Changed = c.state.Sequence
	c.putGroup(g)
	return c.store.SpillIfFull()
}

func (u *versionUpdate) begin() {
	if !u.begun {
		u.contents.advance()
		u.begun = true
	}
}

// withVersions replaces the pieces of type Versions. One that is unchanged keeps its row.
func withVersions(stored, versions []*piece.Piece) (pieces []*piece.Piece) {
	for _, p := range stored {
		if p.Type != piece.Versions {
			pieces = append(pieces, p)
		} else if p.Index < int64(len(versions)) && bytes.Equal(p.Row, versions[p.Index].Row) {
			versions[p.Index] = p
		}
	}
	return append(pieces, versions...)
}

var pricesID = int64(usage.NewKey("prices", ""))

// pricesMetadata is from before versions were stored, and is only read. It says when a change of prices
// last raised the versions of each month and model.
type pricesMetadata struct {
	Groups map[string]struct{ Changed int64 }
}

// raise keeps a record's first version from being lower than the one that a change of prices gave it.
func (n *pricesMetadata) raise(r *group.Record) {
	if len(n.Groups) == 0 || r.Published == 0 {
		return
	}
	changed := n.Groups[r.Time.UTC().Format("2006-01 ")+r.Request.Model].Changed
	if changed <= r.Published {
		return
	}
	// That version had counts, so a retraction needs a higher one.
	r.Revised = r.Revised || r.Retracted && changed >= r.Version
	r.Version = max(r.Version, changed)
}
