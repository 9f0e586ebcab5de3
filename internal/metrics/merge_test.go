package metrics

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// anyEntry has something for every series.
func anyEntry(b *bench, random *rand.Rand, i int) *count.Entry {
	kind := oneOf(random, usage.KindRequest, usage.KindRequest, usage.KindTurn, usage.KindToolCall, usage.KindCompaction)
	e := b.entry(kind, "2026-03-01T00:00:00Z", oneOf(random, "s1", "s2", "s3"))
	e.Time = e.Time.Add(time.Duration(i*7919%3001) * time.Second)
	e.Home = oneOf(random, "h1", "h2")
	size := func() int64 { return random.Int64N(1 << random.IntN(36)) }
	model := oneOf(random, "m1", "m2")
	status := oneOf(random, usage.Completed, usage.Failed)
	e.Request = usage.Request{
		Model: model, Polling: random.IntN(3) == 0, ContextWindow: 1 << 40,
		Tokens: usage.Tokens{Input: size() + 2, CachedInput: 1, CacheWrite: 1, Output: size(), Reasoning: size()},
	}
	e.Turn = usage.Turn{Model: model, Status: status, Duration: time.Duration(size()), FirstToken: time.Duration(size())}
	e.ToolCall = usage.ToolCall{Tool: usage.ToolCommand, Status: status, Duration: time.Duration(size())}
	e.Compaction.Model = model
	e.Final, e.Whole = true, e.Request.Tokens
	e.Retracted = kind == usage.KindRequest && random.IntN(5) == 0
	e.Miss = count.Miss{Cause: "idle", Tokens: size(), Cost: pricing.NanoUSD(size())}
	cost := pricing.Cost{Output: pricing.NanoUSD(size()), CacheSavings: 3, WebSearch: 5, Credits: 7}
	e.Price = count.Charge{Priced: random.IntN(4) > 0, Cost: cost, Whole: cost.Total()}
	return e
}

func TestPartsAddUpToTheWhole(t *testing.T) {
	b := newBench(t, "UTC", "2026-03-01T01:00:00Z")
	b.config.Metrics.GenAI = true
	now := func() time.Time { return b.now }
	whole, parted := New(&b.config, now), New(&b.config, now)
	random := rand.New(rand.NewPCG(3, 4))
	err := parted.AddInParts(func(newAdd func() func(*count.Entry)) error {
		adds := []func(*count.Entry){parted.Add, newAdd(), newAdd(), newAdd()}
		for i := range 3000 {
			e := anyEntry(b, random, i)
			whole.Add(e)
			oneOf(random, adds...)(e)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(whole.Snapshot().Families, parted.Snapshot().Families); diff != "" {
		t.Errorf("the metrics differ (-whole +parts):\n%s", diff)
	}
}
