// Package audit reads a Codex rollout a second time, to check the count.
//
// The parser adds up the sizes of requests. The audit shares no rule with it,
// and follows the running totals that Codex keeps for itself. When the format
// of the log changes, the two disagree, or fields turn up that nobody knows.
package audit

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Result is what one rollout says of itself, in input plus output tokens.
type Result struct {
	// IsRollout is false for a file of any other format.
	IsRollout bool
	// Thread is empty if the file does not name it.
	Thread string
	// Total is how far Codex's running totals advance, over all their restarts.
	Total int64
	// Inherited is the part that belongs to a parent, Mirrored the part that a
	// review thread's file holds, and Removed the part whose records a migration
	// or a truncation took out of the file.
	Inherited, Mirrored, Removed int64
	// Undecided is a part that a fork may have inherited; its parent is gone.
	Undecided int64

	// Missing and Unknown are the fields that usage objects lack, and have in
	// their place or in addition. Strays are the unknown places that hold usage.
	Missing, Unknown, Strays []string
	// Unmetered says that turns were completed, and no usage recorded at all.
	Unmetered bool
	// Like is the thread whose totals this one begins with, if Relate found one.
	// Shared is the tokens of those totals, unless they are surely a copy, and so Inherited.
	Like   string
	Shared int64

	began time.Time
	trail []mark
}

// Expected is what the file's thread should be counted at.
func (r *Result) Expected() int64 { return r.Total - r.Inherited - r.Mirrored - r.Removed }

// Unexplained returns by how much a count is over (or, if negative, under) what the rules allow.
func (r *Result) Unexplained(counted int64) int64 {
	return counted - min(max(counted, r.Expected()-r.Undecided), r.Expected())
}

// File audits the rollout at path, which is one of the family's.
func (f *Family) File(path string) (Result, error) {
	a := auditor{family: f, path: path}
	err := source.EachLine(path, matters, a.read)
	return a.finish(), err
}

type auditor struct {
	Result
	family *Family
	path   string

	// lastAt is when the latest total was written, or else the first line.
	lastAt    time.Time
	release   int // the 155 of 0.155.1
	paginated bool
	// parent is set in a fork or a subagent, and copying while its lines may be the parent's.
	parent         string
	copying        bool
	inReview       bool
	completedTurns int

	// Codex keeps two totals, and writes each at other moments.
	readings, records chain
	// unmatched is the tokens that records have counted and no reading has shown yet.
	unmatched int64
	hasUsage  bool
	hasMeta   bool
	// damaged says that a line could not be read, and lines counts those that were looked at.
	damaged bool
	lines   int
}

func (a *auditor) read(line []byte) {
	if !matters(line) {
		return
	}
	record := asObject(line)
	a.lines++
	a.damaged = a.damaged || record == nil
	payload, kind := record.object("payload"), record.text("type")
	a.IsRollout = a.IsRollout || payload != nil && slices.Contains([]string{"session_meta", "turn_context", "event_msg", "token_usage_record"}, kind)
	if kind == "event_msg" {
		kind = payload.text("type")
	}
	at, _ := time.Parse(time.RFC3339, record.text("timestamp"))
	switch kind {
	case "session_meta":
		a.readMeta(payload, at)
	case "token_count":
		a.readReading(payload, at)
	case "token_usage_record":
		a.readRecord(payload)
	case "entered_review_mode":
		a.inReview = true
	case "exited_review_mode", "turn_context":
		a.inReview = false
	case "task_complete":
		if payload.text("last_agent_message") != "" {
			a.completedTurns++
		}
	}
	if payload != nil && !holdsToolData(kind) && bytes.Contains(line, []byte(`okens"`)) {
		eachStray(payload, kind, 4, func(path string) { note(&a.Strays, path) })
	}
}

// holdsToolData reports whether a record can hold any JSON that a tool or a user wrote.
func holdsToolData(kind string) bool {
	return strings.Contains(kind, "tool") || slices.Contains([]string{"response_item", "item_completed", "compacted", "session_meta", "turn_context"}, kind)
}

