package ledger

import (
	"errors"
	"slices"
	"strconv"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/usage"
)

// mostAdded bounds the publications that wait in memory for their commit. With more, the totals are built anew.
const mostAdded = 4096

// Counters publishes. Serve's counters are the sum of the stored publications and nothing else,
// so a restart gives the same counters, and neither a new price nor a new rule can make them jump.
type Counters struct {
	contents *contents
	folder   folder

	// built describes the ledger when the caller's totals were built. It is zero before that.
	built builtFor
	caps  count.Caps
	// checkpointed is the number of publications at the last checkpoint.
	checkpointed int64
}

// builtFor is all that must stay the same for totals to be continued.
type builtFor struct {
	epoch int
	// series is a hash of the settings that decide which series the counters have.
	series uint64
}

// Change is what a Publish has done to the counters.
type Change struct {
	// Rebuilt says that the totals were built anew, by the last call of newTotals. They replace the caller's.
	Rebuilt bool
	// Added are otherwise the new publications, for the caller to add to its totals.
	Added []count.Publication
}

// Publish indexes what has been read, and stores the publications that make the counters agree with the facts.
// If digest is set, it brings the versions of the records up to date too. It is serve's one call to publish.
func (cs *Counters) Publish(newTotals func() Totals, digest Digest) (change Change, err error) {
	change.Rebuilt = cs.StartsOver()
	if !change.Rebuilt {
		err = cs.publishChanges(func(p *count.Publication) {
			if len(change.Added) <= mostAdded {
				change.Added = append(change.Added, *p)
			}
		})
		change.Rebuilt = len(change.Added) > mostAdded || cs.StartsOver() || cs.checkpointIsDue()
	}
	if err == nil && change.Rebuilt {
		change.Added = nil
		err = cs.rebuild(newTotals)
	}
	if err == nil && digest != nil {
		err = (&Records{cs.contents}).updateChangedVersions(digest)
	}
	if err != nil {
		cs.built = builtFor{}
	}
	return change, cs.contents.describe(err)
}

// StartsOver reports whether the next Publish will build the totals anew.
func (cs *Counters) StartsOver() bool { return cs.built != cs.present() }

func (cs *Counters) present() builtFor {
	c := cs.contents
	var ids []int64
	for _, h := range c.homes.known {
		if c.homes.isOwn(h.stored.ID) {
			ids = append(ids, h.stored.ID)
		}
	}
	slices.Sort(ids)
	series := usage.NewKey(strconv.FormatBool(c.view.HashProjects), strconv.FormatBool(c.view.HideProjects), append(ids, c.state.Generation)...)
	for _, pattern := range c.view.Repos {
		series = usage.NewKey("repos", pattern, int64(series))
	}
	return builtFor{epoch: c.epoch, series: series}
}

func (cs *Counters) rebuild(newTotals func() Totals) error {
	totals := newTotals()
	if err := cs.replay(totals, totals.Add); err != nil {
		return err
	}
	if err := cs.publishChanges(totals.Add); err != nil {
		return err
	}
	if cs.StartsOver() {
		return cs.rebuild(newTotals) // Indexing has rewritten earlier publications.
	}
	if err := cs.refreshAllSums(); err != nil {
		return err
	}
	if cs.checkpointIsDue() {
		if err := cs.saveCheckpoint(totals); err != nil {
			cs.contents.logger.Warn("Cannot save the counters' checkpoint; the next start will take longer", "err", err)
		}
	}
	return nil
}

// replay gives add the stored publications of the homes in view, and finds the groups that wait to be published.
// If totals is set, it is first restored from the checkpoint, and only the later publications are given.
func (cs *Counters) replay(totals Totals, add func(*count.Publication)) error {
	c := cs.contents
	*cs = Counters{contents: c, folder: cs.folder, built: cs.present()}
	c.unpublished = nil
	after := cs.restoreCheckpoint(totals)
	seen := cs.checkpointed
	// These are of one group. An earlier release published costs, but did not divide them by context.
	var hasCost, hasContext bool
	show := func(p *count.Publication) {
		hasCost = hasCost || p.Kind == usage.KindRequest && p.Price.Cost.Total() > 0
		hasContext = hasContext || p.Kind == usage.KindContext
		if p.Sequence <= after {
			return
		}
		if p.Kind != usage.KindContext {
			seen++
		}
		if c.homes.isOwn(p.HomeID) {
			c.outgoing.apply(&p.Entry)
			cs.caps.Learn(p)
			cs.caps.Mask(&p.Entry, p.Capped)
			add(p)
		}
	}
	visit := func(g *storedGroup) error {
		hasCost, hasContext = false, false
		pieces, err := c.pieces(g.Published, nil)
		err = errors.Join(err, c.reader.EachPublication(pieces, show))
		if hasCost && !hasContext || slices.ContainsFunc(g.Unpublished, c.homes.isOwn) {
			c.unpublished = append(c.unpublished, g.Key)
		}
		return err
	}
	var err error
	if after == 0 {
		err = c.allGroups(visit)
	} else {
		err = c.scanGroups(store.ChangedAfter(after), visit)
	}
	if err == nil && seen != c.state.Published {
		return missing("a publication")
	}
	return err
}

// publishChanges gives add each new publication before it is committed. After an error the caller must drop them.
func (cs *Counters) publishChanges(add func(*count.Publication)) error {
	c := cs.contents
	for _, key := range c.unpublished {
		if err := c.touch(key); err != nil {
			return err
		}
	}
	if err := c.index(indexing{publisher: newPublisher(c, &cs.caps, add)}); err != nil {
		return err
	}
	c.unpublished = nil
	return nil
}

// refreshAllSums follows a change of prices or of rules. Other commands cannot store sums while serve runs.
func (cs *Counters) refreshAllSums() error {
	c := cs.contents
	if c.state.SumsFor == c.settingsDigest || !c.onDisk() {
		return nil
	}
	if err := c.allGroups(c.refreshSums); err != nil {
		return err
	}
	c.state.SumsFor = c.settingsDigest
	c.putState()
	return c.commit()
}

// Stored adds to empty totals what has been published, and publishes nothing. It is for a ledger that cannot be written.
func (cs *Counters) Stored(totals Totals) error {
	err := cs.replay(totals, totals.Add)
	cs.built = builtFor{}
	return cs.contents.describe(err)
}

// Preview gives add what serve's counters hold, or will once serve has caught up. It stores no publication.
// If totals is set, it may be restored from the checkpoint, and add must then add to it.
func (cs *Counters) Preview(totals Totals, add func(*count.Publication)) error {
	c := cs.contents
	if err := c.index(indexing{}); err != nil {
		return err
	}
	if err := cs.replay(totals, add); err != nil {
		return c.describe(err)
	}
	publisher := newPublisher(c, &cs.caps, add)
	for _, key := range c.unpublished {
		g, err := c.group(key)
		if err != nil {
			return c.describe(err)
		}
		pieces, err := c.allPieces(g.Group)
		if err == nil {
			pieces, err = c.reader.Draft(g.Key, pieces, publisher.stamp(), func(*count.Entry) {})
		}
		if err == nil {
			_, err = publisher.publish(g.Group, pieces)
		}
		if err != nil {
			return c.describe(err)
		}
	}
	return nil
}

// HasPublished reports whether serve has ever published anything.
func (cs *Counters) HasPublished() bool { return cs.contents.state.Published > 0 }

// Cap applies the counters' caps on label values to an entry for the gauges.
func (cs *Counters) Cap(e *count.Entry) {
	cs.caps.Mask(e, cs.caps.Decide(e, cs.contents.view.MaxLabelValues))
}
