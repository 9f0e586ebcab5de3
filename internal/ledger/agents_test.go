package ledger_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
	"github.com/codex-exporter/codex-exporter/usage"
)

// newAgentsMachine finds every agent in its default place below a user's home.
func newAgentsMachine(t *testing.T, userHome string) *machine {
	m := newMachine(t)
	m.config.Agents, m.env.Home = []string{"auto"}, userHome
	return m
}

// inLogs is a recording's truth, less the final output counts that claude-2.1.81-slow never logged.
func inLogs(t *testing.T, c corpus.Case) corpus.Totals {
	truth := c.Truth(t)
	for _, r := range truth.Requests {
		if r.OutputInLog != nil {
			truth.Totals.Output -= r.Output - *r.OutputInLog
		}
	}
	return truth.Totals
}

// capture puts a recording's stream where it is read like any log, but apart from the agent's own.
func capture(t *testing.T, c corpus.Case, userHome string) {
	corpus.WriteFile(t, filepath.Join(userHome, ".codex", "stdout.jsonl"), c.Files["stdout.jsonl"])
}

func TestTheOtherAgentsCountOnceFromLogsAndStreamsInEitherOrder(t *testing.T) {
	for _, c := range corpus.Cases(t, "agents") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			logged, streamed := inLogs(t, c), c.Truth(t).StreamTotals
			home := filepath.Join(c.Dir(t), "home")
			m := newAgentsMachine(t, home)
			fromLogs := m.serve()
			fromLogs.want(t, logged.Counts, *logged.Requests)
			capture(t, c, home)
			same(t, "facts after a stream that follows its logs", fromLogs.facts(), m.serve().facts())
			// Only Claude Code's stream shows that it has an API key.
			both := strings.ReplaceAll(strings.Join(newAgentsMachine(t, home).serve().facts(), "\n"), "Billing:api", "Billing:unknown")
			same(t, "facts of both in one scan", strings.ReplaceAll(strings.Join(fromLogs.facts(), "\n"), "Billing:api", "Billing:unknown"), both)

			dir := t.TempDir()
			m = newAgentsMachine(t, filepath.Join(dir, "home"))
			capture(t, c, m.env.Home)
			same(t, "tokens of the stream", streamed.Counts, corpus.CountsOf(m.serve().tokens))
			c.WriteTo(t, dir)
			// In every recording one of the two holds all that the other does.
			either := logged.Counts
			if streamed.Input >= logged.Input {
				either = streamed.Counts
			}
			m.serve().want(t, either, *logged.Requests)
		})
	}
}

// Claude Code prices its own requests, one-hour cache writes included.
func TestCostEqualsClaudeCodesOwn(t *testing.T) {
	for _, scenario := range []string{"plain", "tools", "subagent", "compact", "resume", "retry"} {
		c := corpus.Get(t, "agents", "claude-2.1.358-"+scenario)
		stream := bytes.TrimSpace(c.Files["stdout.jsonl"])
		var last struct {
			Cost float64 `json:"total_cost_usd"`
		}
		check(t, json.Unmarshal(stream[bytes.LastIndexByte(stream, '\n'):], &last))
		streamOnly := t.TempDir()
		capture(t, c, streamOnly)
		for _, home := range []string{filepath.Join(c.Dir(t), "home"), streamOnly} {
			same(t, "nano-dollars of "+scenario, int64(last.Cost*1e9+0.5), int64(newAgentsMachine(t, home).report().price))
		}
	}
}

// Files grow by turns, in pieces that end at any byte, so a fork is often read
// before its original. A database gets its rows one by one from a writer that stays open.
func TestTheOtherAgentsLogsFedInPiecesWithRestartsGiveTheSameTotals(t *testing.T) {
	for i, c := range corpus.Cases(t, "agents") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			dir := c.Dir(t)
			whole := newAgentsMachine(t, filepath.Join(dir, "home")).report()
			m := newAgentsMachine(t, filepath.Join(dir, "home"))
			restart := func() { m.serve() }
			if database := filepath.Join(m.env.Home, ".local/share/opencode/opencode.db"); strings.HasPrefix(c.Name, "opencode") {
				replayRows(t, database, restart)
			} else {
				replayBytes(t, c, dir, rand.New(rand.NewPCG(2, uint64(i))), restart)
			}
			got, logged := m.serve(), inLogs(t, c)
			got.want(t, logged.Counts, *logged.Requests)
			same(t, "sums read whole and in pieces", whole.bySession(), got.bySession())
			same(t, "requests that histograms observed", whole.finals, got.finals)
		})
	}
}

