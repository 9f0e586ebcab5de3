package query

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
)

// followPlan restates the readings before a change of plan in the new plan's terms, since the same use then reads otherwise.
func (d *draft) followPlan() {
	var plans []string
	peak := 0.0
	for i, r := range d.logged {
		switch known := slices.Index(plans, r.by.plan); {
		case r.by.plan == "":
		case known < 0:
			if len(plans) > 0 && peak > 0 {
				for _, earlier := range d.logged[:i] {
					earlier.Used *= r.Used / peak
				}
				peak = r.Used
			}
			plans = append(plans, r.by.plan)
			d.Plan = r.by.plan
		case known < len(plans)-1:
			r.Used = peak // A late reading of the former plan says nothing.
		}
		peak = max(peak, r.Used)
	}
}

// splitAtReset cuts off what follows an early reset that kept the reset time.
func (d *draft) splitAtReset() (later *draft) {
	const lookAhead = 8
	peak := 0.0
	for i, r := range d.logged {
		peak = max(peak, r.Used)
		if !isDeepFall(peak, r.Used) {
			continue
		}
		next := d.logged[i:min(i+1+lookAhead, len(d.logged))]
		var below []*quotaThread
		for _, r := range next {
			if r.Used >= peak {
				break
			}
			below = append(below, r.by.thread)
		}
		if confirmsFall(below) && !jumpsBack(next, peak) {
			later = &draft{Window: new(*d.Window), machine: d.machine, grain: d.grain}
			later.take(d.logged[i:])
			d.logged = d.logged[:i]
			return later
		}
	}
	return nil
}

// jumpsBack reports whether readings after a fall return to the peak, and make up most of the fall in one step.
func jumpsBack(readings []*logged, peak float64) bool {
	fall := peak - readings[0].Used
	for i, r := range readings[1:] {
		if r.Used >= peak && r.Used-readings[i].Used > fall/2 {
			return true
		}
	}
	return false
}

func (d *draft) fillReadings() {
	d.Readings = make([]Reading, len(d.logged))
	for i, r := range d.logged {
		d.Used = max(d.Used, r.Used)
		d.Readings[i] = Reading{r.Millis, d.Used}
	}
}

// dropStrays drops the windows that only stray readings show. A reading is stray as a whole if one of its windows is.
func dropStrays(drafts []*draft) []*draft {
	type moment struct {
		thread *quotaThread
		millis int64
	}
	strays := map[moment]bool{}
	for _, d := range drafts {
		for i, r := range d.logged {
			if isDeepFall(d.Readings[i].Used, r.Used) {
				strays[moment{r.by.thread, r.Millis}] = true
			}
		}
	}
	return slices.DeleteFunc(drafts, func(d *draft) bool {
		if slices.ContainsFunc(d.logged, func(r *logged) bool { return !strays[moment{r.by.thread, r.Millis}] }) {
			return false
		}
		for _, r := range d.logged {
			r.of = nil
		}
		return true
	})
}

// dropUnbegun takes windows in order of reset. Until a quota is used, its reset can move on with the clock,
// which would make a new window every few minutes. Of those, only the last stays.
func dropUnbegun(drafts []*draft) (kept []*draft) {
	next := map[quotaOfAccount]*draft{}
	for _, d := range slices.Backward(drafts) {
		later := next[d.quota()]
		next[d.quota()] = d
		unbegun := d.Used == 0 && d.ObservedAt().Sub(d.StartsAt) <= 2*resetDrift
		if !unbegun || later == nil || later.StartsAt.After(d.ResetsAt) {
			kept = append(kept, d)
		}
	}
	slices.Reverse(kept)
	return kept
}

// markReplaced finds the windows that another one of the same quota has followed before their reset. It takes them in order of reset.
func markReplaced(drafts []*draft) {
	for _, d := range drafts {
		for _, other := range resetBetween(drafts, d.StartsAt, d.ResetsAt.Add(d.Length)) {
			if at, replaces := other.replaces(d); replaces && at.Before(d.EndsAt().Add(-resetDrift)) {
				d.EndedAt = at
			}
		}
	}
}

// resetBetween takes windows in order of reset, and returns those that reset within a span.
func resetBetween(drafts []*draft, from, to time.Time) []*draft {
	byReset := func(d *draft, at time.Time) int { return d.ResetsAt.Compare(at) }
	first, _ := slices.BinarySearchFunc(drafts, from, byReset)
	end, _ := slices.BinarySearchFunc(drafts, to, byReset)
	return drafts[first:end]
}

// replaces returns the first reading of a window after the last of an older one. As for the present state, it takes two.
func (d *draft) replaces(older *draft) (at time.Time, replaces bool) {
	if d.Home != older.Home || d.machine != older.machine || d.Limit != older.Limit || d.Window.Window != older.Window.Window {
		return at, false
	}
	after := d.Readings[d.readingFrom(older.ObservedAt().UnixMilli()+1):]
	if len(after) < 2 || !agree(d.Account, older.Account, count.Unknown) {
		return at, false
	}
	return after[0].Time(), true
}
