package web

import (
	"slices"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/query"
)

func TestAChangeOfAccountStartsASeries(t *testing.T) {
	var windows []*query.Window
	for i, account := range []string{"work", "work", "own"} {
		windows = append(windows, &query.Window{Home: "codex", Plan: "pro", Account: account, Readings: []query.Reading{{Millis: int64(i)}}})
	}
	var owners []string
	for _, group := range groupWindows(windows) {
		owners = append(owners, ownerOf(group[0], windows))
	}
	if want := []string{"codex · pro plan · account own", "codex · pro plan · account work"}; !slices.Equal(owners, want) {
		t.Errorf("the series are %q, want %q", owners, want)
	}
}

func TestUsedAndLeftAddUp(t *testing.T) {
	for used, want := range map[float64][2]string{0.415: {"41.5%", "58.5%"}, 0.9996: {"100%", "0%"}, 0.07: {"7%", "93%"}, 1.02: {"102%", "0%"}} {
		if got := [2]string{reading(used), restOf(used)}; got != want {
			t.Errorf("%v shows as %q, want %q", used, got, want)
		}
	}
}
