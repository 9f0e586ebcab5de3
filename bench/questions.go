//go:build linux

package main

import (
	"encoding/json"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// questions times explain and report window beside status, on the ledger of a million requests.
func (b *bench) questions() {
	large := b.liveLedger("million", 1_000_000)
	var sessions struct{ Rows []struct{ Key string } }
	check(json.Unmarshal(must(large.command("report", "session", "--last", "1", "--json").Output()), &sessions))
	session := human.ShortID(sessions.Rows[0].Key)
	f := race(5*b.rounds, large.timed("status"), large.timed("explain", session), large.timed("report", "window", "--last", "2"))
	for i, measure := range []string{"`explain SESSION`", "`report window --last 2`"} {
		row(measure+", a million requests", f[i+1].beside(f[0], "`status`"))
	}
}
