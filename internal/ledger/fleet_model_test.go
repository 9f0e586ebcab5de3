package ledger_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/serve"
	"github.com/codex-exporter/codex-exporter/internal/source/spool"
	"github.com/codex-exporter/codex-exporter/internal/source/synth"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/usage"
)

// team is up to three machines that share a sync folder and a warehouse, with a plain account of their usage.
type team struct {
	*testing.T
	random  *rand.Rand
	syncDir string
	members []*member
	// truth has the tokens of each session, and forgotten says of those that were ever forgotten whether they still are.
	truth     map[count.SessionID]int64
	forgotten map[count.SessionID]bool
	// claude has the lines of each Claude Code session, which a fork repeats.
	claude map[string][]byte
	// files has the tokens by session that each copy of a ledger had when it was last looked at.
	files map[string]map[count.SessionID]int64
	diary []string
}

type member struct {
	*machine
	sessions []count.SessionID
	sent     warehouse
	// snapshot is an old copy of the state folder, of the ledger whose id is snapshotID.
	snapshot, snapshotID string
}

func TestAModelOfThreeMachines(t *testing.T) {
	for seed := range uint64(*lives) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			tm := &team{
				T: t, random: rand.New(rand.NewPCG(seed, 25)), syncDir: t.TempDir(), claude: map[string][]byte{},
				truth: map[count.SessionID]int64{}, forgotten: map[count.SessionID]bool{}, files: map[string]map[count.SessionID]int64{},
			}
			tm.work(tm.join())
			for range 50 {
				tm.step()
			}
			tm.agree()
		})
	}
}

func (tm *team) join() *member {
	m := &member{machine: newAgentsMachine(tm.T, tm.TempDir()), sent: warehouse{}}
	m.config.Machine = fmt.Sprint("m", len(tm.members))
	m.config.SyncDir = tm.syncDir
	m.config.OTLP.Records = true
	tm.members = append(tm.members, m)
	return m
}

func (tm *team) step() {
	m := tm.members[tm.random.IntN(len(tm.members))]
	steps := []struct {
		name string
		do   func(*member)
	}{
		{"work", tm.work}, {"work", tm.work}, {"work", tm.work}, {"sync", tm.sync}, {"sync", tm.sync}, {"back up", tm.backUp},
		{"snapshot", tm.takeSnapshot}, {"restore", tm.restore}, {"clone", tm.clone}, {"unmerge", tm.unmerge},
		{"forget", tm.forget}, {"delete logs", tm.deleteLogs}, {"change the prices", tm.changePrices},
	}
	step := steps[tm.random.IntN(len(steps))]
	tm.diary = append(tm.diary, m.config.Machine+": "+step.name)
	step.do(m)
}

// work adds a session: a Codex log, a Claude Code log that may fork another machine's, or a stream with or without a name.
func (tm *team) work(m *member) {
	n := len(tm.diary)
	id := count.SessionID{Agent: "codex", ID: fmt.Sprint("s", n)}
	at := someTime.Add(time.Duration(n) * time.Hour)
	tokens := int64(1000 + n)
	switch kind := tm.random.IntN(5); kind {
	case 0:
		thread := synth.NewThread(uint64(n), at)
		check(tm, thread.AppendTurn(filepath.Join(m.env.Home, ".codex"), 2))
		id.ID, tokens = thread.ID, thread.Truth.Tokens.Total()
	case 1, 2:
		id.Agent = "claude"
		tm.writeClaude(m, id.ID, at, tokens)
	default:
		session := &usage.Session{Agent: id.Agent, ID: id.ID, Streamed: true}
		if kind == 4 {
			// Streams with no session count only for an agent that has no logs.
			id = count.SessionID{Agent: "gemini", ID: count.Unknown}
			session = &usage.Session{Agent: id.Agent, Streamed: true}
		}
		w := spool.NewWriter(m.config.StateDir, time.Now)
		request := usage.Request{Model: "gpt-5.5", Tokens: usage.Tokens{Output: tokens}}
		check(tm, errors.Join(w.Write(&usage.Event{Kind: usage.KindRequest, Key: uint64(n + 1), Time: at, Session: session, Request: request}), w.Close()))
		m.report() // A clone could not tell whether an unread spool is its own.
	}
	tm.truth[id] += tokens
	if id.ID != count.Unknown {
		m.sessions = append(m.sessions, id)
	}
}

