package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/internal/text/wildcard"
)

// Filter is the conditions of --where, by the name of their label.
type Filter map[string]condition

// condition passes a request whose label is any of the wanted values, and none of the unwanted.
type condition struct {
	label            Label
	wanted, unwanted []string
}

// ParseFilter reads conditions of the form LABEL=VALUE or LABEL!=VALUE.
func ParseFilter(where []string) (Filter, error) { return parseFilter(where, FindLabel) }

// ParseFilterWith is ParseFilter with more labels than a request's own.
func ParseFilterWith(where []string, more []Label) (Filter, error) {
	return parseFilter(where, func(what, name string) (Label, error) {
		if i := slices.IndexFunc(more, func(l Label) bool { return l.Name == name }); i >= 0 {
			return more[i], nil
		}
		return FindLabel(what, name)
	})
}

func parseFilter(where []string, find func(what, name string) (Label, error)) (Filter, error) {
	f := Filter{}
	for _, text := range where {
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			return nil, fmt.Errorf("--where is %q; it must be LABEL=VALUE or LABEL!=VALUE", text)
		}
		name, negated := strings.CutSuffix(name, "!")
		value = strings.TrimSpace(value)
		label, err := find("the label in --where", strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		if err := label.check(value); err != nil {
			return nil, err
		}
		c := f[label.Name]
		c.label = label
		if negated {
			c.unwanted = append(c.unwanted, value)
		} else {
			c.wanted = append(c.wanted, value)
		}
		f[label.Name] = c
	}
	return f, nil
}

// check refuses a value or pattern that no request can have.
func (l Label) check(value string) error {
	if l.Flag {
		return checkChoice("--where "+l.Name, value, []string{"true", "false"})
	}
	if l.Values == nil || slices.ContainsFunc(l.Values, func(v string) bool { return matchesAny([]string{value}, v) }) {
		return nil
	}
	return checkChoice("--where "+l.Name, value, l.Values)
}

// Passes reports whether a request meets every condition.
func (f Filter) Passes(e *count.Entry) bool {
	for _, c := range f {
		if !c.allows(c.label.Of(e)) {
			return false
		}
	}
	return true
}

// Allows reports whether a value of one label meets the conditions on that label.
func (f Filter) Allows(label, value string) bool { return f[label].allows(value) }

func (c condition) allows(value string) bool {
	return (len(c.wanted) == 0 || c.matches(c.wanted, value)) && !c.matches(c.unwanted, value)
}

// matches also takes a turn's id as tables show it. Resolve does that for sessions.
func (c condition) matches(patterns []string, value string) bool {
	return matchesAny(patterns, value) || c.label.Name == "turn" && slices.Contains(patterns, human.ShortID(value))
}

// Values returns the values and patterns that the filter asks of a label.
func (f Filter) Values(label string) []string { return f[label].wanted }

// Exactly returns the condition that passes one value, though that looks like a pattern or has space around it.
func Exactly(label, value string) string { return label + "=" + wildcard.Quote(value) }

func matchesAny(patterns []string, value string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return pattern == value || wildcard.Match(pattern, value)
	})
}

// Resolve puts whole ids in place of the starts and ends of ids in conditions on session and root.
// It returns the only sessions that can pass, for ledger.Selection, or nil if any can.
func (f Filter) Resolve(l *ledger.Ledger) (sessions []count.SessionID, err error) {
	for _, name := range []string{"root", "session"} {
		c := f[name]
		if _, err := resolveIDs(l, c.unwanted); err != nil {
			return nil, err
		}
		found, err := resolveIDs(l, c.wanted)
		if err != nil {
			return nil, err
		}
		if name == "session" && len(found) == len(c.wanted) {
			sessions = found
		}
	}
	return sessions, nil
}

// resolveIDs leaves alone a pattern, and an id that no session has or that several agents have.
func resolveIDs(l *ledger.Ledger, values []string) (found []count.SessionID, err error) {
	for i, value := range values {
		id, err := l.Sessions.Find(value)
		var unclear *ledger.NoSessionError
		switch {
		case err == nil:
			values[i] = id.ID
			found = append(found, id)
		case !errors.As(err, &unclear), len(unclear.Matches) > 0 && unclear.Matches[0].ID != value:
			return nil, err
		}
	}
	return found, nil
}
