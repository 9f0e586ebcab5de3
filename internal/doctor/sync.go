package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// demoHome is the label of the home that serve --demo makes up.
const demoHome = "demo"

// checkSync looks at the sync folder, and at what was merged from there or by hand.
func (e *Exam) checkSync(s *stored) check {
	c := check{name: "sync"}
	if !s.readable() {
		return c
	}
	if e.Config.SyncDir != "" {
		e.checkSyncFolder(&c, s)
	}
	var demos, ids []string
	for _, merged := range s.ledger.Merges.List() {
		if slices.Contains(merged.Homes, demoHome) {
			demos = append(demos, merged.String())
			ids = append(ids, merged.ID)
		}
	}
	c.addList(Warning, demos, "merged ledger", "with a home called demo, whose usage may be the made-up one of serve --demo",
		fmt.Sprintf("If so, run `codex-exporter ledger unmerge %s` on each machine.", strings.Join(ids, " ")))
	return c
}

func (e *Exam) checkSyncFolder(c *check, s *stored) {
	dir, l := e.Config.SyncDir, s.ledger
	paths, err := ledger.SyncFiles(dir)
	if err == nil {
		err = ledger.CheckRoom(dir)
	}
	if err != nil {
		c.add(Problem, "The sync folder %s cannot be used: %v", dir, err).Advice = "Give this user the right to read and write there, or change sync_dir."
		return
	}
	own := filepath.Join(dir, l.Backups.SyncName())
	var unusable []string
	for _, path := range paths {
		if err := l.Backups.CheckCopy(path); err != nil {
			unusable = append(unusable, fmt.Sprintf("%s: %v", path, err))
		}
	}
	c.addList(Warning, unusable, "file", "in the sync folder that cannot be merged", "Wait until it has been synced whole, or remove it.")
	info, err := os.Stat(own)
	if err != nil {
		c.add(Warning, "This machine has no file in the sync folder %s", dir).Advice = "Start serve, which writes it and merges the others."
		return
	}
	c.add(OK, "%s has %s; this machine's was written %s", dir, human.Plural(len(paths), "ledger"), human.Ago(info.ModTime(), e.Now))
}
