package web

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/query/report"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// download is the link to a table as CSV. What names the table for a screen reader.
type download struct{ URL, What string }

// Download links to one of the page's tables. The first table needs no name.
func (v *visit) Download(table, what string) download {
	at := v.Place.With("format", "csv")
	if table != "" {
		at = at.With("table", table)
	}
	return download{at.URL(), what}
}

// csvWriter writes all rows of a table, and returns a name for their file.
type csvWriter func(v *visit, w io.Writer) (name string, err error)

// withDownloads answers an address that has a format with its table, and leaves the others to pages.
func withDownloads(load func() State, pages http.Handler) http.Handler {
	tables := http.NewServeMux()
	tables.Handle("/{$}", serveCSV(load, rankingCSV))
	tables.Handle("/by/{label}", serveCSV(load, rankingCSV))
	tables.Handle("/finding/{name}", serveCSV(load, findingCSV))
	tables.Handle("/source/{name...}", serveCSV(load, sourceCSV))
	tables.Handle("/session/{id...}", serveCSV(load, sessionCSV))
	tables.Handle("/windows", serveCSV(load, windowsCSV))
	tables.Handle("/window", serveCSV(load, sharesCSV))
	tables.Handle("/", pages)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("format") {
			tables.ServeHTTP(w, r)
		} else {
			pages.ServeHTTP(w, r)
		}
	})
}

func serveCSV(load func() State, write csvWriter) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := newVisit(load(), r)
		if format := r.URL.Query().Get("format"); format != "csv" {
			v.fail(w, badRequest(fmt.Errorf("format is %q; it must be csv, or be left out", format)))
			return
		}
		if v.OpenLedger == nil {
			http.Error(w, "The exporter is still reading the logs. Try again in a moment.", http.StatusServiceUnavailable)
			return
		}
		var body bytes.Buffer
		name, err := read(v, func(v *visit) (string, error) { return write(v, &body) })
		if err != nil {
			v.fail(w, err)
			return
		}
		header := w.Header()
		header.Set("Content-Type", "text/csv; charset=utf-8")
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name + ".csv"}))
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		_, _ = body.WriteTo(w) // It fails only if the browser has gone.
	}
}

func csvStyle(v *visit) report.Style { return report.Style{Labels: v.Config.Labels.Constant} }

// rankingCSV is the view of report that matches a ranking. The overview's is that of the days.
func rankingCSV(v *visit, w io.Writer) (string, error) {
	q := v.query()
	q.View = cmp.Or(v.request.PathValue("label"), byDay)
	name := "usage-by-" + q.View
	if q.View == query.ContextView {
		answer, err := readContext(v)
		if err != nil {
			return "", err
		}
		return name, report.Context{ContextReport: answer, Style: csvStyle(v)}.WriteCSV(w)
	}
	if q.View == byDay {
		q.View = query.Daily
	}
	builder, err := query.New(q)
	if err != nil {
		return "", notFound(err)
	}
	answer, err := builder.Read(v.ledger)
	if err != nil {
		return "", err
	}
	return name, report.Report{Report: answer, Style: csvStyle(v)}.WriteCSV(w)
}

func findingCSV(v *visit, w io.Writer) (string, error) {
	shared, err := readFinding(v)
	if err != nil {
		return "", err
	}
	return shared.Name(), csvStyle(v).WriteFindingCSV(w, shared.Sessions)
}

func sourceCSV(v *visit, w io.Writer) (string, error) {
	origin, sessions, err := readSourceSessions(v)
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix("context-"+origin.Source.String()+"-"+origin.Name, "-"), csvStyle(v).WriteSourceCSV(w, sessions)
}

func sessionCSV(v *visit, w io.Writer) (string, error) {
	x, err := readSession(v)
	if err != nil {
		return "", err
	}
	answer := report.Explanation{Explanation: x, Style: csvStyle(v), Now: v.Now}
	table := cmp.Or(v.request.URL.Query().Get("table"), "turns")
	name := "session-" + human.ShortID(x.Session.ID) + "-" + table
	switch table {
	case "turns":
		return name, answer.WriteTurnsCSV(w)
	case "subagents":
		return name, answer.WriteSubagentsCSV(w)
	case "context":
		return name, answer.WriteSourcesCSV(w)
	}
	return "", badRequest(fmt.Errorf("table is %q; it must be turns, subagents or context", table))
}

func windowsCSV(v *visit, w io.Writer) (string, error) {
	answer, err := query.WindowQuery{Span: v.Place.span, Filter: v.Place.filter}.Read(v.ledger)
	if err != nil {
		return "", err
	}
	return "windows", report.Windows{WindowReport: answer, Style: csvStyle(v), Now: v.Now}.WriteCSV(w)
}

func sharesCSV(v *visit, w io.Writer) (string, error) {
	window, err := v.findWindow()
	if err != nil {
		return "", err
	}
	return "window-sessions", csvStyle(v).WriteSharesCSV(w, window)
}
