package doctor

import (
	"fmt"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Level is how much a finding matters.
type Level string

// A Problem means that usage is counted wrong or not delivered. A Warning means
// that it may be, or that a cost is incomplete. A Note needs no action.
const (
	OK      Level = "ok"
	Note    Level = "note"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is one thing that a check saw.
type Finding struct {
	Check   string   `json:"check"`
	Level   Level    `json:"level"`
	Message string   `json:"message"`
	Details []string `json:"details,omitempty"`
	Advice  string   `json:"advice,omitempty"`
}

// Result is all that an Exam found.
type Result struct {
	Version  string           `json:"version"`
	Settings []config.Setting `json:"settings"`
	Findings []Finding        `json:"findings"`
	Threads  []Thread         `json:"threads"`
	Problems int              `json:"problems"`
	Warnings int              `json:"warnings"`
}

// check gathers the findings of one subject.
type check struct {
	name     string
	findings []Finding
}

// add returns the new finding, for the caller to complete at once.
func (c *check) add(level Level, format string, args ...any) *Finding {
	c.findings = append(c.findings, Finding{Check: c.name, Level: level, Message: fmt.Sprintf(format, args...)})
	return &c.findings[len(c.findings)-1]
}

// addList adds a finding if there are details. Its message begins with their number.
func (c *check) addList(level Level, details []string, noun, message, advice string) {
	if len(details) > 0 {
		f := c.add(level, "%s %s", human.Plural(len(details), noun), message)
		f.Details, f.Advice = details, advice
	}
}

func (r *Result) take(checks ...check) {
	for _, c := range checks {
		for _, f := range c.findings {
			r.Findings = append(r.Findings, f)
			switch f.Level {
			case Problem:
				r.Problems++
			case Warning:
				r.Warnings++
			}
		}
	}
}

// DropDefaults leaves only the settings that the user gave.
func (r *Result) DropDefaults() {
	r.Settings = slices.DeleteFunc(r.Settings, func(s config.Setting) bool { return s.Origin.Source == config.FromDefault })
}
