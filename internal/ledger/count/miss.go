package count

import (
	"time"

	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

const (
	// missSlack is how many tokens a request may get fewer from the cache than it could, and be no miss.
	missSlack = 4096
	// These are how long a provider keeps a prompt that is not used. The long one must be asked for, and costs more.
	shortCacheLife = 5 * time.Minute
	longCacheLife  = time.Hour
)

// NoMiss is the cause of a request that got what it could from the cache.
const NoMiss = "none"

// MissCauses lists the values of Miss.Cause.
func MissCauses() []string {
	return []string{NoMiss, "compaction", "model", "settings", "idle", "other"}
}

// Miss is the input that a request could have had from the cache, and did not.
type Miss struct {
	// Cause is one of MissCauses.
	Cause  string
	Tokens int64
	// Cost is what the tokens cost beyond the cached rate.
	Cost pricing.NanoUSD
}

// threadID names a run of requests that share a context. Some agents log a subagent under its parent's id.
type threadID struct {
	log     uint64
	session string
	role    usage.Role
}

// thread is what the previous request left in the cache.
type thread struct {
	input               int64
	model, tier, effort string
	at                  time.Time
	cacheLife           time.Duration
	compacted           bool
}

// cacheLifeAfter returns how long the cache lasts after a request. One that writes nothing renews what was written before.
func (t *thread) cacheLifeAfter(size usage.Tokens) time.Duration {
	switch {
	case size.CacheWrite == 0:
		return max(t.cacheLife, shortCacheLife)
	case size.CacheWriteLong > size.CacheWrite/2:
		return longCacheLife
	}
	return shortCacheLife
}

// missOf judges a request of a size, before it becomes the previous one.
func (t *thread) missOf(e *Entry, size usage.Tokens) Miss {
	missed := min(size.Input, t.input) - size.CachedInput
	if missed <= missSlack {
		return Miss{Cause: NoMiss}
	}
	return Miss{Cause: t.causeOf(e), Tokens: missed, Cost: e.Rates.MissCost(size, missed)}
}

// MissCost is what a request of a size cost more because some of its tokens did not come from the cache.
func (r *Rates) MissCost(size usage.Tokens, missed int64) pricing.NanoUSD {
	// What is missed is written to the cache again, where the provider counts that.
	hit := size
	hit.CachedInput += missed
	hit.CacheWrite = max(size.CacheWrite-missed, 0)
	return max(r.Cost(size).Total()-r.Cost(hit).Total(), 0)
}

func (t *thread) causeOf(e *Entry) string {
	switch r := &e.Request; {
	case t.compacted:
		return "compaction"
	case r.Model != t.model:
		return "model"
	case r.Tier != t.tier, r.Effort != t.effort:
		return "settings"
	case e.Time.Sub(t.at) > t.cacheLife:
		return "idle"
	}
	return "other"
}
