package query

import (
	"math"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// Worths are compared by their logarithms, so a difference of 0.1 is about 10%.
const (
	// leastGrains is how many steps of a rounded reading a worth must rest on.
	leastGrains = 5
	// trueSpread is how much the true worth is taken to vary from one window to the next.
	trueSpread = 0.05
	// leastScatter is the error of a window's own figure, however well the windows agree.
	leastScatter = 0.02
	// cutScore is how many standard errors apart two runs of windows must be to show a change by the vendor.
	cutScore = 4
)

// neighbourhood is the span whose windows bear on the worth of those in a shorter one.
func neighbourhood(start, end time.Time) Span {
	const reach = 28 * 24 * time.Hour
	return Span{Start: start.Add(-reach), End: end.Add(reach)}
}

// sample is what one window alone says of the worth.
type sample struct {
	of *draft
	// step is the use on which the sample rests.
	step
	// worth is a logarithm.
	worth, variance float64
}

// estimate gives the chosen windows their worth, and divides them at that rate. all is in order of reset.
func estimate(all, chosen []*draft) {
	own := map[*draft]step{}
	for _, d := range all {
		own[d] = d.ownUse()
	}
	for _, d := range chosen {
		near := neighbourhood(d.StartsAt, d.ResetsAt)
		var samples []sample
		evidence := 0.0
		for _, other := range resetBetween(all, near.Start, near.End) {
			if use := own[other]; use.rise > 0 && other.mostlyPriced && !other.StartsAt.Before(near.Start) && d.hasPlanOf(other) {
				samples = append(samples, sample{of: other, worth: math.Log(use.weight / use.rise), step: use})
				evidence += use.rise / other.grain
			}
		}
		if d.mostlyPriced && evidence >= leastGrains-tiny {
			worth, scatter := pool(d, samples)
			d.Worth = pricing.NanoUSD(min(math.Round(worth), 1e18))
			d.divide(1/worth, min(max(math.Expm1(3*scatter), leastSlack), mostSlack))
		} else if use := own[d]; use.rise > 0 {
			d.divide(use.rise/use.weight, leastSlack)
		}
	}
}

// hasPlanOf reports whether two windows should be worth the same. Where the logs name no plan, only one account's are.
func (d *draft) hasPlanOf(other *draft) bool {
	if d.Agent != other.Agent || d.Limit != other.Limit || d.Window.Window != other.Window.Window {
		return false
	}
	if d.Plan != "" && other.Plan != "" {
		return d.Plan == other.Plan
	}
	return d.Account == other.Account && (d.Account != count.Unknown || d.Home == other.Home)
}

// pool returns a window's worth in nano-dollars, and the scatter of the samples. The worth is the mean of the samples
// since and until any change by the vendor, and moves towards the window's own figure as far as that can be trusted.
func pool(d *draft, samples []sample) (worth, scatter float64) {
	scatter = setVariances(samples)
	samples = runAround(d, samples)
	level, _ := mean(samples)
	if i := slices.IndexFunc(samples, func(s sample) bool { return s.of == d }); i >= 0 {
		const spread = trueSpread * trueSpread
		level += (samples[i].worth - level) * spread / (spread + samples[i].variance)
	}
	return math.Exp(level), scatter
}

// setVariances measures the scatter by the differences of successive samples, of which a change by the vendor moves only one.
func setVariances(samples []sample) (scatter float64) {
	var differences []float64
	usual := 0.0
	for i, s := range samples {
		usual += s.weight / float64(len(samples))
		if i > 0 {
			differences = append(differences, math.Abs(s.worth-samples[i-1].worth))
		}
	}
	scatter = leastScatter
	if len(differences) > 0 {
		slices.Sort(differences)
		scatter = max(differences[(len(differences)-1)/2], leastScatter)
	}
	for i := range samples {
		s := &samples[i]
		// The error falls with the cost, and not with the rise, which use elsewhere can inflate.
		rounding := s.of.grain / s.rise
		s.variance = scatter*scatter*usual/s.weight + rounding*rounding
	}
	return scatter
}

// mean weighs each sample by its precision. It also returns the variance of the mean.
func mean(samples []sample) (mean, variance float64) {
	var sum, weight float64
	for _, s := range samples {
		precision := 1 / (s.variance + trueSpread*trueSpread)
		sum += s.worth * precision
		weight += precision
	}
	return sum / weight, 1 / weight
}

// runAround cuts the samples where their level changes, and returns the run that a window is in.
// A run has at least two samples, since use elsewhere can make any one window look cut.
func runAround(d *draft, samples []sample) []sample {
	cut, best := 0, float64(cutScore)
	for i := 2; i <= len(samples)-2; i++ {
		before, beforeVariance := mean(samples[:i])
		after, afterVariance := mean(samples[i:])
		if score := math.Abs(before-after) / math.Sqrt(beforeVariance+afterVariance); score > best {
			cut, best = i, score
		}
	}
	switch {
	case cut == 0:
		return samples
	case d.ResetsAt.Before(samples[cut].of.ResetsAt):
		return runAround(d, samples[:cut])
	}
	return runAround(d, samples[cut:])
}
