package piece

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// vary gives some of the fields below v, whichever they are, another of a few values.
func vary(v reflect.Value, random *rand.Rand) {
	_, isTime := v.Interface().(time.Time)
	switch {
	case v.Kind() == reflect.Struct && !isTime:
		for _, field := range v.Fields() {
			vary(field, random)
		}
	case v.Kind() == reflect.Array:
		for _, item := range v.Seq2() {
			vary(item, random)
		}
	case random.IntN(20) > 0:
	case isTime:
		v.Set(reflect.ValueOf([]time.Time{{}, {}, time.Unix(1e9+random.Int64N(100), 0)}[random.IntN(3)]))
	case v.CanInt():
		v.SetInt(random.Int64N(3) * 100)
	case v.CanFloat():
		v.SetFloat(float64(random.IntN(3)) / 2)
	case v.Kind() == reflect.String:
		v.SetString([]string{"", "a", "b"}[random.IntN(3)])
	case v.Kind() == reflect.Bool:
		v.SetBool(random.IntN(4) == 0)
	}
}

// byTables writes an entry as the tables alone say.
func byTables(enc *Encoder, e *count.Entry) {
	next, last, c := enc.next, enc.last, &enc.changes
	write := func(kind usage.Kind, key uint64) {
		c.ofFields(&next.fact[kind], &last.fact[kind])
		enc.writeChanges(kind, key)
		c.ofFields(&next.entry[kind], &last.entry[kind])
		c.write(&enc.out, &last.entry[kind])
	}
	next.Entry = *e
	if enc.isNew(e.Session) || e.HomeID != last.HomeID || e.Home != last.Home || e.LabelSet != last.LabelSet {
		write(usage.KindSession, 0)
	}
	next.storeFact()
	next.credits = storeFloat(e.RateLimit.Credits)
	for i, w := range e.RateLimit.Windows {
		next.used[i] = storeFloat(w.UsedPercent)
		next.resets[i] = max(w.ResetsAt.Unix(), 0)
	}
	if e.Kind == usage.KindRequest {
		next.storeEntry()
	}
	write(e.Kind, e.Key)
}

func TestTheUsualRecordsAreWrittenAsTheirTablesSay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	kinds := []usage.Kind{
		usage.KindRequest, usage.KindRequest, usage.KindRequest, usage.KindToolCall, usage.KindRateLimit,
		usage.KindTurn, usage.KindCompaction, usage.KindFinalCount, usage.KindRun,
	}
	got, want := NewEncoder(), NewEncoder()
	e := count.Entry{Event: usage.Event{Session: &usage.Session{ID: "s"}}}
	for i := range 20_000 {
		vary(reflect.ValueOf(&e).Elem(), random)
		e.Kind = kinds[random.IntN(len(kinds))]
		e.Scope = usage.Scope(random.IntN(3))
		e.Key = random.Uint64N(3)
		if random.IntN(2) == 0 {
			e.Whole = e.Request.Tokens
		}
		got.Entry(&e)
		byTables(want, &e)
		if !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Fatalf("record %d differs: %+v", i, e)
		}
		if i%50 == 0 {
			got.Reset()
			want.Reset()
		}
	}
}
