package ledger

import (
	"cmp"
	"errors"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/usage"
)

// logKeys is what one log has already stored in one group. With it, reading the log again adds nothing twice.
type logKeys struct {
	// header is the header of the next piece.
	header piece.Header
	keys   *count.KeySet
	// inPass says that the present pass has found facts for the group.
	inPass bool
	// limitsKnownUntil keeps a second pass from storing the rate limits again. It is in Unix milliseconds.
	limitsKnownUntil int64
	// olderTimes has the times, by key, of the facts that older parsers found.
	olderTimes map[uint64]int64
	// replaced are the keys that the replaced pass found.
	replaced []uint64
	// contexts has the stored contexts by key. It is nil until one is amended.
	contexts map[uint64]usage.Context
	// configuredTier is what the agent's settings said when the log was first read. They may have changed since.
	configuredTier string
}

// keysIn returns the log's keys in a group, and loads them the first time.
func (w *LogWriter) keysIn(group int64, streamed bool) *logKeys {
	if k := w.keysByGroup[group]; k != nil {
		return k
	}
	p := &w.progress
	pieces, sequence, err := w.intake.piecesOfLog(group, w.key)
	k := &logKeys{keys: count.NewKeySet(), header: piece.Header{Group: group, Home: p.home, Log: w.key, Revision: p.pass.revision, Since: sequence}}
	w.keysByGroup[group] = k
	if i := slices.IndexFunc(p.pass.groups, func(g groupOfPass) bool { return g.key == group }); i >= 0 {
		k.inPass = true
		for _, unmet := range p.pass.groups[i].unmet {
			k.keys.Restore(unmet, false)
		}
	}
	for _, stored := range pieces {
		if !streamed || stored.Revision != k.header.Revision {
			k.header.Since = min(k.header.Since, stored.Since)
		}
		err = errors.Join(err, k.load(w.decoder, stored, p.replaces.revision))
	}
	w.err = cmp.Or(w.err, err)
	return k
}

func (k *logKeys) load(d *piece.Decoder, p *piece.Piece, replacedRevision int64) error {
	isPresent := p.Revision == k.header.Revision
	if isPresent && !p.Mirrored {
		k.header.Index = max(k.header.Index, p.Index+1)
	} else if !isPresent && k.olderTimes == nil {
		k.olderTimes = map[uint64]int64{}
	}
	return d.Facts(p.Records, func(fact *usage.Event) {
		if fact.Kind == usage.KindRequest && fact.Request.TierConfigured {
			k.configuredTier = fact.Request.Tier
		}
		switch {
		case isPresent && p.Mirrored: // These facts are shortened, so the log must give them again.
		case isPresent && fact.Kind == usage.KindRateLimit && !k.inPass:
			k.limitsKnownUntil = max(k.limitsKnownUntil, fact.Time.UnixMilli())
		case fact.Key == 0:
		case isPresent:
			k.keys.Restore(count.KeyInLog(fact), k.inPass)
		default:
			k.olderTimes[fact.Key] = fact.Time.UnixMilli()
			if p.Revision == replacedRevision {
				k.replaced = append(k.replaced, count.KeyInLog(fact))
			}
		}
	})
}

// storedContexts returns the latest context of each request that the log has stored in a group.
func (w *LogWriter) storedContexts(group int64) map[uint64]usage.Context {
	contexts := map[uint64]usage.Context{}
	pieces, _, err := w.intake.piecesOfLog(group, w.key)
	slices.SortStableFunc(pieces, func(a, b *piece.Piece) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Index, b.Index))
	})
	for _, p := range pieces {
		err = errors.Join(err, w.decoder.FactsWithContext(p.Records, func(fact *usage.Event) {
			if fact.Context != "" {
				contexts[cmp.Or(fact.Key, uint64(fact.Amends))] = fact.Context
			}
		}))
	}
	w.err = cmp.Or(w.err, err)
	return contexts
}

// groupsOfPass lists the groups for which the present pass has found facts, in this read or an earlier one.
func (w *LogWriter) groupsOfPass() []groupOfPass {
	groups := slices.DeleteFunc(slices.Clone(w.progress.pass.groups), func(g groupOfPass) bool { return w.keysByGroup[g.key] != nil })
	for key, k := range w.keysByGroup {
		if k.inPass {
			groups = append(groups, groupOfPass{key: key, unmet: k.keys.Unmet()})
		}
	}
	return groups
}

// withdraw lists the keys that the replaced pass found, and that the present pass, now complete, did not.
func (w *LogWriter) withdraw() (pieces []*piece.Piece) {
	for _, g := range w.progress.replaces.groups {
		k := w.keysIn(g.key, false)
		pieces = append(pieces, piece.NewWithdrawn(k.header, slices.DeleteFunc(k.replaced, k.keys.Has))...)
	}
	return pieces
}