func note(list *[]string, names ...string) {
	const enough, longest = 16, 100
	for _, name := range names {
		name = name[:min(len(name), longest)]
		if len(*list) < enough && !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
}

func (a *auditor) readMeta(meta object, at time.Time) {
	if id := meta.text("id"); a.hasMeta && a.lines == 2 && a.parent == "" && id != a.Thread {
		a.parent, a.copying = id, id != ""
	}
	if a.hasMeta {
		return
	}
	a.hasMeta = true
	a.Thread = meta.text("id")
	a.began, a.lastAt = at, at
	minor, _, _ := strings.Cut(strings.TrimPrefix(meta.text("cli_version"), "0."), ".")
	a.release, _ = strconv.Atoi(minor)
	a.paginated = meta.text("history_mode") == "paginated"
	a.parent = cmp.Or(meta.text("forked_from_id"), meta.object("source").object("subagent").object("thread_spawn").text("parent_thread_id"),
		meta.object("history_base").text("thread_id"))
	// A migration takes away the only sign of a fork by these releases.
	a.copying = a.parent != "" || a.paginated && 80 <= a.release && a.release < 89
}

func (a *auditor) counts(o object) *usage.Tokens {
	if o == nil {
		return nil
	}
	c := readCounts(o)
	if c.negative {
		a.damaged = true
		return nil // The record is malformed, and reported as that.
	}
	note(&a.Unknown, c.unknown...)
	// Old releases and some providers leave a part out; that is a rename only if something else came.
	if len(c.unknown) > 0 || slices.Contains(c.missing, "input_tokens") || slices.Contains(c.missing, "output_tokens") {
		note(&a.Missing, c.missing...)
	}
	a.hasUsage = true
	return &c.Tokens
}

func (a *auditor) readRecord(record object) {
	size, total := a.counts(record.object("usage")), a.counts(record.object("thread_token_usage"))
	if record["usage"] == nil {
		note(&a.Missing, "usage")
	}
	var s step
	switch {
	case total != nil:
		s = a.records.next(*total, size)
	case size != nil:
		s.own = believed(*size)
	}
	if record["thread_id"] == nil {
		note(&a.Missing, "thread_id")
	} else if a.hasMeta && record.text("thread_id") != a.Thread {
		return // a copy, which its reading accounts for
	}
	// A gap here may be turns from before records existed, which the readings account for.
	a.copying = false
	a.Total += s.own
	a.unmatched += s.own
}

func (a *auditor) readReading(payload object, at time.Time) {
	info := payload.object("info")
	if info == nil {
		if string(payload["info"]) == "null" && !a.inReview {
			a.readings = chain{}
		}
		return
	}
	size, total := a.counts(info.object("last_token_usage")), a.counts(info.object("total_token_usage"))
	if total == nil {
		if size != nil { // The earliest logs keep no total.
			a.addStep(step{own: believed(*size)}, usage.Tokens{}, at)
		}
		return
	}
	if _, hasLimits := payload["rate_limits"]; a.release < 40 && a.hasMeta && !hasLimits && size != nil && *size == *total {
		a.readings = chain{} // These releases never repeat a reading, so an equal one is a restart.
	}
	s := a.readings.next(*total, size)
	if s == (step{}) {
		return
	}
	a.addStep(s, *total, at)
}

// addStep counts a step of the readings under the rule that explains it, if any does.
func (a *auditor) addStep(s step, total usage.Tokens, at time.Time) {
	s.own = a.beyondRecords(s.own)
	if !s.first {
		s.gap = a.beyondRecords(s.gap)
	}
	a.Total += s.own + s.gap
	switch {
	case a.inReview:
		a.Mirrored += s.own + s.gap
		return
	case a.copying && a.inherits(total, at, s):
		a.Inherited += s.own + s.gap
		return
	case s.first && a.parent != "":
		a.Inherited += s.gap
	case s.first && !a.hasMeta, a.paginated && (s.first || a.release <= 150):
		a.Removed += s.gap
	case s.first && !a.damaged:
		// The thread goes on from a total that it reached in another file.
		a.Inherited += s.gap
	}
	if total != (usage.Tokens{}) {
		a.trail = append(a.trail, mark{total: decode.TotalKey("", "", total), own: s.own, quick: at.Sub(a.lastAt) < copyPace, undecided: a.copying})
		a.lastAt = at
	}
}

// beyondRecords matches tokens of a reading with those that records have counted, and returns the rest.
func (a *auditor) beyondRecords(tokens int64) int64 {
	matched := min(a.unmatched, tokens)
	a.unmatched -= matched
	return tokens - matched
}

// inherits reports whether a fork's reading is its parent's.
func (a *auditor) inherits(total usage.Tokens, at time.Time, s step) bool {
	found, hasTotals := a.family.parentHas(a.parent, a.path, total)
	if found {
		return true
	}
	// The parent may be gone, or have lost turns to a migration. Then only time
	// tells, and not for sure: the counting rules have other evidence.
	switch {
	case a.parent == "":
		a.copying = at.Sub(a.lastAt) < copyPace
	case hasTotals:
		a.copying = at.Sub(a.began) < copyPace
	default:
		a.copying = at.Sub(a.began) < time.Minute
	}
	if a.copying {
		a.Undecided += s.own
	}
	return false
}

func (a *auditor) finish() Result {
	a.Unmetered = a.completedTurns > 0 && !a.hasUsage
	for _, list := range [][]string{a.Missing, a.Unknown, a.Strays} {
		slices.Sort(list)
	}
	return a.Result
}
