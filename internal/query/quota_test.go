package query

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// told makes a reading a minute from words such as "a:96". A ' after the percentage
// marks a window with another reset, a * another plan, and a ! a workspace's spend limit.
func told(words string) (readings []quotaReading) {
	for i, word := range strings.Fields(words) {
		session, rest, _ := strings.Cut(word, ":")
		w := usage.Window{Length: 5 * time.Hour, ResetsAt: simStart.Add(4*time.Hour + time.Duration(strings.Count(rest, "'"))*time.Hour)}
		_, _ = fmt.Sscanf(rest, "%f", &w.UsedPercent)
		r := quotaReading{at: simStart.Add(time.Duration(i) * time.Minute), session: session, account: count.Unknown}
		r.RateLimit = usage.RateLimit{Limit: "codex", Plan: "plus", Windows: [2]usage.Window{w}}
		if strings.Contains(rest, "*") {
			r.Plan = "pro"
		}
		if strings.Contains(rest, "!") {
			r.Reached = "spend_control_reached"
		}
		readings = append(readings, r)
	}
	return readings
}

func presentOf(a *Account) string {
	var used []string
	for _, q := range a.Quotas(simStart.Add(time.Hour)) {
		used = append(used, fmt.Sprintf("%.0f", 100*q.Used))
	}
	return strings.Join(used, " ")
}

func TestThePresentStateOfAQuota(t *testing.T) {
	for name, c := range map[string]struct{ readings, want string }{
		"use rises":                        {"a:10 b:20", "20"},
		"a stale reading":                  {"a:20 b:19 b:19 b:19", "20"},
		"late readings of several":         {"a:96 b:40 c:41 d:42", "96"},
		"two stray readings":               {"a:96 a:12 a:12", "96"},
		"a stray one of another window":    {"a:96 a:2'", "96"},
		"strays that do not follow":        {"a:96 a:12 a:12 a:97 a:12", "97"},
		"a reset that keeps its time":      {"a:96 a:0 a:0 a:1", "1"},
		"the same, in one-shot sessions":   {"a:96 b:0 c:0 d:1 e:1 f:1 g:2", "2"},
		"another account":                  {"a:96 a:2' a:3'", "3"},
		"a late reading of the former one": {"a:96 a:2' a:3' b:95", "3"},
		"another account that is full":     {"a:5 a:100'", "100"},
		"an upgrade":                       {"a:80 a:60* a:61*", "61"},
		"a spend limit":                    {"a:40 a:40!", "40 100"},
		"a spend limit that was lifted":    {"a:40! a:41", "41"},
	} {
		var a Account
		for _, r := range told(c.readings) {
			a.add(r, simStart.Add(time.Hour))
		}
		if got := presentOf(&a); got != c.want {
			t.Errorf("%s: %s gives %s, want %s", name, c.readings, got, c.want)
		}
	}
}

func TestAnotherMachineCountsOnlyWithTheSameAccount(t *testing.T) {
	for name, c := range map[string]struct{ own, other, readings, want string }{
		"no names, the same reset":       {count.Unknown, count.Unknown, "x:1 x:60", "60"},
		"no names, another reset":        {count.Unknown, count.Unknown, "x:1' x:99' x:100'", "50"},
		"no names, another plan":         {count.Unknown, count.Unknown, "x:1* x:99* x:100*", "50"},
		"two names, the same reset":      {"me", "you", "x:1 x:99", "50"},
		"one name, after an early reset": {"me", "me", "x:1' x:2' x:3'", "3"},
	} {
		var a Account
		own, others := told("a:50")[0], told(c.readings)
		own.account = c.own
		for i := range others {
			others[i].account = c.other
		}
		a.add(own, simStart)
		a.adopt(others, simStart.Add(time.Hour))
		if got := presentOf(&a); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
