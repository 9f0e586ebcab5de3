package ledger_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

var lives = flag.Int("lives", 8, "how many seeded lives the model test lives")

// toyParser reads lines of "SESSION NUMBER TOKENS". Each revision has faults of its own, as releases do.
type toyParser struct{ revision int }

// toyRequest is what a revision makes of a line: revision 1 counts every fifth one, which is no request,
// and adds a token to every third; revision 2 mends the first fault and revision 3 the second.
// Keys are made of counts, so the second fix changes them.
func toyRequest(revision int, number, tokens int64) (counted int64) {
	switch {
	case number%5 == 4 && revision > 1:
		return 0
	case number%3 == 2 && revision < 3:
		return tokens + 1
	}
	return tokens
}

func (toyParser) NeedsAll([]byte) bool { return true }
func (toyParser) State() []byte        { return nil }
func (toyParser) Restore([]byte) error { return nil }

func (p toyParser) Parse(line []byte, emit parser.Emit) error {
	var (
		session        string
		number, tokens int64
	)
	if _, err := fmt.Sscan(string(line), &session, &number, &tokens); err != nil {
		return parser.ErrMalformed
	}
	if tokens = toyRequest(p.revision, number, tokens); tokens > 0 {
		emit(&usage.Event{
			Kind: usage.KindRequest, Time: someTime.Add(time.Duration(number) * 7 * time.Hour), Key: usage.NewKey("toy", "", number, tokens),
			Session: &usage.Session{Agent: "codex", ID: session}, Request: usage.Request{Model: "gpt-5.5", Tokens: usage.Tokens{Output: tokens}},
		})
	}
	return nil
}

// life is two homes, a ledger, and a plain account of what the ledger should hold.
type life struct {
	*machine
	random   *rand.Rand
	homes    [2]string
	inView   [2]bool
	revision int
	// files has the session and the number of lines of each log on disk.
	files map[string]*toyFile
	// read has, for each line that was ever read, how it was.
	read      map[toyLine]*sighting
	forgotten map[string]bool
	counters  map[string]int64
	names     int
	sent      warehouse
}

type toyFile struct {
	session string
	lines   int64
	home    int
}

type toyLine struct {
	session string
	number  int64
}

func (l toyLine) tokens() int64 { return 1000*int64(l.session[1]) + l.number }

// sighting has, for each home, the newest revision that read a line there, or 0.
type sighting struct {
	revision [2]int
	// miscounted says that revision 1 read it there, and withdrawn that a later one then read the same file again.
	miscounted, withdrawn [2]bool
}

func newLife(t *testing.T, seed uint64) *life {
	root := t.TempDir()
	l := &life{
		machine: newMachine(t), random: rand.New(rand.NewPCG(seed, 4)), inView: [2]bool{true, true}, revision: 1,
		homes: [2]string{filepath.Join(root, "a"), filepath.Join(root, "b")},
		files: map[string]*toyFile{}, read: map[toyLine]*sighting{}, forgotten: map[string]bool{}, counters: map[string]int64{},
		sent: warehouse{},
	}
	l.specs = l.toySpecs
	check(t, errors.Join(os.Mkdir(l.homes[0], 0o700), os.Mkdir(l.homes[1], 0o700)))
	return l
}

func TestAModelOfOrdinaryLife(t *testing.T) {
	for seed := range uint64(*lives) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			l := newLife(t, seed)
			for step := range 60 {
				what := l.step()
				fmt.Fprintln(&l.log, "step", step, what)
				if l.random.IntN(3) > 0 {
					l.verify(l.random.IntN(2) == 0)
				}
			}
			l.inView = [2]bool{true, true}
			l.verify(true)
		})
	}
}

