package piece

import (
	"math"
	"math/bits"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// kinds bounds usage.Kind.
const kinds = 16

// fields points to the stored fields of one kind of record. A field's tag is its
// place in its list. So a new field goes at the end of a list, and needs no new
// format: an older reader passes over it, and a newer one finds it zero in old pieces.
type fields struct {
	numbers []*int64
	texts   []*string
	flags   []*bool
	// long is the one of the texts, if any, that may be longer than a label.
	long *string
	// packed is the one of the texts, if any, that is binary.
	packed *string
}

// values is a record as it is stored. A fact uses only the Event of the Publication, and a sum only its Entry.
// The other members are fields in their stored form.
type values struct {
	count.Publication
	session usage.Session
	millis  int64
	// A sum is of 1 + moreEntries entries, which span duration milliseconds.
	moreEntries, duration int64
	scopes                [kinds]int64
	credits               int64
	used, resets          [2]int64
	// before is Whole less the entry's tokens. cost is set only where the rates cannot give it.
	before    usage.Tokens
	cost      pricing.Cost
	costGiven bool
}

// table is all stored fields: those of a fact, and those that an entry has beyond its fact.
type table struct {
	values
	context     contextCodec
	fact, entry [kinds]fields
}

func newTable() *table {
	t := &table{}
	t.bindFacts()
	t.bindEntries()
	return t
}

// reset starts a new piece.
func (t *table) reset() {
	t.values = values{}
	t.context.reset()
}

func (t *table) bindFacts() {
	s := &t.session
	t.fact[usage.KindSession] = fields{
		numbers: []*int64{&s.Started},
		texts: []*string{
			&s.Agent, &s.ID, &s.Root, &s.Parent, (*string)(&s.Role), &s.Project, &s.Originator, &s.Version, &s.StreamedAs,
			&s.Repo, &s.Branch, &s.Account,
		},
		flags: []*bool{&s.Streamed},
	}
	r := &t.Request
	t.fact[usage.KindRequest] = fields{
		numbers: []*int64{
			&t.millis, &r.Tokens.Input, &r.Tokens.CachedInput, &r.Tokens.Output, &r.Tokens.Reasoning, &r.Tokens.CacheWrite,
			&r.Tokens.CacheWriteLong, &t.scopes[usage.KindRequest], &r.ContextWindow, &r.ContextUsed, &r.WebSearches,
		},
		texts: []*string{&t.TurnID, &r.Model, &r.Tier, &r.Effort, &r.Provider, &r.Region, (*string)(&r.Tags), (*string)(&r.Billing), &t.context.change, &t.RootTurnID},
		flags: []*bool{&r.Fallback, &r.Aggregate, &r.Partial, &r.Polling, &r.Unfinished, &r.Pass, &r.TierConfigured, &r.WeakID, &r.FromHook},
		long:  (*string)(&r.Tags),
	}
	t.bindContext()
	t.fact[usage.KindFinalCount] = fields{numbers: []*int64{
		&t.millis, &r.Tokens.Input, &r.Tokens.CachedInput, &r.Tokens.Output, &r.Tokens.Reasoning, &r.Tokens.CacheWrite,
		&r.Tokens.CacheWriteLong, &t.scopes[usage.KindFinalCount], &r.WebSearches,
	}, flags: []*bool{&r.Unfinished}}
	turn := &t.Turn
	t.fact[usage.KindTurn] = fields{
		numbers: []*int64{&t.millis, (*int64)(&turn.Duration), (*int64)(&turn.FirstToken), &t.scopes[usage.KindTurn]},
		texts:   []*string{&t.TurnID, &turn.Model, (*string)(&turn.Status), &turn.Error},
		flags:   []*bool{&turn.Fallback},
	}
	call := &t.ToolCall
	t.fact[usage.KindToolCall] = fields{
		numbers: []*int64{&t.millis, (*int64)(&call.Duration), &t.scopes[usage.KindToolCall]},
		texts:   []*string{&t.TurnID, (*string)(&call.Tool), &call.Server, (*string)(&call.Status)},
	}
	t.fact[usage.KindCompaction] = fields{
		numbers: []*int64{&t.millis, &t.scopes[usage.KindCompaction]},
		texts:   []*string{&t.TurnID, &t.Compaction.Model},
		flags:   []*bool{&t.Compaction.Fallback},
	}
	l := &t.RateLimit
	t.fact[usage.KindRateLimit] = fields{
		numbers: []*int64{
			&t.millis, &t.used[0], &t.used[1], &t.resets[0], &t.resets[1],
			(*int64)(&l.Windows[0].Length), (*int64)(&l.Windows[1].Length), &t.credits,
		},
		texts: []*string{&l.Limit, &l.Plan, &l.Name, &l.Reached},
		flags: []*bool{&l.HasCredits, &l.Unlimited, &l.Sparse},
	}
	t.fact[usage.KindRun] = fields{
		numbers: []*int64{&t.millis, (*int64)(&t.Run.Length)},
		texts:   []*string{(*string)(&t.Run.Tags)},
		long:    (*string)(&t.Run.Tags),
	}
}

func (t *table) bindEntries() {
	for kind := range t.entry {
		t.entry[kind] = fields{numbers: []*int64{&t.Sequence, (*int64)(&t.Capped)}}
	}
	t.entry[usage.KindSession] = fields{numbers: []*int64{&t.HomeID, &t.LabelSet}, texts: []*string{&t.Home}}
	t.entry[usage.KindContext].flags = []*bool{&t.Retracts}
	rates, before, cost := &t.Rates, &t.before, &t.cost
	t.entry[usage.KindRequest] = fields{
		numbers: []*int64{
			&t.Sequence, &t.Miss.Tokens, (*int64)(&t.Miss.Cost), &t.moreEntries, &t.duration,
			(*int64)(&cost.UncachedInput), (*int64)(&cost.CachedInput), (*int64)(&cost.CacheWrite), (*int64)(&cost.Output), (*int64)(&cost.CacheSavings),
			&rates.Input, &rates.CachedInput, &rates.CacheWrite, &rates.CacheWriteLong, &rates.Output,
			&before.Input, &before.CachedInput, &before.CacheWrite, &before.CacheWriteLong, &before.Output, &before.Reasoning,
			(*int64)(&t.Capped),
			(*int64)(&cost.WebSearch), (*int64)(&cost.Credits), (*int64)(&rates.WebSearch),
			&rates.Credits.Input, &rates.Credits.CachedInput, &rates.Credits.Output,
		},
		texts: []*string{&t.Miss.Cause},
		flags: []*bool{
			&rates.Priced, &t.Final, &t.TierAssumed, &rates.Estimate, &t.costGiven, &t.Retracts, &t.OwnKey, &t.Observed,
			&rates.Credits.Known, &rates.Custom,
		},
	}
}

// storeFact puts the fields that are no whole numbers into their stored form.
func (v *values) storeFact() {
	v.millis = v.Time.UnixMilli()
	v.scopes[v.Kind] = int64(v.Scope)
	if v.Kind != usage.KindRateLimit {
		return
	}
	v.credits = storeFloat(v.RateLimit.Credits)
	for i, w := range v.RateLimit.Windows {
		v.used[i] = storeFloat(w.UsedPercent)
		v.resets[i] = max(w.ResetsAt.Unix(), 0)
	}
}

// loadFact is the reverse of storeFact.
func (v *values) loadFact() {
	v.Time = time.UnixMilli(v.millis).UTC()
	v.Scope = usage.Scope(v.scopes[v.Kind])
	if v.Kind != usage.KindRateLimit {
		return
	}
	v.RateLimit.Credits = loadFloat(v.credits)
	for i := range v.RateLimit.Windows {
		w := &v.RateLimit.Windows[i]
		w.UsedPercent = loadFloat(v.used[i])
		w.ResetsAt = time.Time{}
		if v.resets[i] > 0 {
			w.ResetsAt = time.Unix(v.resets[i], 0).UTC()
		}
	}
}

// loadPrice completes a copy of the stored entry, if that is a request.
func (v *values) loadPrice(e *count.Entry) {
	if e.Kind != usage.KindRequest {
		return
	}
	e.Whole = e.Request.Tokens.Add(v.before)
	if v.costGiven {
		e.Price = count.Charge{Priced: e.Rates.Priced, Estimate: e.Rates.Estimate, Cost: v.cost}
	} else {
		e.SetPrice()
	}
}

// storeFloat reverses the bytes, which makes a round number small.
func storeFloat(f float64) int64 { return int64(bits.ReverseBytes64(math.Float64bits(f))) }
func loadFloat(n int64) float64  { return math.Float64frombits(bits.ReverseBytes64(uint64(n))) }

// The low bits of the first number of a record's fields. The others say which numbers follow.
const (
	hasTexts = 1 << iota
	hasFlags
	numbersShift = iota
)

// write stores the fields that differ from those in last, and copies them there.
func (f *fields) write(w *Writer, last *fields) {
	var numbers, texts, flags, lastFlags uint64
	for tag, n := range f.numbers {
		numbers |= bit(*n != *last.numbers[tag]) << tag
	}
	for tag, text := range f.texts {
		texts |= bit(*text != *last.texts[tag]) << tag
	}
	for tag, flag := range f.flags {
		flags |= bit(*flag) << tag
		lastFlags |= bit(*last.flags[tag]) << tag
		*last.flags[tag] = *flag
	}
	w.Uint(numbers<<numbersShift | bit(texts != 0)*hasTexts | bit(flags != lastFlags)*hasFlags)
	for ; numbers != 0; numbers &= numbers - 1 {
		tag := bits.TrailingZeros64(numbers)
		w.Int(*f.numbers[tag] - *last.numbers[tag])
		*last.numbers[tag] = *f.numbers[tag]
	}
	if flags != lastFlags {
		w.Uint(flags)
	}
	if texts != 0 {
		w.Uint(texts)
	}
	for ; texts != 0; texts &= texts - 1 {
		tag := bits.TrailingZeros64(texts)
		text := f.texts[tag]
		*last.texts[tag] = *text
		if text == f.long || text == f.packed {
			w.Text(*text)
		} else {
			w.Text(label.Clean(*text))
		}
	}
}

// read changes the fields that a record has.
func (f *fields) read(r *Reader) {
	head := r.Uint()
	for numbers := head >> numbersShift; numbers != 0; numbers &= numbers - 1 {
		change := r.Int()
		if i := bits.TrailingZeros64(numbers); i < len(f.numbers) {
			*f.numbers[i] += change
		}
	}
	if head&hasFlags != 0 {
		flags := r.Uint()
		for i, flag := range f.flags {
			*flag = flags&(1<<i) != 0
		}
	}
	if head&hasTexts == 0 {
		return
	}
	for texts := r.Uint(); texts != 0; texts &= texts - 1 {
		text := r.Text()
		if i := bits.TrailingZeros64(texts); i < len(f.texts) {
			*f.texts[i] = text
		}
	}
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
