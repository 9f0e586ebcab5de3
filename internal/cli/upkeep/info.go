// Package upkeep does and prints the work of the ledger command.
package upkeep

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Info is what ledger info shows.
type Info struct {
	Path      string   `json:"path"`
	ID        string   `json:"id"`
	Format    int64    `json:"format"`
	Bytes     int64    `json:"bytes"`
	Facts     int64    `json:"facts"`
	Published int64    `json:"published"`
	Damage    string   `json:"damage,omitzero"`
	Homes     []home   `json:"homes"`
	Backups   []backup `json:"backups"`
	Forgotten []string `json:"forgotten_sessions"`
	Losses    []loss   `json:"losses"`
}

type home struct {
	Label   string    `json:"home"`
	Agent   string    `json:"agent"`
	Path    string    `json:"path"`
	Machine string    `json:"machine,omitzero"`
	InView  bool      `json:"in_view"`
	Last    time.Time `json:"last_activity"`
}

type backup struct {
	Path string    `json:"path"`
	Time time.Time `json:"time,omitzero"`
}

type loss struct {
	Time        time.Time `json:"time"`
	Description string    `json:"description"`
}

// Describe reads no log: it shows what is stored.
func Describe(l *ledger.Ledger) *Info {
	stored := l.Info()
	info := &Info{
		Path: l.Path(), ID: stored.ID, Format: stored.Format, Facts: stored.Facts, Published: stored.Published,
		Homes: []home{}, Backups: []backup{}, Forgotten: []string{}, Losses: []loss{},
	}
	for _, name := range []string{l.Path(), l.Path() + "-wal"} {
		if file, err := os.Stat(name); err == nil {
			info.Bytes += file.Size()
		}
	}
	for _, h := range l.Homes.Histories() {
		info.Homes = append(info.Homes, home{h.Label, h.Agent, h.Path, h.Machine, h.InView, h.Last.UTC()})
	}
	for _, b := range l.Backups.List() {
		info.Backups = append(info.Backups, backup{b.Path, b.Time})
	}
	for _, id := range l.Sessions.Forgotten() {
		info.Forgotten = append(info.Forgotten, id.ID)
	}
	if err := l.Fault(); err != nil {
		info.Damage = err.Error()
		return info
	}
	for _, one := range l.Repairs.Losses() {
		info.Losses = append(info.Losses, loss{one.At, one.String()})
	}
	return info
}

// WriteText writes the info for a person to read.
func (info *Info) WriteText(w io.Writer, now time.Time) error {
	if info.Bytes == 0 && info.Damage == "" {
		_, err := fmt.Fprintf(w, "There is no ledger at %s yet; serve or report makes it.\n", info.Path)
		return err
	}
	var t human.Table
	t.Add("Ledger", info.Path)
	t.Add("Format", fmt.Sprintf("%d, %s, id %s", info.Format, humanize.IBytes(uint64(info.Bytes)), info.ID))
	t.Add("Facts", human.Thousands(info.Facts)+" requests, turns, tool calls and compactions")
	t.Add("Published", human.Plural(info.Published, "record"))
	if info.Damage != "" {
		t.Add("DAMAGED", info.Damage)
	}
	for _, h := range info.Homes {
		t.Add("Home", fmt.Sprintf("%s (%s), last used %s", h.Label, h.place(), human.Ago(h.Last, now)))
	}
	for _, b := range info.Backups {
		if b.Time.IsZero() {
			t.Add("Backup", b.Path+", from before the migration")
		} else {
			t.Add("Backup", b.Path+", "+human.Ago(b.Time, now))
		}
	}
	for _, id := range info.Forgotten {
		t.Add("Forgotten", id)
	}
	for _, one := range info.Losses {
		t.Add("LOSS", one.Time.Format(time.DateTime)+" UTC: "+one.Description)
	}
	return t.Write(w)
}

func (h home) place() string {
	switch {
	case h.Machine != "":
		return "merged from " + h.Machine
	case h.Path == "":
		return "streams recorded by run"
	case !h.InView:
		return h.Path + ", out of view"
	}
	return h.Path
}