func (tm *team) writeClaude(m *member, session string, at time.Time, tokens int64) {
	line := func(output int64) []byte {
		return fmt.Appendf(nil, `{"type":"assistant","sessionId":"SESSION","uuid":"u%s-%d","timestamp":%q,"requestId":"r%[1]s",`+
			`"message":{"id":"m%[1]s","model":"claude-sonnet-4-5","usage":{"input_tokens":100,"output_tokens":%[2]d}}}`+"\n", session, output, at.Format(time.RFC3339))
	}
	var history []byte
	if originals := slices.Sorted(maps.Keys(tm.claude)); len(originals) > 0 && tm.random.IntN(2) == 0 {
		// The original's log comes along, as it does where the homes are synced.
		original := originals[tm.random.IntN(len(originals))]
		history = tm.claude[original]
		m.writeClaude(original, history)
	}
	m.writeClaude(session, slices.Concat(history, line(1)))
	tm.sync(m)
	tm.claude[session] = slices.Concat(line(1), line(tokens-100))
	m.writeClaude(session, slices.Concat(history, tm.claude[session]))
}

func (m *member) writeClaude(session string, lines []byte) {
	start := fmt.Appendf(nil, `{"type":"queue-operation","operation":"enqueue","sessionId":%q,"timestamp":%q}`+"\n", session, startOf(session).Format(time.RFC3339))
	corpus.WriteFile(m.t, filepath.Join(m.env.Home, ".claude/projects/p", session+".jsonl"), append(start, bytes.ReplaceAll(lines, []byte("SESSION"), []byte(session))...))
}

func startOf(session string) time.Time {
	n, _ := strconv.Atoi(session[1:])
	return someTime.Add(time.Duration(n) * time.Hour)
}

// sync is one run of serve, which also sends its records.
func (tm *team) sync(m *member) {
	l := m.open(ledger.Serve)
	server := serve.NewServer(l, serve.Settings{Config: &m.config, Prices: m.prices}, m.env, m.logger(), time.Now)
	check(tm, errors.Join(server.ScanOnce(tm.Context()), l.Close()))
	m.send(m.sent, all)
	paths, err := ledger.SyncFiles(tm.syncDir)
	check(tm, err)
	for _, path := range paths {
		tm.lostNothing(path)
	}
}

func (m *member) backupPath() string { return filepath.Join(m.env.Home, "backup.db") }

func (tm *team) backUp(m *member) {
	l := m.open(ledger.Update)
	_, err := l.Backups.CatchUpWith(m.backupPath(), ledger.Elsewhere)
	check(tm, errors.Join(err, l.Backups.CopyTo(m.backupPath(), ledger.Elsewhere), l.Close()))
	tm.lostNothing(m.backupPath())
}

// lostNothing reads a file as a newcomer would, and fails if a session has less in it than the last time.
func (tm *team) lostNothing(path string) {
	reader := newMachine(tm.T, tm.TempDir())
	l := reader.open(ledger.Edit)
	_, err := l.Merges.Merge(path, ledger.MergeOptions{})
	check(tm, errors.Join(err, l.Close()))
	now := reader.report().tokensBySession()
	for id, before := range tm.files[path] {
		if _, everForgotten := tm.forgotten[id]; now[id] < before && !everForgotten {
			tm.Fatalf("%s had %d tokens of %v, and has %d\n%s", path, before, id, now[id], strings.Join(tm.diary, "\n"))
		}
	}
	tm.files[path] = now
}

func (s *sums) tokensBySession() map[count.SessionID]int64 {
	tokens := map[count.SessionID]int64{}
	for _, e := range s.entries {
		if e.Kind == usage.KindRequest {
			tokens[count.IDOf(e.Session)] += e.Request.Tokens.Total()
		}
	}
	return tokens
}

func (m *member) ledgerID() string {
	l := m.open(ledger.ReadOnly)
	defer l.Close()
	return l.Info().ID
}

func (tm *team) takeSnapshot(m *member) {
	m.report()
	m.snapshot, m.snapshotID = tm.TempDir(), m.ledgerID()
	check(tm, os.CopyFS(m.snapshot, os.DirFS(m.config.StateDir)))
}

