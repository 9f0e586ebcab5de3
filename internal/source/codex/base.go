package codex

import (
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/parser/codex"
)

// mostAncestors bounds a chain of forks, and so ends a loop of them.
const mostAncestors = 32

// newParser returns the parser of a rollout, which can read the history that a fork refers to.
func (x *threadIndex) newParser(in source.Input, ancestors int) *codex.Parser {
	p := codex.New(in.Name, x.parentTotals(in))
	if in.Path == "" || ancestors == mostAncestors {
		p.FollowContext(in.Context, nil)
		return p
	}
	p.FollowContext(in.Context, func(end codex.HistoryEnd) *codex.Parser {
		log, found := x.holdingOrdinal(in, end.Thread, end.Ordinal)
		if !found {
			return nil
		}
		of := in
		of.Name, of.Path = log.Name, log.Path
		parent := x.newParser(of, ancestors+1)
		var reached bool
		// An unreadable parent is one that is gone; its own read reports it.
		_ = source.EachLine(log.Path, parent.NeedsAll, func(line []byte) { reached = reached || parent.ReadUntil(end, line) })
		if !reached {
			return nil
		}
		return parent
	})
	return p
}

// holdingOrdinal finds the file with the records before an ordinal. A thread that was reverted has several files.
func (x *threadIndex) holdingOrdinal(in source.Input, thread string, end int64) (best source.Log, found bool) {
	bestStart := int64(-1)
	for _, log := range x.find(thread, append([]string{HomeOf(in.Path)}, in.OtherHomes...)) {
		line, err := source.FirstLine(log.Path)
		if start := codex.Ordinal(line); err == nil && log.Name != in.Name && start < end && start > bestStart {
			best, bestStart = log, start
		}
	}
	return best, bestStart >= 0
}