func (l *life) toySpecs() (specs []source.Home) {
	format := source.Format{
		Name: "toy", Revision: l.revision, Detect: func([]byte) bool { return true },
		New: func(source.Input) parser.Parser { return toyParser{l.revision} },
	}
	for i, dir := range l.homes {
		if l.inView[i] {
			top := func() []string { return []string{"."} }
			specs = append(specs, source.Home{Agent: "codex", Path: dir, Source: &source.Folder{Dir: dir, Roots: top, Name: source.IsLogName, Formats: []source.Format{format}}})
		}
	}
	return specs
}

func (l *life) path(name string) string { return filepath.Join(l.homes[l.files[name].home], name) }

func (l *life) newFile(session string, home int, lines int64) {
	l.names++
	name := fmt.Sprint("log ", l.names, ".jsonl")
	l.files[name] = &toyFile{session: session, home: home}
	l.appendLines(name, lines)
}

func (l *life) appendLines(name string, n int64) {
	for f := l.files[name]; n > 0; n-- {
		appendTo(l.t, l.path(name), fmt.Appendln(nil, f.session, f.lines, toyLine{f.session, f.lines}.tokens()))
		f.lines++
	}
}

func (l *life) step() string {
	names := slices.Sorted(maps.Keys(l.files))
	if len(names) < 3 {
		l.newFile(fmt.Sprintf("s%c", 'A'+l.names), l.random.IntN(2), 1+l.random.Int64N(6))
		return "a new log"
	}
	name := names[l.random.IntN(len(names))]
	f := l.files[name]
	switch l.random.IntN(15) {
	case 0, 1:
		l.newFile(f.session, l.random.IntN(2), f.lines)
		return "a copy of " + name
	case 2:
		check(l.t, os.Remove(l.path(name)))
		delete(l.files, name)
		l.newFile(f.session, f.home, f.lines)
		return "a rename of " + name
	case 3, 4:
		check(l.t, os.Remove(l.path(name)))
		delete(l.files, name)
		return "a deletion of " + name
	case 5:
		l.inView[f.home] = !l.inView[f.home] || !l.inView[1-f.home]
		return "a home in or out"
	case 6:
		return l.moveHome(f.home)
	case 7:
		return l.upgrade()
	case 8:
		return l.kill()
	case 9:
		return l.damage()
	case 10:
		return l.forget(f.session)
	case 11:
		return l.cut()
	}
	l.appendLines(name, 1+l.random.Int64N(5))
	return "an append to " + name
}

// catchUp has the ledger read all homes, as a step needs whose outcome depends on what was read.
func (l *life) catchUp() {
	l.inView = [2]bool{true, true}
	l.verify(true)
}

func (l *life) moveHome(home int) string {
	l.catchUp()
	moved := l.homes[home] + "+"
	check(l.t, os.Rename(l.homes[home], moved))
	l.homes[home] = moved
	l.verify(true)
	return "a move of a home"
}

func (l *life) upgrade() string {
	l.catchUp()
	for _, f := range l.files {
		for number := range f.lines {
			if l.revision == 1 {
				l.read[toyLine{f.session, number}].withdrawn[f.home] = true
			}
		}
	}
	l.revision = min(l.revision+1, 3)
	l.verify(l.random.IntN(2) == 0)
	return fmt.Sprint("an upgrade to revision ", l.revision)
}

// kill leaves the files as they are in the middle of serve's work, its WAL too.
func (l *life) kill() string {
	running := l.open(ledger.Serve)
	check(l.t, follow.New(running, l.logger()).Sweep(l.t.Context()))
	if l.random.IntN(2) == 0 {
		check(l.t, running.Intake.Index())
		l.noteRead()
	}
	left := l.t.TempDir()
	check(l.t, errors.Join(os.CopyFS(left, os.DirFS(l.config.StateDir)), running.Close()))
	l.config.StateDir = left
	return "a kill"
}

func (l *life) damage() string {
	l.catchUp()
	backing := l.open(ledger.Report)
	check(l.t, errors.Join(backing.Backups.Make(), backing.Close()))
	file, err := os.ReadFile(l.ledgerPath())
	check(l.t, err)
	at := 100 + l.random.IntN(len(file)-100)
	clear(file[at:min(at+l.random.IntN(40_000), len(file))])
	corpus.WriteFile(l.t, l.ledgerPath(), file)
	repairing := l.open(ledger.Repair)
	_, err = repairing.Repairs.Repair(nil)
	check(l.t, errors.Join(err, repairing.Close()))
	l.verify(true)
	return "damage and a repair"
}

