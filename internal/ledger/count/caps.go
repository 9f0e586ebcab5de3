package count

import (
	"github.com/cespare/xxhash/v2"

	"github.com/codex-exporter/codex-exporter/usage"
)

// Other stands for the values of a label that came after its cap was reached.
const Other = "__other__"

// Capped has a bit for each label of an entry whose value came after the label's cap was reached.
type Capped int64

// The labels whose values are open-ended. Their numbers are the bits of Capped, which ledgers store.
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

// Caps bounds the number of values of each open-ended label in the metrics. Its fields are exported for a checkpoint.
type Caps struct {
	Labels [cappedLabels]LabelCap

	// Sessions are shared, so Mask replaces one by a copy. These are the last that it replaced, and the copy.
	original, masked *usage.Session
	maskedFor        Capped
}

// LabelCap remembers which values of one label are shown.
type LabelCap struct {
	// Admitted maps the hashes of values to whether they are shown. A value stays refused if the cap is raised.
	Admitted map[uint64]bool
	Shown    int
	// last is the last value that was admitted, which the next entry most often has too.
	last string
}

// decide returns the earlier decision on a value. For a new value it records admit.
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

// eachValue visits an entry's open-ended labels. Those of the session are taken from s.
func eachValue(e *Entry, s *usage.Session, visit func(label int, value *string)) {
	visit(capProject, &s.Project)
	visit(capOriginator, &s.Originator)
	visit(capVersion, &s.Version)
	switch e.Kind {
	case usage.KindRequest:
		visit(capModel, &e.Request.Model)
		visit(capTier, &e.Request.Tier)
		visit(capEffort, &e.Request.Effort)
	case usage.KindTurn:
		visit(capModel, &e.Turn.Model)
		visit(capError, &e.Turn.Error)
	case usage.KindToolCall, usage.KindContext:
		visit(capServer, &e.ToolCall.Server)
	case usage.KindCompaction:
		visit(capModel, &e.Compaction.Model)
	case usage.KindRateLimit:
		visit(capLimit, &e.RateLimit.Limit)
		visit(capPlan, &e.RateLimit.Plan)
	default:
	}
}

// Decide admits an entry's new values while their labels have fewer than limit. A limit of 0 is none.
func (c *Caps) Decide(e *Entry, limit int) (capped Capped) {
	eachValue(e, e.Session, func(label int, value *string) {
		l := &c.Labels[label]
		if !l.decide(*value, limit == 0 || l.Shown < limit) {
			capped |= 1 << label
		}
	})
	return capped
}

// Learn takes over the decisions that were made when an entry was published.
func (c *Caps) Learn(p *Publication) {
	eachValue(&p.Entry, p.Session, func(label int, value *string) { c.Labels[label].decide(*value, p.Capped&(1<<label) == 0) })
}

// Mask puts Other in place of an entry's capped values.
func (c *Caps) Mask(e *Entry, capped Capped) {
	if capped == 0 {
		return
	}
	s := *e.Session
	eachValue(e, &s, func(label int, value *string) {
		if capped&(1<<label) != 0 && *value != "" {
			*value = Other
		}
	})
	if e.Session != c.original || capped != c.maskedFor {
		c.original, c.masked = e.Session, new(s)
		c.maskedFor = capped
	}
	e.Session = c.masked
}