// bySession is for logs in which a request can be booked in parts.
func (s *sums) bySession() map[string]int64 {
	totals := map[string]int64{}
	for _, e := range s.entries {
		session := fmt.Sprintf("%+v ", *e.Session)
		switch e.Kind {
		case usage.KindRequest:
			totals[session+e.Request.Model] += e.Request.Tokens.Total()
			totals[session+"cost"] += int64(e.Price.Cost.Total())
		case usage.KindTurn:
			totals[session+fmt.Sprint(e.Turn)]++
		case usage.KindToolCall:
			totals[session+fmt.Sprint(e.ToolCall)]++
		default:
			totals[session+fmt.Sprint(e.Kind)]++
		}
	}
	return totals
}

func replayBytes(t *testing.T, c corpus.Case, dir string, random *rand.Rand, restart func()) {
	growing := slices.DeleteFunc(c.Paths(), func(path string) bool {
		return !strings.HasPrefix(path, "home/") || !strings.Contains(path, ".json")
	})
	for _, path := range growing {
		check(t, os.Remove(filepath.Join(dir, path)))
	}
	written := map[string]int{}
	for len(growing) > 0 {
		i := random.IntN(len(growing))
		path := growing[i]
		data, from := c.Files[path], written[path]
		written[path] = min(from+1+random.IntN(len(data)/3), len(data))
		appendTo(t, filepath.Join(dir, path), data[from:written[path]])
		if written[path] == len(data) {
			growing = slices.Delete(growing, i, i+1)
		}
		restart()
	}
}

// replayRows writes the messages again in the order of their making: OpenCode 2
// fills its own table only after release 1 has stopped writing to the old one.
func replayRows(t *testing.T, path string, restart func()) {
	db, err := sql.Open("sqlite", path)
	check(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	do := func(query string, args ...any) {
		_, err := db.Exec(query, args...)
		check(t, err)
	}
	// takeOut moves a table's rows to all_TABLE, and returns their number.
	takeOut := func(table string) (rows int) {
		check(t, db.QueryRow(`SELECT count(*) FROM sqlite_master WHERE name = ?`, table).Scan(&rows))
		if rows > 0 {
			do(fmt.Sprintf(`CREATE TEMP TABLE all_%s AS SELECT * FROM %[1]s ORDER BY rowid; DELETE FROM %[1]s`, table))
			check(t, db.QueryRow(`SELECT count(*) FROM all_`+table).Scan(&rows))
		}
		return rows
	}
	do(`PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF`)
	takeOut("part")
	for _, table := range []struct {
		name string
		rows int
	}{{"message", takeOut("message")}, {"session_message", takeOut("session_message")}} {
		onRow := func(row int, query string) { do(strings.ReplaceAll(query, "TABLE", table.name), row) }
		for row := 1; row <= table.rows; row++ {
			onRow(row, `INSERT INTO TABLE SELECT * FROM all_TABLE WHERE rowid = ?`)
			onRow(row, `UPDATE TABLE SET time_updated = time_created,
				data = json_remove(json_replace(data, '$.tokens', json('{"input":0}'), '$.status', 'running'), '$.time.completed', '$.finish', '$.content')
				WHERE id = (SELECT id FROM all_TABLE WHERE rowid = ?)`)
			restart()
			if table.name == "message" {
				onRow(row, `INSERT INTO part SELECT * FROM all_part WHERE message_id = (SELECT id FROM all_message WHERE rowid = ?)`)
			}
			onRow(row, `UPDATE TABLE SET time_updated = m.time_updated, data = m.data FROM all_TABLE m WHERE m.rowid = ? AND m.id = TABLE.id`)
			restart()
		}
	}
}

// A later release may drop the old tables, and a backup from before it may lie in the same folder.
func TestOpenCodesMessagesCountOnceFromEitherGenerationOfTables(t *testing.T) {
	c := corpus.Get(t, "agents", "opencode-2.2.5-upgrade")
	m := newAgentsMachine(t, filepath.Join(c.Dir(t), "home"))
	before := m.serve()
	copied := filepath.Join(m.env.Home, ".local/share/opencode/opencode-next.db")
	corpus.WriteFile(t, copied, c.Files["home/.local/share/opencode/opencode.db"])
	db, err := sql.Open("sqlite", copied)
	check(t, err)
	_, err = db.Exec(`DROP TABLE part; DROP TABLE message`)
	check(t, err)
	check(t, db.Close())
	same(t, "sums with the copy", before.bySession(), m.serve().bySession())
}
