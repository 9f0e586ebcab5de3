package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

// stored is the ledger, read-only.
type stored struct {
	ledger *ledger.Ledger
	dir    string
	fault  error
}

// The ledger's warnings would only repeat the findings.
func silent() *slog.Logger { return slog.New(slog.DiscardHandler) }

func (e *Exam) view() ledger.View {
	return ledger.NewView(e.Config, e.Prices, func() time.Time { return e.Now })
}

// readable is true of a damaged ledger too, of which what can be read is then in memory.
func (s *stored) readable() bool { return s.ledger != nil && s.ledger.IsOpen() }

func (e *Exam) openLedger(ctx context.Context) *stored {
	s := &stored{dir: e.Config.StateDir}
	s.ledger, s.fault = ledger.Open(ctx, s.dir, ledger.ReadOnly, e.view(), silent())
	if s.fault == nil {
		s.fault = cmp.Or(s.ledger.Recover(s.ledger.Check()), s.ledger.Fault())
	}
	return s
}

func (s *stored) knownPaths(agent string) []string {
	if !s.readable() {
		return nil
	}
	return s.ledger.Homes.KnownPaths(agent)
}

func (s *stored) close() {
	if s.ledger != nil {
		_ = s.ledger.Close() // It was only read.
	}
}

// count catches the ledger up in memory. If it cannot be read, the other checks still get the logs' usage.
func (s *stored) count(ctx context.Context, e *Exam, homes []source.Home) *holdings {
	t := &holdings{}
	if s.readable() {
		s.ledger.Homes.Set(homes)
		err := follow.New(s.ledger, silent()).CatchUp(ctx, func() error {
			t.Reset()
			return s.ledger.Facts.Sums(ledger.Selection{}, t.Add)
		})
		s.fault = cmp.Or(s.fault, err, s.ledger.Fault())
		if err == nil {
			return t
		}
	}
	t.Reset()
	files, _ := count.List(count.Label(homes)) // Other checks report what cannot be read.
	scan := count.NewScan(e.view().Settings, files, t.addEntry)
	_ = scan.Read(ctx, files)
	scan.Finish()
	return t
}

func (s *stored) check(logs []*reading, t *holdings) check {
	c := check{name: "ledger"}
	path := filepath.Join(s.dir, ledger.FileName)
	info, err := os.Stat(path)
	switch {
	case errors.Is(s.fault, ledger.ErrNewer):
		c.add(Problem, "%s", describe(path, s.fault)).Advice = "Update codex-exporter, or give this one another --state-dir."
	case errors.Is(s.fault, ledger.ErrCorrupt):
		c.add(Problem, "%s", describe(path, s.fault)).Advice = "Run `codex-exporter ledger repair`, which rebuilds it from what can be read, its backups and the logs. serve does that by itself."
	case s.fault != nil:
		c.add(Problem, "%s", describe(path, s.fault)).Advice = "Check the rights on the state folder, or choose another with --state-dir."
	case err != nil:
		c.add(OK, "There is no ledger at %s yet; serve or report makes it", path)
	default:
		c.add(OK, "%s is sound: %s, %s of these homes", path, humanize.IBytes(uint64(max(info.Size(), 0))), human.Plural(t.all.Requests, "request"))
	}
	if err := writable(s.dir, path); err != nil {
		c.add(Problem, "The state cannot be written: %v", err).Advice = "Give this user the right to write there, or choose another --state-dir."
	}
	if s.readable() {
		s.checkContents(&c, logs, t)
	}
	return c
}

func (s *stored) checkContents(c *check, logs []*reading, t *holdings) {
	l := s.ledger
	var losses, outOfView []string
	for _, loss := range l.Repairs.Losses() {
		losses = append(losses, loss.At.Format(time.DateTime)+" UTC: "+loss.String())
	}
	if s.fault == nil {
		c.addList(Problem, losses, "time", "that the ledger was found damaged or gone",
			"If you have another copy of it, run `codex-exporter ledger repair FILE`. Then run `codex-exporter ledger check --acknowledge`.")
	}
	for _, h := range l.Homes.Histories() {
		if !h.InView {
			outOfView = append(outOfView, fmt.Sprintf("%s (%s), last used %s", h.Label, h.Path, h.Last.Format(time.DateOnly)))
		}
	}
	c.addList(Warning, outOfView, "home", "whose history is in the ledger, but out of view",
		"Name the home in the settings again. If it has moved, run `codex-exporter ledger move HOME DIR`.")

	behind, ahead := compare(logs, t, l.Sessions.IsForgotten)
	c.addList(Problem, behind, "session", "with more usage in the logs than the ledger has", "Run `codex-exporter ledger repair`, which reads all logs again, and report the difference.")
	c.addList(Note, ahead, "session", "with more usage in the ledger than the logs now have",
		"That is right if a log was cut, migrated or partly deleted. If not, `codex-exporter ledger forget --session ID` retracts the session.")
	c.addList(Note, l.Repairs.MovedAside(), "corrupt ledger", "moved aside earlier", "A repair has taken what could be read from it. Remove it when you no longer need it.")
}

// compare sets each session's rollouts, copies counted once, beside what the ledger has of it.
func compare(logs []*reading, t *holdings, isForgotten func(*usage.Session) bool) (behind, ahead []string) {
	sessions := map[string][]*reading{}
	for _, r := range logs {
		if r.audit != nil && r.session != nil && !isForgotten(r.session) {
			sessions[r.session.ID] = append(sessions[r.session.ID], r)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(sessions)) {
		requests := map[uint64]int64{}
		var logged int64
		for _, r := range sessions[id] {
			for _, request := range r.requests {
				logged += request.tokens - requests[request.key]
				requests[request.key] = request.tokens
			}
		}
		held := t.sessions.At(id).Tokens.Total()
		line := fmt.Sprintf("%s: %s tokens, the ledger %s", sessions[id][0].Path, human.Thousands(logged), human.Thousands(held))
		if held < logged {
			behind = append(behind, line)
		} else if held > logged {
			ahead = append(ahead, line)
		}
	}
	return behind, ahead
}

// writable tries a scratch file in the state folder, or in the folder in which that would be made.
func writable(dir, ledgerPath string) error {
	if f, err := os.OpenFile(ledgerPath, os.O_WRONLY, 0); errors.Is(err, os.ErrPermission) {
		return err
	} else if err == nil {
		f.Close()
	}
	return ledger.CheckRoom(dir)
}
