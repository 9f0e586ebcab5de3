package ledger

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// terms are the settings under which a chunk counts. Serve stores them, with
// the rates of each request, when it first exposes the chunk, so that no later
// change of settings or prices can move a counter. This is a stored format.
type terms struct {
	fallbackModel  string
	tier           string
	maxLabelValues int
}

func (v *View) termsFor(h *Home) terms {
	return terms{fallbackModel: v.FallbackModel, tier: cmp.Or(h.AssumeTier, standardTier), maxLabelValues: v.MaxLabelValues}
}

func (t *terms) model(logged string, fallback bool) (model string, flagged bool) {
	switch {
	case logged != "":
		return logged, fallback
	case fallback:
		return cmp.Or(t.fallbackModel, unknown), true
	}
	return unknown, true
}

// tariff is the rates of one request.
type tariff struct {
	pricing.Rates
	priced bool
}

func (v *View) tariff(t *terms, e *usage.Event) tariff {
	r := &e.Request
	q := pricing.Query{Tier: cmp.Or(r.Tier, t.tier), Time: e.Time}
	q.Model, _ = t.model(r.Model, r.Fallback)
	if !r.Aggregate {
		q.InputTokens = r.Tokens.Input
	}
	rates, priced := v.Prices.Rates(q)
	return tariff{rates, priced}
}

// charge prices a request of which a part was counted before.
func (t *tariff) charge(whole, before usage.Tokens) Charge {
	if !t.priced {
		return Charge{}
	}
	cost := t.Cost(whole)
	c := Charge{Priced: true, Estimate: t.Estimate, Cost: cost, Whole: cost.Total()}
	if before != (usage.Tokens{}) {
		c.Cost = cost.Beyond(t.Cost(before))
	}
	return c
}

// termsWriter stores a chunk's terms. Requests in a row at one tariff share a record.
type termsWriter struct {
	writer
	current tariff
	run     int64
}

func (w *termsWriter) start(t *terms) {
	w.string(t.fallbackModel)
	w.string(t.tier)
	w.int(int64(t.maxLabelValues))
}

func (w *termsWriter) add(next tariff) {
	if next != w.current {
		w.endRun()
		w.current = next
	}
	w.run++
}

func (w *termsWriter) endRun() {
	if t := &w.current; w.run > 0 {
		w.int(w.run)
		w.flags(t.priced, t.Estimate)
		for _, rate := range [...]int64{t.Input, t.CachedInput, t.CacheWrite, t.CacheWriteLong, t.Output} {
			w.int(rate)
		}
	}
	w.run = 0
}

func (w *termsWriter) seal() []byte {
	w.endRun()
	return w.writer.seal()
}

// price writes the terms of a chunk without folding it.
func (w *termsWriter) price(v *View, h *Home, r *factReader, facts []byte) error {
	t := v.termsFor(h)
	w.start(&t)
	return r.each(facts, func(f *fact) {
		if f.Kind == usage.KindRequest {
			w.add(v.tariff(&t, &f.Event))
		}
	})
}

// termsReader yields the stored tariff of each request of a chunk.
type termsReader struct {
	reader
	current tariff
	run     int64
}

func (r *termsReader) start(blob []byte) terms {
	r.open(blob)
	r.run = 0
	return terms{fallbackModel: r.string(), tier: r.string(), maxLabelValues: int(r.int())}
}

func (r *termsReader) next() tariff {
	if r.run == 0 {
		t := &r.current
		r.run = r.int()
		r.flags(&t.priced, &t.Estimate)
		t.Input, t.CachedInput, t.CacheWrite, t.CacheWriteLong, t.Output = r.int(), r.int(), r.int(), r.int(), r.int()
	}
	r.run--
	return r.current
}
