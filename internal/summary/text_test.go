package summary

import (
	"testing"
	"time"
)

func TestText(t *testing.T) {
	now := time.Date(2026, 3, 4, 22, 0, 0, 0, time.FixedZone("", 3600))
	for _, c := range [][2]string{
		{Amount{}.Price(), "$0.00"},
		{Amount{Cost: 1, Tokens: 1}.Price(), "<$0.01"},
		{Amount{Cost: 1_234_996_000_000, Tokens: 9}.Price(), "$1,235.00"},
		{Amount{Cost: 50_000_000, Tokens: 9, UnpricedTokens: 1}.Price(), "$0.05+"},
		{Amount{Tokens: 9, UnpricedTokens: 9}.Price(), "unpriced"},
		{Count(0), "0"}, {Count(999), "999"}, {Count(12_345), "12.3k"}, {Count(999_600), "1M"}, {Count(5e18), "5000000T"},
		{Percent(0.996), "99%"}, {Percent(1), "100%"}, {Percent(1.25), "125%"},
		{Span(time.Second), "1m"}, {Span(59*time.Minute + 40*time.Second), "1h"}, {Span(130 * time.Minute), "2h 10m"},
		{Span(48*time.Hour + time.Minute), "2d"}, {Span(34 * time.Hour), "1d 10h"},
		{Ago(now.Add(time.Hour), now), "just now"}, {Ago(now.Add(-34*time.Hour), now), "1d ago"},
		{Clock(now.Add(time.Hour).UTC(), now), "23:00"}, {Clock(now.Add(2*time.Hour).UTC(), now), "Thu 00:00"},
		{Clock(now.AddDate(0, 0, 7), now), "11 Mar 22:00"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
