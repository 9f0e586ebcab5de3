package pricing

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/codex-exporter/codex-exporter/usage"
)

func TestEachKindIsChargedOnceAtItsRate(t *testing.T) {
	r := Rates{Input: 5e9, CachedInput: 0.5e9, CacheWrite: 6.25e9, CacheWriteLong: 10e9, Output: 30e9}
	got := r.Cost(usage.Tokens{Input: 1100, CachedInput: 768, CacheWrite: 100, CacheWriteLong: 40, Output: 60, Reasoning: 50})
	want := Cost{UncachedInput: 232 * 5000, CachedInput: 768 * 500, CacheWrite: 60*6250 + 40*10000, Output: 60 * 30000, CacheSavings: 768 * 4500}
	if got != want || got.Total().USD() != 0.004119 {
		t.Errorf("got %+v, $%v; want %+v", got, got.Total().USD(), want)
	}
}

func TestSavingsAreNeverNegative(t *testing.T) {
	if got := (Rates{Input: 1e9, CachedInput: 2e9}).Cost(usage.Tokens{Input: 10, CachedInput: 10}); got.CacheSavings != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestCostAgreesWithBigIntegers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func() int64 { return rapid.Int64Range(0, math.MaxInt64/2).Draw(t, "n") }
		short, long, shortRate, longRate := draw(), draw(), draw(), draw()
		want := big.NewInt(500_000)
		want.Add(want, new(big.Int).Mul(big.NewInt(short), big.NewInt(shortRate)))
		want.Add(want, new(big.Int).Mul(big.NewInt(long), big.NewInt(longRate)))
		if want.Div(want, big.NewInt(1e6)); !want.IsInt64() {
			want.SetInt64(math.MaxInt64)
		}
		got := Rates{CacheWrite: shortRate, CacheWriteLong: longRate}.Cost(usage.Tokens{Input: short + long, CacheWrite: short + long, CacheWriteLong: long})
		if int64(got.CacheWrite) != want.Int64() {
			t.Fatalf("got %d, want %s", got.CacheWrite, want)
		}
	})
}

func TestSumsSaturateAndDifferencesStopAtZero(t *testing.T) {
	huge := Cost{UncachedInput: math.MaxInt64, Output: 5}
	if sum := huge.Add(huge); sum != (Cost{UncachedInput: math.MaxInt64, Output: 10}) || sum.Total() != math.MaxInt64 {
		t.Errorf("sum %+v, total %d", sum, sum.Total())
	}
	if got := (Cost{UncachedInput: 1, Output: 7}).Beyond(huge); got != (Cost{Output: 2}) {
		t.Errorf("got %+v", got)
	}
}
