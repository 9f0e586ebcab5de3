package run

import (
	"fmt"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Summary is the usage of one run.
type Summary struct {
	// Models is in order of cost.
	Models []query.Share
	Total  query.Sum
	// Missing says why usage may be missing, in a sentence for each cause.
	Missing []string
	Tags    usage.Tags
	// Limit is that of --max-cost, and Stopped says that the command was ended for it.
	Limit   query.Limit
	Stopped bool
}

// The causes of an incomplete Summary.
const (
	missingSubagents = "a thread that writes no log spawned subagents, and its stream leaves their usage out"
	missingTurn      = "a thread that writes no log had a turn that did not complete, and its stream leaves that turn's usage out"
	missingThread    = "a thread reported no usage, and has no log in the homes that are read"
	missingRequest   = "the command ended during a turn, so a request that was under way is not counted"
	missingName      = "the command named no session, so the usage that was logged meanwhile is not counted as its own"
	missingLines     = "some of the command's output could not be read"
)

// missing lists the causes that the sessions and their logs show. killed says that a signal ended the command.
func (m *Meter) missing(killed bool) (causes []string) {
	for _, s := range m.sessions {
		causes = append(causes, s.missing(killed)...)
	}
	for _, l := range m.logs.all {
		if l.err != nil && (m.owns(l) || len(l.sessions) == 0) {
			causes = append(causes, fmt.Sprintf("a log could not be read (%v)", l.err))
		}
		if len(m.sessions) == 0 && l.hasUsage() {
			causes = append(causes, missingName)
		}
	}
	if killed && len(m.sessions) == 0 {
		causes = append(causes, missingRequest)
	}
	slices.Sort(causes)
	return slices.Compact(causes)
}

func (s *session) missing(killed bool) (causes []string) {
	onlySums := !s.logged && !s.perRequest
	if onlySums && s.spawned {
		causes = append(causes, missingSubagents)
	}
	switch {
	case onlySums && s.broken:
		return append(causes, missingTurn)
	case onlySums && s.lastRequest.IsZero() && (s.inBanner || s.lastTurn != ""):
		return append(causes, missingThread)
	case s.lastTurn == usage.Interrupted, killed && s.lastTurn == "":
		return append(causes, missingRequest)
	}
	return causes
}