// restore leaves the newer usage in no place but the ledger's copies.
func (tm *team) restore(m *member) {
	tm.deleteLogs(m)
	if m.snapshotID != m.ledgerID() {
		return
	}
	check(tm, os.RemoveAll(m.config.StateDir))
	check(tm, os.CopyFS(m.config.StateDir, os.DirFS(m.snapshot)))
	tm.sync(m)
}

func (tm *team) deleteLogs(m *member) {
	tm.sync(m)
	for _, logs := range []string{".codex/sessions", ".claude/projects"} {
		check(tm, os.RemoveAll(filepath.Join(m.env.Home, logs)))
	}
}

func (tm *team) clone(m *member) {
	if len(tm.members) == 3 {
		return
	}
	clone := tm.join()
	if tm.random.IntN(3) == 0 {
		return // This one starts with nothing.
	}
	tm.sync(m)
	check(tm, os.CopyFS(clone.config.StateDir, os.DirFS(m.config.StateDir)))
	// The homes come along, so that the two have their history in common.
	check(tm, os.CopyFS(clone.env.Home, os.DirFS(m.env.Home)))
	check(tm, os.RemoveAll(clone.backupPath()))
	l := clone.open(ledger.Edit)
	for _, h := range l.Homes.Histories() {
		if folder, isOwn := strings.CutPrefix(h.Path, m.env.Home); isOwn {
			_, err := l.Homes.Move(h.Path, clone.env.Home+folder)
			check(tm, err)
		}
	}
	check(tm, l.Close())
}

func (tm *team) unmerge(m *member) {
	l := m.open(ledger.Edit)
	var err error
	if merged := l.Merges.List(); len(merged) > 0 {
		_, err = l.Merges.Unmerge(merged[tm.random.IntN(len(merged))].ID)
	}
	check(tm, errors.Join(err, l.Close()))
	tm.forgetOthersIn(m)
	tm.sync(m)
	tm.backUp(m)
}

// forgetOthersIn lets a machine's files lose the sessions that it did not make itself.
func (tm *team) forgetOthersIn(m *member) {
	for _, path := range []string{m.backupPath(), filepath.Join(tm.syncDir, "codex-exporter-"+m.ledgerID()+".db")} {
		maps.DeleteFunc(tm.files[path], func(id count.SessionID, _ int64) bool { return !slices.Contains(m.sessions, id) })
	}
}

func (tm *team) forget(m *member) {
	if len(m.sessions) == 0 {
		return
	}
	id := m.sessions[tm.random.IntN(len(m.sessions))]
	m.report()
	l := m.open(ledger.Edit)
	check(tm, errors.Join(l.Sessions.Forget([]count.SessionID{id}, tm.forgotten[id]), l.Close()))
	tm.forgotten[id] = !tm.forgotten[id]
}

func (tm *team) changePrices(m *member) {
	m.prices = overlay(tm.T, fmt.Sprintf("adjustments: [{multiplier: 0.%d}]", 1+tm.random.IntN(9)))
}

// agree has every machine merge every file, and compares all reports and the warehouse with the truth.
func (tm *team) agree() {
	for range 3 {
		for _, m := range tm.members {
			tm.sync(m)
			paths, _ := ledger.SyncFiles(tm.syncDir)
			l := m.open(ledger.Edit)
			for _, path := range paths {
				if _, err := l.Merges.Merge(path, ledger.MergeOptions{Asked: true}); filepath.Base(path) != l.Backups.SyncName() {
					check(tm, err)
				}
			}
			check(tm, l.Close())
		}
	}
	var total int64
	maps.DeleteFunc(tm.truth, func(id count.SessionID, _ int64) bool { return tm.forgotten[id] })
	for _, tokens := range tm.truth {
		total += tokens
	}
	story := strings.Join(tm.diary, "\n")
	everyone := warehouse{}
	for _, m := range tm.members {
		for id, r := range m.sent {
			// Two machines can give one version to a request that was still growing. The larger counts.
			if held := everyone[id]; cmp.Or(cmp.Compare(r.Version, held.Version), cmp.Compare(r.Tokens, held.Tokens)) > 0 {
				everyone[id] = r
			}
		}
		same(tm.T, story+"\nthe report of "+m.config.Machine, tm.truth, m.report().tokensBySession())
	}
	same(tm.T, story+"\ntokens in the highest versions", total, everyone.sum().Tokens)
}
