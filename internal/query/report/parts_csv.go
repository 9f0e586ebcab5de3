package report

import (
	"io"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/usage"
)

// This file writes the page's tables that no view of report has. Their columns are the fields of the commands' JSON.

// WriteTurnsCSV writes a row for each turn, in order of time.
func (x Explanation) WriteTurnsCSV(w io.Writer) error {
	return writeCSV(w, x.Style, &query.Turn{}, x.Turns, func(t *query.Turn) []field { return x.turnObject(t) })
}

// WriteSubagentsCSV writes a row for each subagent at any depth, with its own usage only.
func (x Explanation) WriteSubagentsCSV(w io.Writer) error {
	blank := &query.Subagent{Session: &usage.Session{}}
	return writeCSV(w, x.Style, blank, x.Subagents, func(s *query.Subagent) []field { return subagentObject(s) })
}

// WriteSourcesCSV writes the sources as report context does.
func (x Explanation) WriteSourcesCSV(w io.Writer) error {
	return Context{&query.ContextReport{Report: &query.Report{}, Sources: x.Sources}, x.Style}.WriteCSV(w)
}

// WriteFindingCSV writes each session's part of a finding.
func (s Style) WriteFindingCSV(w io.Writer, sessions []query.Tree) error {
	return writeCSV(w, s, query.Tree{}, sessions, func(t query.Tree) []field {
		return []field{
			{name: "key", text: t.ID}, {name: "agent", text: t.Agent}, {name: "project", text: t.Project}, number("requests", t.Requests),
			dollars("cost_usd", t.Cost, t.Priced()), number("unpriced_tokens", t.Unpriced), number("estimated_tokens", t.Estimated),
		}
	})
}

// WriteSourceCSV writes each session's part of a source.
func (s Style) WriteSourceCSV(w io.Writer, sessions []query.Tree) error {
	return writeCSV(w, s, query.Tree{}, sessions, func(t query.Tree) []field {
		return append([]field{{name: "key", text: t.ID}, {name: "project", text: t.Project}}, sourceFields(&t.Sum)...)
	})
}

// WriteSharesCSV writes each session's part of a quota window.
func (s Style) WriteSharesCSV(w io.Writer, window *query.Window) error {
	return writeCSV(w, s, &query.WindowSession{}, window.Sessions, func(row *query.WindowSession) []field {
		fields := []field{{name: "key", text: row.ID}, {name: "project", text: row.Project}, ratio("used_ratio", row.Used, window.Shared)}
		return append(fields, sumFields(&row.Sum)...)
	})
}
