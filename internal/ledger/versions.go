package ledger

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Digest stands for all fields of a record but its version.
type Digest func(*group.Record) int64

// UpdateVersions gives a higher version to each record of a span that has changed since it was last given out.
// It must come before Records. A zero start or end is no limit.
func (l *Ledger) UpdateVersions(start, end time.Time, digest Digest) error {
	if err := l.Index(); err != nil {
		return err
	}
	return l.updateVersions(digest, func(visit func(*storedGroup) error) error { return l.groupsBetween(start, end, visit) })
}

// UpdateChangedVersions is UpdateVersions for all that has changed since its last call. It must come before Unsent.
func (l *Ledger) UpdateChangedVersions(digest Digest) error {
	if err := l.Index(); err != nil || l.versionsAreCurrent() {
		return err
	}
	changed := store.ChangedAfter(l.state.Versioned)
	if l.state.VersionsFor != l.recordSettings() {
		changed = store.All()
	}
	if err := l.updateVersions(digest, func(visit func(*storedGroup) error) error { return l.scanGroups(changed, visit) }); err != nil {
		return err
	}
	l.state.Versioned = l.state.Sequence
	l.state.VersionsFor = l.recordSettings()
	l.putState()
	return l.describe(l.commit())
}

func (l *Ledger) versionsAreCurrent() bool {
	return l.state.Versioned == l.state.Sequence && l.state.VersionsFor == l.recordSettings()
}

// recordSettings stands for all settings that show in a record.
func (l *Ledger) recordSettings() uint64 {
	v := &l.view
	var homes []group.Home
	for _, h := range l.homes.inView {
		homes = append(homes, h.counting)
	}
	text, _ := json.Marshal(struct { // Strings and numbers cannot fail.
		Machine    string
		Hash, Hide bool
		Labels     map[string]string
		Homes      []group.Home
	}{v.Machine, v.HashProjects, v.HideProjects, v.Labels, homes})
	return usage.NewKey("records", text, int64(l.settings))
}

func (l *Ledger) updateVersions(digest Digest, eachGroup func(func(*storedGroup) error) error) error {
	// The store cannot write during a scan, and the changes of a long history would not fit in memory.
	var keys []int64
	err := eachGroup(func(b *storedGroup) error {
		if l.hasOwnHome(b.Group) {
			keys = append(keys, b.Key)
		}
		return nil
	})
	if err != nil || len(keys) == 0 {
		return l.describe(err)
	}
	u := versionUpdate{records: l.newRecords(), digest: digest}
	for _, key := range keys {
		if err := u.ofGroup(key); err != nil {
			return l.describe(err)
		}
	}
	return l.describe(l.commit())
}

// versionUpdate brings the stored versions of one group after another up to date.
type versionUpdate struct {
	*records
	digest Digest
	// begun says that the ledger's sequence has been advanced for this update.
	begun bool
}

func (u *versionUpdate) ofGroup(key int64) error {
	l := u.ledger
	b, err := l.group(key)
	if err != nil {
		return err
	}
	stored, err := l.pieces(slices.Concat(b.Facts, b.Published), nil)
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
			next.Number = max(l.state.Sequence, last.Number+1, r.Version+1)
		}
		// Another machine's clock can be ahead, and Unsent compares versions with sequences.
		l.state.Sequence = max(l.state.Sequence, next.Number)
		versions.Raise(next)
	})
	if err != nil || !changed {
		return err
	}
	b.Published = nil
	l.replacePieces(b.Group, stored, withVersions(stored, piece.NewVersions(b.Key, versions.List)))
	l.state.Indexed = l.state.LastPiece
	b.Changed = l.state.Sequence
	l.putGroup(b)
	return l.store.SpillIfFull()
}

func (u *versionUpdate) begin() {
	if !u.begun {
		u.ledger.advance()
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

var pricesNoteID = int64(usage.NewKey("prices", ""))

// pricesNote is from before versions were stored, and is only read. It says when a change of prices
// last raised the versions of each month and model.
type pricesNote struct {
	Groups map[string]struct{ Changed int64 }
}

// raise keeps a record's first version from being lower than the one that a change of prices gave it.
func (n *pricesNote) raise(r *group.Record) {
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
