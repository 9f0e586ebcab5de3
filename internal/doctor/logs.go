package doctor

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
)

// newestTested is the last release of Codex that the recordings cover.
const newestTested = "0.177.3"

func checkLogs(logs []*reading) check {
	c := check{name: "logs"}
	var unreadable, damaged, places, foreign []string
	skipped := 0
	for _, r := range logs {
		switch {
		case errors.Is(r.err, source.ErrDamaged):
			damaged = append(damaged, describe(r.Path, r.err))
		case r.err != nil:
			unreadable = append(unreadable, describe(r.Path, r.err))
		case r.agent == codex && r.session == nil && r.audit == nil && !r.moving && r.skipped == 0 && r.Stamp.Size > 0:
			foreign = append(foreign, r.Path)
		}
		if r.skipped > 0 {
			skipped += r.skipped
			places = append(append(places, r.Path+": "+human.Plural(r.skipped, "line")), r.places...)
		}
	}
	c.addList(Problem, unreadable, "log", "that cannot be read", "Give this user the right to read them; serve tries again by itself.")
	c.addList(Problem, damaged, "damaged log", "that cannot be read to the end", "What lies before the damage is counted. Restore the file from a backup, or move it out of the home.")
	level := Note
	if len(foreign) == len(logs) {
		level = Problem
	}
	c.addList(level, foreign, "file", "with no record of a known format", "Check that this is the right home. If Codex wrote them, its format has changed: update codex-exporter.")
	if skipped > 0 {
		f := c.add(Warning, "%s skipped, as damaged or not understood", human.Plural(skipped, "line"))
		f.Details, f.Advice = places, "The other lines count. A crash or a full disk leaves such lines; if they keep coming, update codex-exporter."
	} else if len(logs) > len(unreadable)+len(damaged)+len(foreign) {
		c.add(OK, "No line was skipped")
	}
	checkVersions(&c, logs)
	return c
}

func checkVersions(c *check, logs []*reading) {
	seen := map[string][]string{}
	for _, r := range logs {
		if s := r.session; s != nil && s.Version != "" && !slices.Contains(seen[s.Agent], s.Version) {
			seen[s.Agent] = append(seen[s.Agent], s.Version)
		}
	}
	for _, agent := range slices.Sorted(maps.Keys(seen)) {
		versions := seen[agent]
		slices.SortFunc(versions, label.CompareVersions)
		if n := len(versions); n > 6 {
			c.add(OK, "Written by %s %s to %s (%d versions)", agent, versions[0], versions[n-1], n)
		} else {
			c.add(OK, "Written by %s %s", agent, strings.Join(versions, ", "))
		}
	}
	if i := slices.IndexFunc(seen[codex], func(v string) bool { return label.CompareVersions(v, newestTested) > 0 }); i >= 0 {
		c.add(Note, "Newer than %s, the last release of Codex that was tested: %s", newestTested, strings.Join(seen[codex][i:], ", ")).Advice =
			"The audit below shows whether their logs are still counted right."
	}
}
