package litellm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/pricing"
)

type kind int

const (
	input kind = iota
	cachedInput
	cacheWrite
	cacheWriteLong
	output
)

// stated holds the rates that a row gives, in nano-dollars per million tokens.
type stated map[kind]int64

// band is a tier's rates for requests with more input tokens than above.
type band struct {
	tier  string
	above int64
}

// row is the token prices of one of LiteLLM's models.
type row map[band]stated

type fields map[string]json.RawMessage

// perToken turns dollars per token into nano-dollars per million tokens.
const perToken = 1e15

func fieldPattern() *regexp.Regexp {
	return regexp.MustCompile(`^(input_cost_per_token|output_cost_per_token|cache_read_input_token_cost|input_cost_per_token_cache_hit|` +
		`cache_creation_input_token_cost(?:_above_1hr|_above_12hr)?)(?:_above_(\d{1,9})(k?)_tokens)?(?:_(priority|flex|batches|ultrafast|balanced))?$`)
}

func kindOf(base string) kind {
	switch {
	case base == "input_cost_per_token":
		return input
	case base == "output_cost_per_token":
		return output
	case strings.HasSuffix(base, "hr"):
		return cacheWriteLong
	case strings.HasPrefix(base, "cache_creation"):
		return cacheWrite
	}
	return cachedInput
}

// readRow takes the price fields. Those of a step of tiered_pricing, which
// holds from the start of its range, beat the flat ones, as they do in LiteLLM.
func readRow(pattern *regexp.Regexp, f fields) (row, error) {
	r := row{}
	if err := r.read(pattern, f, 0); err != nil || f["tiered_pricing"] == nil {
		return r, err
	}
	var steps []fields
	if err := json.Unmarshal(f["tiered_pricing"], &steps); err != nil {
		return nil, fmt.Errorf("tiered_pricing is %.40s, not a list of prices", f["tiered_pricing"])
	}
	for _, step := range steps {
		if step["range"] == nil { // a price of searches, not of tokens
			continue
		}
		var span [1]json.Number
		_ = json.Unmarshal(step["range"], &span) // An empty number fails next.
		start, err := span[0].Float64()
		if err != nil || start < 0 || start > math.MaxInt32 {
			return nil, fmt.Errorf("a range in tiered_pricing is %.40s, not two numbers of tokens", step["range"])
		}
		if err := r.read(pattern, step, int64(start)); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r row) read(pattern *regexp.Regexp, f fields, above int64) error {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		parts := pattern.FindStringSubmatch(name)
		if parts == nil || string(f[name]) == "null" {
			continue
		}
		dollars, err := strconv.ParseFloat(strings.Trim(string(f[name]), `"`), 64)
		if err != nil || !(dollars >= 0 && dollars <= 1) {
			return fmt.Errorf("%s is %.40s, not a price per token", name, f[name])
		}
		b := band{cmp.Or(strings.TrimSuffix(parts[4], "es"), pricing.Standard), above}
		if n, err := strconv.ParseInt(parts[2]+strings.Replace(parts[3], "k", "000", 1), 10, 64); err == nil {
			b.above = n
		}
		if r[b] == nil {
			r[b] = stated{}
		}
		r[b][kindOf(parts[1])] = int64(math.Round(dollars * perToken))
	}
	return nil
}

func (r row) base() stated { return r[band{tier: pricing.Standard}] }

// thresholds returns a tier's long-context thresholds, lowest first.
func (r row) thresholds(tier string) []int64 {
	var all []int64
	for b := range r {
		if b.tier == tier && b.above > 0 {
			all = append(all, b.above)
		}
	}
	slices.Sort(all)
	return all
}

// tiers returns the rates of each tier, with those that the row lacks filled in.
// It reports false if a tier has more steps than the
// one that a price file can hold; the lowest is then kept.
func (r row) tiers() (tiers map[string]pricing.Tier, whole bool) {
	tiers, whole = map[string]pricing.Tier{}, true
	for b := range r {
		own, estimate := r.flat(b.tier)
		t := pricing.Tier{Rates: own.rates(estimate)}
		if steps := r.thresholds(b.tier); len(steps) > 0 {
			// A kind without a long-context rate keeps its flat one.
			maps.Copy(own, r[band{b.tier, steps[0]}])
			t.Above, t.LongContext = steps[0], own.rates(estimate)
			whole = whole && len(steps) == 1
		}
		tiers[b.tier] = t
	}
	return tiers, whole
}

// flat returns a tier's rates. One that only the standard tier states is
// estimated, in proportion to the two input rates.
func (r row) flat(tier string) (own stated, estimate bool) {
	own = stated{}
	maps.Copy(own, r[band{tier: tier}])
	base, factor := r.base(), 1.0
	if rate, ok := own[input]; ok && base[input] > 0 {
		factor = float64(rate) / float64(base[input])
	}
	for k, rate := range base {
		if _, ok := own[k]; !ok {
			own[k] = int64(min(math.Round(float64(rate)*factor), perToken))
			estimate = estimate || k != cacheWriteLong // few logs ever show such writes
		}
	}
	return own, estimate
}

func (s stated) rates(estimate bool) pricing.Rates {
	first := func(kinds ...kind) int64 {
		for _, k := range kinds {
			if rate, ok := s[k]; ok {
				return rate
			}
		}
		return s[input]
	}
	return pricing.Rates{
		Input: s[input], CachedInput: first(cachedInput), CacheWrite: first(cacheWrite),
		CacheWriteLong: first(cacheWriteLong, cacheWrite), Output: s[output], Estimate: estimate,
	}
}

// agrees reports whether r has every rate that s states.
func (s stated) agrees(r pricing.Rates) bool {
	known := stated{input: r.Input, cachedInput: r.CachedInput, cacheWrite: r.CacheWrite, cacheWriteLong: r.CacheWriteLong, output: r.Output}
	for k, rate := range s {
		if known[k] != rate {
			return false
		}
	}
	return true
}
