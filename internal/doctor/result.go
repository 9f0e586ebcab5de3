package doctor

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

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

// WriteText writes the result for a person to read.
func (r *Result) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "codex-exporter %s\n\nSettings\n", r.Version)
	if len(r.Settings) == 0 {
		fmt.Fprintln(out, "  All are at their defaults, which --all-settings lists.")
	}
	var settings human.Table
	for _, s := range r.Settings {
		settings.Add("", s.Key, s.Origin.String(), cmp.Or(s.Value, "-"))
	}
	if err := settings.Write(out); err != nil {
		return err
	}
	for i, f := range r.Findings {
		if i == 0 || f.Check != r.Findings[i-1].Check {
			fmt.Fprintf(out, "\n%s%s\n", strings.ToUpper(f.Check[:1]), f.Check[1:])
		}
		f.write(out)
	}
	if r.Problems+r.Warnings == 0 {
		fmt.Fprint(out, "\nAll is well.\n")
	} else {
		fmt.Fprintf(out, "\n%s, %s.\n", human.Plural(r.Problems, "problem"), human.Plural(r.Warnings, "warning"))
	}
	return out.Flush()
}

func (f *Finding) write(w io.Writer) {
	const shown = 10
	line := func(mark, text string) { fmt.Fprintf(w, "  %-8s %s\n", mark, human.Printable(text)) }
	if f.Level == Problem || f.Level == Warning {
		line(strings.ToUpper(string(f.Level)), f.Message)
	} else {
		line(string(f.Level), f.Message)
	}
	for _, detail := range f.Details[:min(len(f.Details), shown)] {
		line("", "  "+detail)
	}
	if more := len(f.Details) - shown; more > 0 {
		line("", fmt.Sprintf("  and %d more, which --format json lists", more))
	}
	if f.Advice != "" {
		line("", "-> "+f.Advice)
	}
}
