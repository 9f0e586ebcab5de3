package audit

import (
	"cmp"
	"slices"
	"time"
)

// copyPace is longer than Codex takes between two totals of a copy, and shorter than the API takes to answer.
const copyPace = 250 * time.Millisecond

// holdersKept bounds the threads with which one is compared.
const holdersKept = 32

// mark is a running total that no rule has given to another thread.
type mark struct {
	total uint64
	own   int64
	// quick says that it followed the one before at the pace of a copy, and undecided that it is in Result.Undecided.
	quick, undecided bool
}

// holder is a thread that has reached some total, with its trail from there.
type holder struct {
	*Result
	rest []mark
}

// Relate finds the threads that begin with the totals of an older one, whatever their files say of a parent.
func Relate(results []*Result) {
	results = slices.SortedStableFunc(slices.Values(results), func(a, b *Result) int {
		return cmp.Or(a.began.Compare(b.began), cmp.Compare(a.Thread, b.Thread))
	})
	holders := map[uint64][]holder{}
	for _, r := range results {
		if len(r.trail) > 0 {
			holders[r.trail[0].total] = nil
		}
	}
	for _, r := range results {
		if len(r.trail) == 0 || r.Thread == "" {
			continue
		}
		r.compare(holders[r.trail[0].total])
		for i, m := range r.trail {
			if list, wanted := holders[m.total]; wanted && len(list) < holdersKept {
				holders[m.total] = append(list, holder{r, r.trail[i:]})
			}
		}
	}
}

// compare takes the longest run of totals that r shares with a holder. Two threads
// can make equal requests, so only a run that was written at once is surely a copy.
func (r *Result) compare(holders []holder) {
	var like *Result
	var run []mark
	for _, h := range holders {
		n := 0
		for n < min(len(r.trail), len(h.rest)) && r.trail[n].total == h.rest[n].total {
			n++
		}
		if n > len(run) && h.Thread != r.Thread {
			like, run = h.Result, r.trail[:n]
		}
	}
	if like == nil {
		return
	}
	atOnce := r.began.After(like.began) && !slices.ContainsFunc(run, func(m mark) bool { return !m.quick })
	if !atOnce && len(run) == 1 {
		return
	}
	r.Like = like.Thread
	sure := atOnce && (len(run) > 1 || run[0].undecided)
	for _, m := range run {
		if !sure {
			r.Shared += m.own
			continue
		}
		r.Inherited += m.own
		if m.undecided {
			r.Undecided -= m.own
		}
	}
}
