//go:build unix

package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

func TestMachinesThatShareAFolderEachReportAllUsageOnce(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	both := synth.NewThread(9, time.Now())
	text := both.Turn(3)
	total := both.Truth.Tokens.Total()
	var (
		users   []*user
		servers []*process
		own     []*rollout
	)
	for i, name := range []string{"desk", "laptop", "local"} {
		u := newUser(t)
		u.configure(quickSweeps + "machine: " + name + "\nsync_dir: " + shared + "\n")
		own = append(own, u.newRollout(uint64(i)))
		total += own[i].Truth.Tokens.Total()
		if i < 2 {
			check(t, appendTo(filepath.Join(u.codex, both.Path), text))
		}
		users = append(users, u)
		servers = append(servers, u.serve())
	}
	allReport := func(step string) {
		for i, u := range users {
			servers[i].await(step, func() bool {
				got, _ := u.reportedTokens()
				if got > total {
					t.Fatalf("%s: machine %d reports %d tokens of %d", step, i, got, total)
				}
				return got == total
			})
		}
	}
	allReport("the first merges")

	half, err := os.ReadFile(users[0].ledger())
	check(t, errors.Join(err, os.WriteFile(filepath.Join(shared, "half.db"), half[:len(half)/2], 0o600)))
	total -= own[1].Truth.Tokens.Total()
	check(t, own[1].resume(2))
	total += own[1].Truth.Tokens.Total()
	age(t, users[1].syncFile(shared))
	allReport("a later merge")
	servers[2].await("a word of the half file", func() bool { return strings.Contains(servers[2].log.String(), "half.db") })

	users[2].reports("one machine", own[0].Truth.Tokens.Total(), "--where", "machine=desk", "--where", "session!="+both.ID)
	users[0].reports("the machine with no name", own[2].Truth.Tokens.Total(), "--where", "machine!=desk", "--where", "machine!=laptop")
	for i, p := range servers {
		want := own[i].Truth.Tokens.Total()
		if i < 2 {
			want += both.Truth.Tokens.Total()
		}
		if s := p.scrape(); s.net("") != want || s.sum("codex_usage_monthly_tokens", "") != want {
			t.Errorf("machine %d has %d tokens in its counters and %d in its gauges, want %d", i, s.net(""), s.sum("codex_usage_monthly_tokens", ""), want)
		}
	}
}

func TestMergeNamesABadFileAndTakesTheOthers(t *testing.T) {
	t.Parallel()
	u, other := newUser(t), newUser(t)
	mine, theirs := u.newRollout(1), other.newRollout(2)
	file := func(name string) string { return filepath.Join(u.home, name) }
	other.says(0, "Wrote", "ledger", "backup", file("good.db"))
	u.says(0, "Wrote", "ledger", "backup", file("own.db"))
	good, err := os.ReadFile(file("good.db"))
	check(t, err)
	newer := bytes.Clone(good)
	newer[63] = 9
	for name, data := range map[string][]byte{
		"half.db": good[:len(good)/2], "empty.db": nil, "newer.db": newer, "damaged.db": bytes.ReplaceAll(good, []byte("codex-tui"), []byte("codex-tuj")),
	} {
		check(t, os.WriteFile(file(name), data, 0o600))
		u.says(1, "cannot merge "+file(name), "ledger", "merge", file(name))
	}
	u.reports("nothing merged", mine.Truth.Tokens.Total())
	u.says(1, "backup of this ledger", "ledger", "merge", file("own.db"), file("good.db"))
	u.says(0, "0 facts new", "ledger", "merge", file("good.db"), "--machine", "work")
	u.reports("the named machine", theirs.Truth.Tokens.Total(), "--where", "machine=work")
	u.reports("both", tallyOf(mine.Truth, theirs.Truth).Tokens)
}
