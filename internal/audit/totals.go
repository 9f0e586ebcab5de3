package audit

import (
	"bytes"
	"path/filepath"
	"strings"
	"sync"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// chain follows one running total. A total can start again, go back, or
// alternate between two writers, so each is joined to the one that it continues.
type chain struct {
	seen     map[usage.Tokens]bool
	previous usage.Tokens
}

// step is how far a reading moves the total.
type step struct {
	// own is the part that the reading says was its request, and gap the rest:
	// usage of which the file holds no reading.
	own, gap int64
	// first marks a gap that lies before the file's first reading.
	first bool
}

// next takes a total and, if stated, the size of the request that led to it.
func (c *chain) next(total usage.Tokens, size *usage.Tokens) step {
	first := len(c.seen) == 0
	repeated := c.seen[total]
	growth := total.Beyond(c.previous)
	if first {
		c.seen = map[usage.Tokens]bool{}
	}
	c.seen[total] = true
	c.previous = total
	if repeated {
		return step{}
	}
	if size == nil {
		return step{own: believed(growth)}
	}
	if before := total.Beyond(*size); before == (usage.Tokens{}) || c.seen[before] && before != total {
		return step{own: believed(*size)}
	}
	return step{own: believed(*size), gap: max(growth.Total()-size.Total(), 0), first: first}
}

// Family is the rollouts of one home, among which a fork's parent is sought.
// It is safe for concurrent use.
type Family struct{ byThread map[string][]relative }

type relative struct {
	name   string
	totals func() map[usage.Tokens]bool
}

// NewFamily knows the rollouts by the thread ids in their names. It reads one only when a fork asks.
func NewFamily(logs []source.Log) *Family {
	f := &Family{byThread: map[string][]relative{}}
	for _, log := range logs {
		name := filepath.Base(log.Path)
		r := relative{name, sync.OnceValue(func() map[usage.Tokens]bool { return totalsIn(log.Path) })}
		// The later files of a reverted thread have a second id, by which the next one names them.
		for part := range strings.SplitSeq(name, "_") {
			if id := label.FirstUUID(part); id != "" {
				f.byThread[id] = append(f.byThread[id], r)
			}
		}
	}
	return f
}

// parentHas looks for a total in the parent of the rollout at path.
func (f *Family) parentHas(parent, path string, total usage.Tokens) (found, hasTotals bool) {
	own := filepath.Base(path)
	for _, r := range f.byThread[parent] {
		// A reverted thread goes on in a later file of its own, with the earlier ones as its parent.
		if !strings.Contains(own, parent) || r.name < own {
			totals := r.totals()
			found, hasTotals = found || totals[total], hasTotals || len(totals) > 0
		}
	}
	return found, hasTotals
}

func totalsIn(path string) map[usage.Tokens]bool {
	totals := map[usage.Tokens]bool{}
	// What cannot be read is as good as gone, and is reported in its own audit.
	_ = source.EachLine(path, matters, func(line []byte) {
		if matters(line) && bytes.Contains(line, []byte(`"total_token_usage"`)) {
			if o := asObject(line).object("payload").object("info").object("total_token_usage"); o != nil {
				totals[readCounts(o).Tokens] = true
			}
		}
	})
	return totals
}

// believed is a request's tokens, or none if it is skipped as implausible.
func believed(size usage.Tokens) int64 {
	if r := (usage.Request{Tokens: size}); r.Implausible() {
		return 0
	}
	return size.Total()
}
