package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/usage"
)

// fold turns chunks into entries. Each log books its own facts; what several
// logs have in common is taken out here, so that it depends only on the homes
// in view and on the order of the chunks.
type fold struct {
	view    View
	parents parents
	emit    func(*Entry)
	overlap overlap
	skipped map[string]int64

	facts  factReader
	stored termsReader
	entry  Entry
	// exposing, if set, takes the terms of the chunks that are folded.
	exposing *termsWriter
	// These belong to the chunk being folded.
	log             *Log
	current, booked terms
	hasStored       bool
	twin            *twin
}

func newFold(view View, spawnedBy parents, emit func(*Entry)) *fold {
	return &fold{view: view, parents: spawnedBy, emit: emit, overlap: newOverlap(), skipped: map[string]int64{}}
}

// add folds a chunk. Its stored terms are nil if serve has not exposed it.
func (f *fold) add(log *Log, facts, storedTerms []byte) error {
	f.log, f.entry.Path = log, log.Path
	f.current = f.view.termsFor(log.home)
	f.booked, f.hasStored = f.current, f.view.AsServed && storedTerms != nil
	if f.hasStored {
		if f.booked = f.stored.start(storedTerms); f.stored.bad {
			return errBadChunk
		}
	}
	if f.exposing != nil {
		f.exposing.start(&f.current)
	}
	f.entry.MaxLabelValues = f.booked.maxLabelValues
	return f.facts.each(facts, f.visit)
}

func (f *fold) visit(in *fact) {
	e := &f.entry
	e.Kind, e.Time = in.Kind, in.Time
	switch in.Kind {
	case kindSkipped:
		f.skipped[in.reason] += in.skipped
	case usage.KindSession:
		f.enter(in.Session)
	case usage.KindRequest:
		f.request(&in.Event)
	case usage.KindRateLimit:
		if e.RateLimit = in.RateLimit; !f.overlap.superseded(in.Session) {
			f.emit(e)
		}
	case usage.KindTurn, usage.KindToolCall, usage.KindCompaction:
		if !f.twin.repeats(&in.Event) && f.overlap.countsActivity(&in.Event) {
			f.activity(&in.Event)
		}
	default:
	}
}

// enter takes up the session of the facts that follow.
func (f *fold) enter(logged *usage.Session) {
	f.overlap.enter(logged)
	f.entry.Home, f.twin = f.log.home.Label, nil
	if f.log.hasTwin {
		f.twin = f.overlap.twinOf(f.log, logged)
		f.entry.Home = f.twin.owner
	}
	f.entry.Session = f.show(logged)
}

func (f *fold) show(logged *usage.Session) *usage.Session {
	s := *logged
	s.ID, s.Role = cmp.Or(s.ID, unknown), cmp.Or(s.Role, usage.RoleMain)
	if s.Root == "" {
		s.Root = f.parents.root(&s)
	}
	switch {
	case f.view.Project == config.ProjectOff:
		s.Project = ""
	case s.Project == "":
		s.Project = unknown
	case f.view.Project == config.ProjectHash:
		s.Project = shortHash(s.Project, 6)
	}
	return &s
}

func shortHash(text string, bytes int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:bytes])
}

func (f *fold) request(in *usage.Event) {
	current := f.view.tariff(&f.current, in)
	stored := current
	if f.hasStored {
		stored = f.stored.next()
	} else if f.exposing != nil {
		f.exposing.add(current)
	}
	if f.twin.repeats(in) {
		return
	}
	share, ok := f.overlap.shareOf(in)
	if !ok {
		return
	}
	e := &f.entry
	r := &e.Request
	*r = in.Request
	r.Model, r.Fallback = f.booked.model(r.Model, r.Fallback)
	r.Tier, r.Effort = cmp.Or(r.Tier, f.booked.tier), cmp.Or(r.Effort, unknown)
	r.Tokens, r.Aggregate = share.whole.Beyond(share.before), !share.counts
	e.Whole, e.Final = share.whole, share.final
	e.Price = current.charge(share.whole, share.before)
	if e.Booked = e.Price; stored != current {
		e.Booked = stored.charge(share.whole, share.before)
	}
	f.emit(e)
}

func (f *fold) activity(in *usage.Event) {
	e := &f.entry
	switch in.Kind {
	case usage.KindTurn:
		e.Turn = in.Turn
		e.Turn.Model, e.Turn.Fallback = f.booked.model(in.Turn.Model, in.Turn.Fallback)
	case usage.KindCompaction:
		e.Compaction.Model, e.Compaction.Fallback = f.booked.model(in.Compaction.Model, in.Compaction.Fallback)
	default:
		e.ToolCall = in.ToolCall
	}
	f.emit(e)
}

// sessionID names a session among those of all agents.
type sessionID struct{ agent, id string }

// parents maps each subagent whose log does not name its root to the session that spawned it.
type parents map[sessionID]string

func (p parents) learn(spawned []*usage.Session) {
	for _, s := range spawned {
		p[sessionID{s.Agent, s.ID}] = s.Parent
	}
}

func (p parents) root(s *usage.Session) string {
	if s.Role == usage.RoleMain || s.Parent == "" {
		return s.ID
	}
	const deepest = 64 // A damaged log could name a cycle.
	root := s.Parent
	for range deepest {
		parent, ok := p[sessionID{s.Agent, root}]
		if !ok {
			break
		}
		root = parent
	}
	return root
}
