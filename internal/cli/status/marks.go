package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/query"
)

// spentLines has a line for each limit that is reached.
func spentLines(s *query.Summary) string {
	var b strings.Builder
	for _, limit := range s.Spent() {
		fmt.Fprintf(&b, "LIMIT REACHED (%s): %s\n", limit.Setting, limit.Describe(s.Now))
	}
	return b.String()
}

// spentSettings names the settings whose limits are reached, each once.
func spentSettings(s *query.Summary) []string {
	settings := []string{}
	for _, limit := range s.Spent() {
		settings = append(settings, limit.Setting)
	}
	return slices.Compact(settings)
}

// spentMark comes first in a line, since a status bar cuts off the end.
func spentMark(s *query.Summary) (parts []string) {
	if settings := spentSettings(s); len(settings) > 0 {
		parts = append(parts, "LIMIT REACHED: "+strings.ReplaceAll(strings.Join(settings, ", "), "budgets.", ""))
	}
	return parts
}

// unreadMark names the agents whose usage the line leaves out.
func unreadMark(agents []string) (parts []string) {
	if len(agents) > 0 {
		parts = append(parts, "not read: "+strings.Join(agents, ", "))
	}
	return parts
}
