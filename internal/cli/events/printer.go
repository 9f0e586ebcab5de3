// Package events prints what logs and streams hold, one event a line, and keeps no state.
package events

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Printer writes entries in one format. After a failed write it writes no more.
type Printer struct {
	out   *bufio.Writer
	json  *json.Encoder
	span  query.Span
	zone  *time.Location
	print func(*count.Entry) error
	err   error
}

// NewPrinter takes the format json, text or hook, and prints only what lies in the span. Only text shows times in the zone.
func NewPrinter(w io.Writer, format string, span query.Span, zone *time.Location) *Printer {
	p := &Printer{out: bufio.NewWriterSize(w, 64<<10), span: span, zone: zone}
	p.json = json.NewEncoder(p.out)
	p.json.SetEscapeHTML(false)
	switch format {
	case "text":
		p.print = p.printText
	case "hook":
		p.print = p.printHook
	default:
		p.print = p.printJSON
	}
	return p
}

func (p *Printer) add(e *count.Entry) {
	if p.err == nil && p.span.Has(e.Time) {
		p.err = p.print(e)
	}
}

func (p *Printer) flush() error {
	if p.err == nil {
		p.err = p.out.Flush()
	}
	return p.err
}

func (p *Printer) printText(e *count.Entry) error {
	line := fmt.Sprintf("%s  %-8s  %-10s  %s", e.Time.In(p.zone).Format(time.DateTime), human.ShortID(e.Session.ID), typeName(e), describe(e))
	_, err := fmt.Fprintln(p.out, human.Printable(line))
	return err
}

func describe(e *count.Entry) string {
	switch e.Kind {
	case usage.KindRequest:
		return describeRequest(e)
	case usage.KindTurn:
		return words(e.Turn.Model, string(e.Turn.Status), e.Turn.Error, took(e.Turn.Duration))
	case usage.KindToolCall:
		return words(string(e.ToolCall.Tool), e.ToolCall.Server, string(e.ToolCall.Status), took(e.ToolCall.Duration))
	case usage.KindCompaction:
		return e.Compaction.Model
	case usage.KindRateLimit:
		parts := []string{e.RateLimit.Limit, e.RateLimit.Name}
		for _, w := range windowsOf(&e.RateLimit) {
			parts = append(parts, fmt.Sprintf("%s %.0f%% used", w.Window, w.Used*100))
		}
		return words(append(parts, e.RateLimit.Plan)...)
	default:
		return strings.Join(strings.Fields(e.Content.Text), " ")
	}
}

func describeRequest(e *count.Entry) string {
	r := &e.Request
	cost, note := "unpriced", ""
	if e.Price.Priced {
		cost = human.PlainUSD(e.Price.Cost.Total())
	}
	model := r.Model
	if r.Fallback {
		model += " (fallback)"
	}
	if r.Aggregate {
		note = "(aggregate)"
	}
	if r.Polling {
		note = words(note, "(polling)")
	}
	if e.Miss.Tokens > 0 {
		note = words(note, fmt.Sprintf("(cache miss of %d: %s)", e.Miss.Tokens, e.Miss.Cause))
	}
	t := r.Tokens
	return words(model, fmt.Sprintf("in %d (cached %d)", t.Input, t.CachedInput), fmt.Sprintf("out %d (reasoning %d)", t.Output, t.Reasoning), cost, note)
}

func took(d time.Duration) string {
	if d < time.Millisecond {
		return ""
	}
	return d.Round(time.Millisecond).String()
}

func words(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "  ")
}
