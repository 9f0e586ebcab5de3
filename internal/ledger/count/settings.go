package count

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Unknown is the value of a label that the log does not give.
const Unknown = "unknown"

// Settings are the user's choices that bear on counting.
type Settings struct {
	Prices        *pricing.Table
	FallbackModel string
	// Machine is this machine's name in output.
	Machine string
	// HashProjects and HideProjects keep the names of projects, repositories and branches out of all output.
	HashProjects, HideProjects bool
}

// Defaults stand in for what a log does not say.
type Defaults struct {
	FallbackModel string
	// Tier is the home's assumed tier, or empty.
	Tier string
}

// DefaultsFor returns the defaults for the logs of a home, whose assumed tier may be empty.
func (s *Settings) DefaultsFor(assumedTier string) Defaults {
	return Defaults{FallbackModel: s.FallbackModel, Tier: assumedTier}
}

// tier returns a request's tier. What the user says to assume comes before the agent's own settings.
func (d *Defaults) tier(r *usage.Request) (tier string, assumed bool) {
	if r.Tier == "" || r.TierConfigured && d.Tier != "" {
		return cmp.Or(d.Tier, pricing.Standard), true
	}
	return r.Tier, false
}

func (d *Defaults) model(logged string, fallback bool) (model string, guessed bool) {
	switch {
	case logged != "":
		return logged, fallback
	case fallback:
		return cmp.Or(d.FallbackModel, Unknown), true
	}
	return Unknown, true
}
