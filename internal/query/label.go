package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Label is one thing that can be said of a request.
type Label struct {
	Name string
	// Flag marks a label that is true or false.
	Flag bool
	// Each marks a label that the ledger's sums do not keep apart.
	Each bool
	// ID marks a label that tables shorten.
	ID bool
	// Values lists all values, if they are few and fixed.
	Values []string
	Of     func(*count.Entry) string
}

// labels is the one table of labels. A row here gives --by, --where and the help their word.
var labels = []Label{
	{Name: "agent", Of: func(e *count.Entry) string { return e.Session.Agent }},
	{Name: "home", Of: func(e *count.Entry) string { return e.Home }},
	{Name: "session", ID: true, Of: func(e *count.Entry) string { return e.Session.ID }},
	{Name: "root", ID: true, Of: func(e *count.Entry) string { return e.Session.Root }},
	{Name: "project", Of: func(e *count.Entry) string { return e.Session.Project }},
	{Name: "originator", Of: func(e *count.Entry) string { return e.Session.Originator }},
	{Name: "role", Of: func(e *count.Entry) string { return string(e.Session.Role) }},
	{Name: "model", Of: func(e *count.Entry) string { return e.Request.Model }},
	{Name: "fallback", Flag: true, Of: func(e *count.Entry) string { return strconv.FormatBool(e.Request.Fallback) }},
	{Name: "tier", Of: func(e *count.Entry) string { return e.Request.Tier }},
	{Name: "effort", Of: func(e *count.Entry) string { return e.Request.Effort }},
	{Name: "aggregate", Flag: true, Of: func(e *count.Entry) string { return strconv.FormatBool(e.Request.Aggregate) }},
	{Name: "turn", ID: true, Each: true, Of: TurnOf},
	{Name: "repo", Of: func(e *count.Entry) string { return e.Session.Repo }},
	{Name: "branch", Of: func(e *count.Entry) string { return e.Session.Branch }},
	{Name: "provider", Of: func(e *count.Entry) string { return e.Request.Provider }},
	{Name: "billing", Values: []string{string(usage.BillingPlan), string(usage.BillingAPI), count.Unknown}, Of: BillingOf},
	{Name: "account", Of: func(e *count.Entry) string { return e.Session.Account }},
	{Name: "machine", Of: func(e *count.Entry) string { return e.Machine }},
	{Name: "cache_miss", Values: count.MissCauses(), Of: func(e *count.Entry) string { return e.Miss.Cause }},
	{Name: "polling", Flag: true, Of: func(e *count.Entry) string { return strconv.FormatBool(e.Request.Polling) }},
}

// LabelNames lists the labels of a request.
func LabelNames() (names []string) {
	for _, l := range labels {
		names = append(names, l.Name)
	}
	return names
}

// FindLabel returns the label of a name. what says where the user gave the name.
func FindLabel(what, name string) (Label, error) {
	if tag, ok := tagLabel(name); ok {
		return tag, nil
	}
	i := slices.IndexFunc(labels, func(l Label) bool { return l.Name == name })
	if i < 0 {
		return Label{}, checkChoice(what, name, append(LabelNames(), anyTag))
	}
	return labels[i], nil
}

func checkChoice(what, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%s is %q; it must be one of %s", what, value, strings.Join(choices, ", "))
}
