package metrics

import (
	"math"
	"time"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/saturate"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// series holds one value for each set of labels.
type series[K comparable, V any] map[K]*V

func (c *series[K, V]) at(key K) *V {
	value := (*c)[key]
	if value == nil {
		if *c == nil {
			*c = series[K, V]{}
		}
		value = new(V)
		(*c)[key] = value
	}
	return value
}

// hotSeries are series that a run of entries asks for again and again.
type hotSeries[K comparable, V any] struct {
	All     series[K, V]
	lastKey K
	last    *V
}

func (c *hotSeries[K, V]) at(key K) *V {
	if c.last == nil || key != c.lastKey {
		c.lastKey, c.last = key, c.All.at(key)
	}
	return c.last
}

// since is the time of a series' first event, in Unix milliseconds; 0 before there is one.
type since int64

func (s *since) note(t time.Time) { s.merge(since(max(t.UnixMilli(), 1))) }

func (s *since) merge(other since) {
	if *s == 0 || other != 0 && other < *s {
		*s = other
	}
}

func (s *since) time() time.Time { return time.UnixMilli(int64(*s)) }

// counter sums integers, so that the order of adding cannot change it.
type counter struct {
	N     int64
	Since since
}

func (c *counter) add(n int64, t time.Time) {
	c.N = saturate.Add(c.N, n)
	c.Since.note(t)
}

func (c *counter) collect(f *Family, labels ...string) {
	if c.Since != 0 {
		f.Count(float64(c.N), c.Since.time(), labels...)
	}
}

func (c *counter) collectUSD(f *Family, labels ...string) {
	if c.Since != 0 {
		f.Count(pricing.NanoUSD(c.N).USD(), c.Since.time(), labels...)
	}
}

func (c *counter) collectCredits(f *Family, labels ...string) {
	if c.Since != 0 {
		f.Count(pricing.NanoCredits(c.N).Credits(), c.Since.time(), labels...)
	}
}

// byKind is tokens or nano-dollars in the four kinds that do not overlap.
type byKind struct {
	N     [4]int64
	Since since
}

func kindNames() [4]string {
	return [4]string{"uncached_input", "cached_input", "cache_write", "output"}
}

func (k *byKind) add(t time.Time, n [4]int64) {
	for i := range n {
		k.N[i] = saturate.Add(k.N[i], n[i])
	}
	k.Since.note(t)
}

func tokensByKind(t *usage.Tokens) [4]int64 {
	return [4]int64{max(t.UncachedInput(), 0), t.CachedInput, t.CacheWrite, t.Output}
}

func costByKind(c *pricing.Cost) [4]int64 {
	return [4]int64{int64(c.UncachedInput), int64(c.CachedInput), int64(c.CacheWrite), int64(c.Output)}
}

func (k *byKind) collect(f *Family, unit float64, labels ...string) {
	if k.Since == 0 {
		return
	}
	labels = append(labels[:len(labels):len(labels)], "")
	for i, kind := range kindNames() {
		labels[len(labels)-1] = kind
		f.Count(float64(k.N[i])/unit, k.Since.time(), labels...)
	}
}

// Observations are whole numbers of tokens, nano-dollars or nanoseconds.
const (
	perToken = 1
	perNano  = 1e9
)

type histogram struct {
	exporter.Distribution
	ExactSum int64
	Since    since
}

// observe takes n/unit as the value.
func (h *histogram) observe(m *exporter.Metric, n int64, unit float64, t time.Time) {
	if h.Buckets == nil {
		h.Buckets = make([]uint64, len(m.Bounds)+1)
	}
	value := float64(n) / unit
	h.ExactSum = saturate.Add(h.ExactSum, n)
	h.Count, h.Sum = h.Count+1, float64(h.ExactSum)/unit
	bucket := 0
	for bucket < len(m.Bounds) && value > m.Bounds[bucket] {
		bucket++
	}
	h.Buckets[bucket]++
	h.Since.note(t)
	switch {
	case !m.Native:
	case n <= 0:
		h.Zeros++
	default:
		h.observeNative(nativeIndex(value), 1)
	}
}

// nativeIndex is ceil(8 log2 value), without the logarithm, for a positive value.
func nativeIndex(value float64) int {
	fraction, exponent := math.Frexp(value)
	index := (exponent - 1) << exporter.NativeSchema
	for _, bound := range [...]float64{
		0.5, 0.5452538663326288, 0.5946035575013605, 0.6484197773255048,
		0.7071067811865475, 0.7711054127039704, 0.8408964152537144, 0.9170040432046711,
	} {
		if fraction > bound {
			index++
		}
	}
	return index
}

func (h *histogram) observeNative(index int, times uint64) {
	if len(h.Native) == 0 {
		h.NativeOffset = index
	}
	if below := h.NativeOffset - index; below > 0 {
		h.Native, h.NativeOffset = append(make([]uint64, below, below+len(h.Native)), h.Native...), index
	}
	for index-h.NativeOffset >= len(h.Native) {
		h.Native = append(h.Native, 0)
	}
	h.Native[index-h.NativeOffset] += times
}
