package piece

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

func TestContextsComeBackFromEachPieceAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	b := NewBuilder()
	b.Begin(Facts, Header{})
	session := &usage.Session{Agent: "codex"}
	var parts []usage.Part
	var want, got []usage.Context
	for i := range 2000 {
		p := usage.Part{Stage: usage.Stage(r.IntN(3)), Amount: r.Int64N(1 << r.IntN(40))}
		p.Origin = usage.Origin{Source: usage.Source(r.IntN(4)), Name: []string{"", "rg", "ü"}[r.IntN(3)]}
		if r.IntN(5) > 0 {
			parts = slices.Insert(parts, r.IntN(len(parts)+1), p)
		}
		if gone := r.IntN(30); gone < len(parts) {
			parts = slices.Delete(parts, gone, gone+1)
		}
		e := usage.Event{Kind: usage.KindRequest, Time: time.Unix(1, 0), Session: session}
		if r.IntN(10) > 0 {
			e.Context = usage.NewContext(parts...)
		}
		want = append(want, e.Context)
		b.Fact(&e, uint64(i+1))
	}
	pieces := b.Take()
	for _, p := range pieces {
		err := NewDecoder().FactsWithContext(p.Records, func(e *usage.Event) {
			if e.Kind == usage.KindRequest {
				got = append(got, e.Context)
			}
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(pieces) < 3 || !slices.Equal(got, want) {
		t.Errorf("%d pieces gave other contexts than they were given", len(pieces))
	}
}
