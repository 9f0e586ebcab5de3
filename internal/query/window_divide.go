package query

import (
	"math"
	"slices"
	"sort"
	"time"
)

// weights is what a window's requests cost between its readings. Each list has a place
// for each reading, for the requests since the reading before, and a last one for those after all readings.
type weights struct {
	// cost is in nano-dollars. unpriced has the tokens with no price, which most windows lack.
	cost     []float64
	unpriced map[int]float64
	// perToken is the average price, at which unpriced tokens weigh.
	perToken float64
	// mostlyPriced says that the weights are good enough to be given as dollars.
	mostlyPriced bool
	// quotaPerWeight is the result of divide: how much of the quota a nano-dollar took.
	quotaPerWeight []float64
}

func (w *weights) at(i int) float64 { return w.cost[i] + w.unpriced[i]*w.perToken }

// readingFrom returns the place of the first reading at or after a time.
func (w *Window) readingFrom(millis int64) int {
	return sort.Search(len(w.Readings), func(i int) bool { return w.Readings[i].Millis >= millis })
}

// step is a rise of the readings, with the weight of the requests since the rise before.
type step struct {
	rise, weight float64
	// first and end bound the places of its readings.
	first, end int
	// foreign says that something other than these requests was using the quota.
	foreign bool
}

// The constants of this file are those that did best in TestSharesOfASimulatedQuota, on seeds below 300.
const (
	// leastRises is how many rises a window needs to have a rate.
	leastRises = 3
	// leastSlack is how far above the rate a stretch may always run and still be explained.
	leastSlack = 0.15
	// mostSlack allows for the fast tier, which takes 2.5 times the quota and is not in every log.
	mostSlack = 1.5
	// leastExcess is how many grains a stretch must have risen beyond its cost to be foreign.
	leastExcess = 0.8
)

// ownUse sums the stretches of a window that its requests explain, judged by that window alone. It is zero if the readings are too few.
func (d *draft) ownUse() step {
	if own := d.withoutJumps().evenUse(); own.rise >= leastGrains*d.grain-tiny {
		return own
	}
	return d.evenUse()
}

// evenUse sums the stretches that rose at the window's usual rate.
func (d *draft) evenUse() (own step) {
	rises := d.steps(0)
	if len(rises) < leastRises {
		return step{}
	}
	rate := firstRate(rises, max(d.Used/12, 4*d.grain))
	if rate == 0 {
		return step{}
	}
	steps := d.stretches()
	for range 2 {
		markForeign(steps, rate, leastSlack, d.grain)
		if own = total(steps, false); own.weight > 0 {
			rate = own.rise / own.weight
		}
	}
	if own.weight == 0 {
		weight := total(steps, true).weight
		return step{rise: weight * rate, weight: weight}
	}
	return own
}

// withoutJumps returns the window without the jumps of its readings after a pause, which are often from use elsewhere.
func (d *draft) withoutJumps() *draft {
	const pause = time.Minute
	busy := &draft{Window: &Window{}, grain: d.grain}
	before := Reading{Millis: d.StartsAt.UnixMilli()}
	for i, r := range d.Readings {
		rise := r.Used - before.Used
		if r.Millis-before.Millis <= pause.Milliseconds() || rise < 1.5*d.grain {
			busy.Used += rise
			busy.Readings = append(busy.Readings, Reading{r.Millis, busy.Used})
			busy.cost = append(busy.cost, d.at(i))
		}
		before = r
	}
	return busy
}

// divide gives each rise to the requests since the one before, by their weight. Where a stretch
// rose by more than its weight explains at a rate, beyond some slack, the excess is unexplained.
func (d *draft) divide(rate, slack float64) {
	steps := d.stretches()
	markForeign(steps, rate, slack, d.grain)
	foreign := total(steps, true)
	d.quotaPerWeight = make([]float64, len(d.cost))
	for _, s := range steps {
		if s.weight == 0 {
			continue
		}
		perWeight := s.rise / s.weight
		if s.foreign {
			perWeight = min(rate, foreign.rise/foreign.weight)
		}
		for i := s.first; i < s.end; i++ {
			d.quotaPerWeight[i] = perWeight
		}
	}
	d.Shared = true
}

// tiny absorbs the error of floats in comparing ratios.
const tiny = 1e-9

// grainOf is the step in which readings move: a whole percent, unless some have a fraction.
func grainOf[R any](readings []R, used func(R) float64) float64 {
	for _, r := range readings {
		if percent := 100 * used(r); math.Abs(percent-math.Round(percent)) > tiny {
			return 0.001
		}
	}
	return 0.01
}

// stretches are steps of a few points, over which rounding and late readings mostly cancel.
func (d *draft) stretches() []step { return d.steps(min(max(d.Used/16, 2*d.grain), 0.03)) }

// steps cuts a window, from its start at 0, where the readings have risen by at least some amount.
// The requests after the last rise are in no step: no reading shows them.
func (d *draft) steps(least float64) (steps []step) {
	from := 0.0
	var s step
	for i, r := range d.Readings {
		s.weight += d.at(i)
		if r.Used == from || r.Used-from < least-tiny && r.Used < d.Used {
			continue
		}
		s.rise, s.end = r.Used-from, i+1
		steps = append(steps, s)
		from, s = r.Used, step{first: i + 1}
	}
	return steps
}

// firstRate is a low one of the rates of all stretches of some length. Foreign use only ever raises a rate.
func firstRate(rises []step, length float64) float64 {
	var rates []float64
	var stretch step
	end := 0
	for _, first := range rises {
		for ; end < len(rises) && stretch.rise < length-tiny; end++ {
			stretch.rise += rises[end].rise
			stretch.weight += rises[end].weight
		}
		if stretch.weight >= 1 && (stretch.rise >= length-tiny || rates == nil) {
			rates = append(rates, stretch.rise/stretch.weight)
		}
		stretch.rise -= first.rise
		stretch.weight -= first.weight
	}
	if rates == nil {
		return 0
	}
	slices.Sort(rates)
	return rates[len(rates)/7]
}

// markForeign finds the runs of steps that rose by more than the rate and the noise allow.
func markForeign(steps []step, rate, slack, grain float64) {
	for i := range steps {
		steps[i].foreign = false
	}
	for first := 0; first < len(steps); first++ {
		end := first
		for end < len(steps) && steps[end].rise > (1+slack)*rate*steps[end].weight+tiny {
			end++
		}
		if end == first {
			continue
		}
		// A reading that is late or rounded moves a part of a rise into the neighbouring step.
		run := steps[max(first-1, 0):min(end+1, len(steps))]
		var excess float64
		for _, s := range run {
			excess += s.rise - (1+slack-leastSlack)*rate*s.weight
		}
		if excess > leastExcess*grain {
			for i := range run {
				run[i].foreign = true
			}
		}
		first = end
	}
}

func total(steps []step, foreign bool) (sum step) {
	for _, s := range steps {
		if s.foreign == foreign {
			sum.rise += s.rise
			sum.weight += s.weight
		}
	}
	return sum
}
