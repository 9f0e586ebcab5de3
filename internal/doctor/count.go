package doctor

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/audit"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

const updateAdvice = "Update codex-exporter, which then reads the logs again. If it is current, report these lines and Codex's version."

// Thread is one rollout's count beside Codex's own running total, in tokens.
type Thread struct {
	ID           string `json:"thread"`
	Path         string `json:"path"`
	Counted      int64  `json:"counted"`
	RunningTotal int64  `json:"running_total"`
	Inherited    int64  `json:"inherited"`
	Mirrored     int64  `json:"mirrored"`
	Removed      int64  `json:"removed"`
	// Unexplained is negative for tokens that were not counted.
	Unexplained int64 `json:"unexplained"`
}

func threadOf(r *reading) Thread {
	a := r.audit
	t := Thread{
		ID: a.Thread, Path: r.Path, Counted: r.counted, RunningTotal: a.Total,
		Mirrored: a.Mirrored, Removed: a.Removed, Unexplained: a.Unexplained(r.counted),
	}
	t.Inherited = t.RunningTotal - t.Mirrored - t.Removed - (t.Counted - t.Unexplained)
	if r.session != nil {
		t.ID = cmp.Or(t.ID, r.session.ID)
	}
	return t
}

func threadsOf(logs []*reading) []Thread {
	threads := []Thread{}
	for _, r := range logs {
		if r.audit != nil {
			threads = append(threads, threadOf(r))
		}
	}
	return threads
}

// explained lists the parts of the running total that are rightly not counted.
func (t *Thread) explained() (parts []string) {
	for _, part := range []struct {
		tokens int64
		rule   string
	}{
		{t.Inherited, "belong to a fork's parent"},
		{t.Mirrored, "are counted in a review's own thread"},
		{t.Removed, "are of turns that a migration or truncation took out of the log; the ledger has them if it read them before"},
	} {
		if part.tokens > 0 {
			parts = append(parts, human.Thousands(part.tokens)+" "+part.rule)
		}
	}
	return parts
}

func (t *Thread) String() string {
	return fmt.Sprintf("%s: counted %s tokens, but Codex's running total gives %s", t.Path, human.Thousands(t.Counted), human.Thousands(t.Counted-t.Unexplained))
}

func (e *Exam) checkCount(logs []*reading) check {
	c := check{name: "count"}
	var (
		sum                                        Thread
		agreed                                     int
		renamed, novel, lost, off, silent, changed []string
		copied, alike                              []string
	)
	for _, r := range logs {
		if r.moving {
			changed = append(changed, r.Path)
		}
		if r.audit == nil {
			continue
		}
		t, fields := threadOf(r), describeFields(r.audit)
		switch {
		case len(r.audit.Missing) > 0, fields != "" && (t.Unexplained != 0 || t.Counted == 0):
			if t.Unexplained != 0 {
				renamed = append(renamed, t.String()+"; "+fields)
			} else {
				renamed = append(renamed, t.Path+": "+fields)
			}
		case t.Unexplained < 0 && r.skipped > 0:
			lost = append(lost, t.String())
		case t.Unexplained > 0 && r.audit.Like != "":
			copied = append(copied, t.String()+"; it begins with the totals of "+r.audit.Like)
		case t.Unexplained != 0:
			off = append(off, t.String())
		case t.Counted > r.audit.Expected()-r.audit.Shared:
			alike = append(alike, fmt.Sprintf("%s: its first %s tokens match those of %s", t.Path, human.Thousands(r.audit.Shared), r.audit.Like))
		case r.audit.Unmetered:
			silent = append(silent, t.Path)
		case fields != "":
			novel = append(novel, t.Path+": "+fields)
		default:
			agreed++
			sum.Counted += t.Counted
			sum.RunningTotal += t.RunningTotal
			sum.Inherited += t.Inherited
			sum.Mirrored += t.Mirrored
			sum.Removed += t.Removed
		}
	}
	c.addList(Problem, renamed, "log", "whose usage fields were renamed or moved: Codex's format has changed, and the count is wrong", updateAdvice)
	c.addList(Problem, lost, "damaged log", "with usage in the lines that were skipped", "Restore the file from a backup, and the missing usage is added. Or move it out of the home: the ledger keeps what was counted.")
	c.addList(Problem, off, "log", "where the count differs from Codex's own running total, and no rule explains it", "If lines were edited or removed, that is the cause. Otherwise: "+updateAdvice)
	c.addList(Problem, copied, "log", "with a copy of another thread's usage, which is counted twice", updateAdvice)
	c.addList(Warning, alike, "log", "that may be counted twice: the thread begins with another's totals, but names no parent",
		"If both threads made the same requests, the count is right. Otherwise: "+updateAdvice)
	c.addList(Warning, novel, "log", "with usage fields that are not known; the totals agree, but a kind of token may be priced wrong", updateAdvice)
	c.addList(Warning, silent, "log", "with completed turns but no usage at all", "Some providers report no usage, and then there is nothing to count. Otherwise: "+updateAdvice)
	c.addList(Note, changed, "log", "left out of the audit for changing while being read", "Run doctor again when Codex is idle.")
	if agreed > 0 {
		c.add(OK, "The count agrees with Codex's own running totals in %s: %s of %s tokens",
			human.Plural(agreed, "log"), human.Thousands(sum.Counted), human.Thousands(sum.RunningTotal)).Details = sum.explained()
	}
	if e.Days > 0 {
		c.add(Note, "Only the logs written in the last %s were looked at", human.Plural(e.Days, "day"))
	}
	return c
}

func describeFields(a *audit.Result) string {
	var parts []string
	for _, part := range []struct {
		what  string
		names []string
	}{{"missing fields", a.Missing}, {"unknown fields", a.Unknown}, {"usage found at", a.Strays}} {
		if len(part.names) > 0 {
			parts = append(parts, part.what+": "+strings.Join(part.names, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

// checkUnfinished warns only of more than the few responses that anyone interrupts.
func checkUnfinished(t *holdings) check {
	const oneIn = 20
	c := check{name: "count"}
	for _, agent := range query.Rank(t.agents) {
		if agent.Unfinished == 0 {
			continue
		}
		if agent.Name == "cline" {
			c.add(Note, "cline leaves reasoning out of its output counts, so the cost of its %s may be too low", human.Plural(agent.Requests, "request"))
			continue
		}
		level := Note
		if agent.Unfinished*oneIn >= agent.Requests {
			level = Warning
		}
		c.add(level, "%s of %s's %s logged with no stop reason, so the output count, and the cost, may be too low",
			human.Thousands(agent.Unfinished), agent.Name, human.Plural(agent.Requests, "request")).Advice =
			"Such a log often has only the API's opening output count, and nothing can recover the final one. Input counts are right. Update the agent if this is common."
	}
	return c
}
