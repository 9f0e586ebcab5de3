package config

import "slices"

// AgentsAuto is the value of Agents that takes every agent whose home exists.
const AgentsAuto = "auto"

// narrowAgents replaces the default, auto, for a user who has named homes or set up a push.
// Those users have chosen what is read, and an upgrade must not send more than they chose.
func (c *Config) narrowAgents() {
	if c.Origin("agents").Source != FromDefault {
		return
	}
	switch {
	case c.namesHomes:
		c.Agents = nil
		for _, h := range c.Homes {
			c.Agents = append(c.Agents, h.Agent)
		}
		slices.Sort(c.Agents)
		c.Agents = slices.Compact(c.Agents)
	case c.Pushes():
		c.Agents = []string{agentCodex}
	}
}
