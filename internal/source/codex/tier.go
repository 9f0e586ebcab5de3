package codex

import (
	"os"
	"path/filepath"
	"sync"
	"time"
)

// tierFreshFor is how long one look at a home's settings serves, so that a scan does not look once for each log.
const tierFreshFor = time.Second

// configuredTiers finds the tier that a home's config.toml gave a thread. Codex before 0.165 does not log it.
type configuredTiers struct {
	mu     sync.Mutex
	byHome map[string]configuredTier
}

// configuredTier is a home's service_tier, which is known to have been in force from changed to looked.
type configuredTier struct {
	setting         string
	changed, looked time.Time
}

// at returns the setting for a thread that began at a time, or nothing if the settings have changed since then.
func (c *configuredTiers) at(home string, began time.Time) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	tier := c.byHome[home]
	if began.After(tier.looked) || time.Since(tier.looked) > tierFreshFor {
		tier = readTier(home)
		if c.byHome == nil {
			c.byHome = map[string]configuredTier{}
		}
		c.byHome[home] = tier
	}
	if !began.After(tier.changed) {
		return ""
	}
	return tier.setting
}

// readTier follows the profile that config.toml selects. No log shows one that a flag selected.
func readTier(home string) configuredTier {
	tier := configuredTier{looked: time.Now()}
	files := []string{filepath.Join(home, "config.toml")}
	user := readConfig(files[0])
	chosen := user.settings
	if user.Profile != "" {
		files = append(files, profilePath(home, user.Profile))
		chosen = user.withProfile(home, user.Profile, chosen)
	}
	tier.setting = chosen.Tier

	// The times are taken after the reading, so that a change in between counts as a change.
	for _, file := range files {
		// A link has a time of its own, which matters where its target has none, as under Nix.
		for _, stat := range []func(string) (os.FileInfo, error){os.Stat, os.Lstat} {
			if info, err := stat(file); err == nil && info.ModTime().After(tier.changed) {
				tier.changed = info.ModTime()
			}
		}
	}
	return tier
}
