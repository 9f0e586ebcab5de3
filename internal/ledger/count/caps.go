package count

import (
	"github.com/cespare/xxhash/v2"

	"github.com/codex-exporter/codex-exporter/usage"
)

// Other stands for the values of a label that came after its cap was reached.
const Other = "__other__"

// The labels whose values are open-ended. Their numbers are the bits of Entry.Capped, which ledgers store.
const (
	capModel = iota
	capTier
	capEffort
	capProject
	capOriginator
	capVersion
	capError
	capServer
	capLimit
	capPlan
	cappedLabels
)

const sessionLabels = 1<<capProject | 1<<capOriginator | 1<<capVersion

// Caps bounds the values of each open-ended label of the metrics. Its fields are exported for a checkpoint.
type Caps struct {
	Labels [cappedLabels]LabelCap
}

// LabelCap holds what was decided of one label's values.
type LabelCap struct {
	// Admitted maps the hashes of values to whether they are shown. A value stays refused if the cap is raised.
	Admitted map[uint64]bool
	Shown    int
	// last is the last value that was admitted.
	last string
}

// decide keeps an earlier decision, or else makes the one that is given.
func (c *LabelCap) decide(value string, admit bool) (admitted bool) {
	if value == "" || value == c.last {
		return true
	}
	hash := xxhash.Sum64String(value)
	admitted, decided := c.Admitted[hash]
	if !decided {
		if c.Admitted == nil {
			c.Admitted = map[uint64]bool{}
		}
		admitted = admit
		c.Admitted[hash] = admit
		if admit {
			c.Shown++
		}
	}
	if admitted {
		c.last = value
	}
	return admitted
}

func (c *LabelCap) knows(value string) bool {
	if value == "" || value == c.last {
		return true
	}
	_, decided := c.Admitted[xxhash.Sum64String(value)]
	return decided
}

// eachValue visits an entry's open-ended labels. Those of the session are in s.
func eachValue(e *Entry, s *usage.Session, visit func(label int, value *string)) {
	visit(capProject, &s.Project)
	visit(capOriginator, &s.Originator)
	visit(capVersion, &s.Version)
	eachOwnValue(e, visit)
}

// eachOwnValue leaves out the labels of the session.
func eachOwnValue(e *Entry, visit func(label int, value *string)) {
	switch e.Kind {
	case usage.KindRequest:
		visit(capModel, &e.Request.Model)
		visit(capTier, &e.Request.Tier)
		visit(capEffort, &e.Request.Effort)
	case usage.KindTurn:
		visit(capModel, &e.Turn.Model)
		visit(capError, &e.Turn.Error)
	case usage.KindToolCall:
		visit(capServer, &e.ToolCall.Server)
	case usage.KindCompaction:
		visit(capModel, &e.Compaction.Model)
	case usage.KindRateLimit:
		visit(capLimit, &e.RateLimit.Limit)
		visit(capPlan, &e.RateLimit.Plan)
	default:
	}
}

// Decide sets the Capped of an entry that is shown for the first time. A limit of 0 is none.
func (c *Caps) Decide(e *Entry, limit int) {
	e.Capped = 0
	eachValue(e, e.Session, func(label int, value *string) {
		l := &c.Labels[label]
		if !l.decide(*value, limit == 0 || l.Shown < limit) {
			e.Capped |= 1 << label
		}
	})
}

// Knows reports whether all of an entry's values have been decided.
func (c *Caps) Knows(e *Entry) bool {
	known := true
	eachValue(e, e.Session, func(label int, value *string) { known = known && c.Labels[label].knows(*value) })
	return known
}

// Learn takes over what was decided of an entry that was published earlier.
func (c *Caps) Learn(e *Entry) {
	eachValue(e, e.Session, func(label int, value *string) { c.Labels[label].decide(*value, e.Capped&(1<<label) == 0) })
}

// LastDecisions repeats what Caps decided of each label's last value, so that goroutines seldom need to share one.
type LastDecisions struct {
	values [cappedLabels]string
	capped int64
	// session is the last that was noted, whose values need no comparing.
	session *usage.Session
}

// Note takes an entry that Caps has decided.
func (d *LastDecisions) Note(e *Entry) {
	d.session = e.Session
	d.capped = d.capped&^sessionLabels | e.Capped&sessionLabels
	eachOwnValue(e, func(label int, value *string) {
		if *value != "" {
			d.values[label] = *value
			d.capped = d.capped&^(1<<label) | e.Capped&(1<<label)
		}
	})
}

// Repeat sets an entry's Capped, and reports whether it could.
func (d *LastDecisions) Repeat(e *Entry) bool {
	known := e.Session == d.session
	e.Capped = d.capped & sessionLabels
	eachOwnValue(e, func(label int, value *string) {
		if *value != "" {
			known = known && *value == d.values[label]
			e.Capped |= d.capped & (1 << label)
		}
	})
	return known
}

// Masker applies what Caps has decided.
type Masker struct {
	// shown is the last session that was masked, with the bits of mask, and masked its stand-in.
	shown, masked *usage.Session
	mask          int64
}

// Mask puts Other in place of the values that Capped names.
func (m *Masker) Mask(e *Entry) {
	if e.Capped == 0 {
		return
	}
	s := *e.Session
	eachValue(e, &s, func(label int, value *string) {
		if e.Capped&(1<<label) != 0 && *value != "" {
			*value = Other
		}
	})
	if e.Session != m.shown || e.Capped != m.mask {
		m.shown, m.masked = e.Session, new(s)
		m.mask = e.Capped
	}
	e.Session = m.masked
}