// cut leaves only a backup to hold what lay after the cut.
func (l *life) cut() string {
	l.catchUp()
	backing := l.open(ledger.Report)
	check(l.t, errors.Join(backing.Backups.Make(), backing.Close()))
	info, err := os.Stat(l.ledgerPath())
	check(l.t, err)
	check(l.t, os.Truncate(l.ledgerPath(), l.random.Int64N(info.Size())))
	l.verify(true)
	return "a cut"
}

func (l *life) forget(session string) string {
	editing := l.open(ledger.Edit)
	check(l.t, errors.Join(editing.Sessions.Forget([]count.SessionID{{Agent: "codex", ID: session}}, l.forgotten[session]), editing.Close()))
	l.forgotten[session] = !l.forgotten[session]
	return "a forget, or its undoing, of " + session
}

func (l *life) noteRead() {
	for _, f := range l.files {
		for number := range f.lines {
			line := toyLine{f.session, number}
			if !l.inView[f.home] {
				continue
			}
			if l.read[line] == nil {
				l.read[line] = &sighting{}
			}
			seen := l.read[line]
			seen.revision[f.home] = l.revision
			seen.miscounted[f.home] = seen.miscounted[f.home] || l.revision == 1
		}
	}
}

// recount is the plain count: each line once, as the newest revision that read it made of it.
// A line that is no request stays counted unless a file from which it was counted is read again.
func (l *life) recount() (tokens int64) {
	for line, seen := range l.read {
		var (
			newest                int
			miscounted, withdrawn bool
		)
		for home, inView := range l.inView {
			if inView {
				newest = max(newest, seen.revision[home])
				miscounted = miscounted || seen.miscounted[home]
				withdrawn = withdrawn || seen.withdrawn[home]
			}
		}
		if line.number%5 == 4 && miscounted && !withdrawn {
			newest = 1
		}
		if newest > 0 && !l.forgotten[line.session] {
			tokens += toyRequest(newest, line.number, line.tokens())
		}
	}
	return tokens
}

func (l *life) verify(serving bool) {
	l.t.Helper()
	l.noteRead()
	var served *sums
	if serving {
		served = l.serve()
	}
	reported := l.report()
	if got, want := reported.tokens.Total(), l.recount(); got != want {
		l.t.Fatalf("reported %d tokens, want %d\n%s", got, want, &l.log)
	}
	if !serving {
		return
	}
	now := map[string]int64{}
	for _, e := range served.entries {
		now[fmt.Sprint(e.Home, e.Retracts)] += e.Request.Tokens.Total()
	}
	bothInView := l.inView == [2]bool{true, true}
	for series, before := range l.counters {
		if value, shown := now[series]; value < before && (shown || bothInView) {
			l.t.Fatalf("the counter %s fell from %d to %d\n%s", series, before, value, &l.log)
		}
	}
	maps.Copy(l.counters, now)
	l.send(l.sent, l.random.IntN(8))
	if bothInView && l.random.IntN(2) == 0 {
		l.send(l.sent, all)
		if got, want := l.sent.sum().Tokens, l.recount(); got != want || l.export().sum().Tokens != want {
			l.t.Fatalf("the records that were sent have %d tokens, and the exported ones %d; want %d\n%s", got, l.export().sum().Tokens, want, &l.log)
		}
	}
	// A request stays with the home that first published it, so the two agree only when all homes are in view.
	if bothInView && (served.tokens != reported.tokens || served.price != reported.price || served.requests != reported.requests) {
		l.t.Fatalf("the counters less the retractions are %+v, the report %+v\n%s", served.tokens, reported.tokens, &l.log)
	}
}
