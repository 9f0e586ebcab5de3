// Package web serves the built-in pages, on which every number leads to its cause.
// They are rendered here, load nothing from elsewhere, and keep their state in the URL.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/pricing"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed assets/style.css
	style string
	//go:embed assets/refresh.js
	script string
	//go:embed assets/icon.svg
	icon []byte
)

// templates are parsed for the first visitor, since most processes never have one.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions()).ParseFS(templateFiles, "templates/*.html"))
})

// State is what the pages need of the server.
type State struct {
	Config *config.Config
	Prices *pricing.Table
	Now    time.Time
	// OpenLedger is nil until the first scan has ended.
	OpenLedger func() (*ledger.Ledger, error)
	// Models are those of the last months, in the order of their first use.
	Models []string
	// Missing are the paths of the homes that have no folder.
	Missing []string
	// Unread names the agents that are off, but have logs.
	Unread []string
	Skips  []follow.Skips
	Losses []ledger.Loss
	// These say that the latest attempt failed.
	CannotRead, CannotSave, CannotReload bool

	// UserHome is the folder under which a command looks for the config and the ledger, unless it is told of others.
	UserHome string

	Version string
	Demo    bool
}

// visit is one request for a page. The templates take the page's frame from it.
type visit struct {
	State
	Place    place
	Title    string
	Warnings []warning

	request  *http.Request
	ledger   *ledger.Ledger
	calendar query.Calendar
	titles   query.Titles
	// subtitle tells the page from others of the same Title.
	subtitle string
	// typed is what the URL asked for, if that has a mistake.
	typed *form
	// total is the usage that the page is about.
	total query.Sum
}

// PriceBasis says whose prices the page's costs are at.
func (v *visit) PriceBasis() string { return v.total.PriceBasis() }

// TabTitle names the view in a tab, a bookmark or the browser's history.
func (v *visit) TabTitle() string {
	parts := []string{v.Title}
	if v.subtitle != "" {
		parts = append(parts, v.subtitle)
	} else if v.Place.Dated && !strings.Contains(v.Title, v.SpanName()) {
		parts = append(parts, v.SpanName())
	}
	parts = append(parts, v.Place.Where...)
	if v.Place.In != "" {
		parts = append(parts, "in "+v.Place.In)
	}
	if page := v.request.URL.Query().Get("page"); page != "" {
		parts = append(parts, "page "+page)
	}
	return strings.Join(parts, " · ")
}

// form is what the fields under "More…" hold.
type form struct {
	Since, Until, In string
	Where            []string
	// Example is a condition that suits the page.
	Example string
}

// Form has the span and the filter as they were typed.
func (v *visit) Form() *form {
	f := &form{Since: v.FormSince(), Until: v.Place.Until, Where: v.Place.Where, Example: "model=gpt-5*"}
	if v.Place.In == inCost || v.Place.In == inTokens {
		f.In = v.Place.In
	}
	if v.Place.Path == "windows" {
		f.Example = "window=7d"
	}
	return f
}

// Pages returns the handler of all pages. It calls load for each request.
func Pages(load func() State) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/{$}", serve(load, "overview.html", newOverview))
	mux.Handle("/by/{label}", serve(load, "ranking.html", newRankingPage))
	mux.Handle("/finding/{name}", serve(load, "finding.html", newFindingPage))
	mux.Handle("/source/{name...}", serve(load, "source.html", newSourcePage))
	mux.Handle("/session/{id...}", serve(load, "session.html", newSessionPage))
	mux.Handle("/windows", serve(load, "windows.html", newWindowsPage))
	mux.Handle("/window", serve(load, "window.html", newWindowPage))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		newVisit(load(), r).fail(w, notFound(fmt.Errorf("there is no page at %s", r.URL.Path)))
	})
	return withDownloads(load, mux)
}

func newVisit(state State, r *http.Request) *visit {
	v := &visit{State: state, request: r, calendar: query.NewCalendar(state.Config)}
	v.Now = v.Now.In(v.calendar.Zone)
	// Links are relative, so that a proxy can serve the pages under any path.
	v.Place.Root = "./" + strings.Repeat("../", max(strings.Count(r.URL.EscapedPath(), "/")-1, 0))
	return v
}

// serve answers with a template, and the page that build makes for it.
func serve[Page any](load func() State, name string, build func(*visit) (Page, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := newVisit(load(), r)
		v.warnOfFailures()
		if v.OpenLedger == nil {
			v.Title = "Starting"
			render(w, http.StatusOK, "starting.html", v)
			return
		}
		page, err := read(v, build)
		if err != nil {
			v.fail(w, err)
			return
		}
		render(w, http.StatusOK, name, page)
	}
}

// read builds a page from a ledger of its own, which is closed before a slow client can hold it.
func read[Page any](v *visit, build func(*visit) (Page, error)) (page Page, err error) {
	if err = v.readPlace(); err != nil {
		v.typed = v.Form()
		v.Place = v.Place.Bare("") // The links of the error's page must not repeat the mistake.
		return page, badRequest(err)
	}
	if v.ledger, err = v.OpenLedger(); err != nil {
		return page, err
	}
	defer v.ledger.Close()
	if err = v.warnOfLimits(); err != nil {
		return page, err
	}
	v.warnOfLedger()
	return build(v)
}

// refusal is a fault of the request, not of the exporter.
type refusal struct {
	error
	status int
}

func (r refusal) Unwrap() error { return r.error }

func notFound(err error) error { return refusal{err, http.StatusNotFound} }

// badRequest names the URL's parameters where a command's error names its flags.
func badRequest(err error) error {
	text := strings.NewReplacer("--since", "since", "--until", "until", "--where", "where").Replace(err.Error())
	return refusal{errors.New(text), http.StatusBadRequest}
}

type errorPage struct {
	*visit
	Cause string
	// Matches are the sessions that an ambiguous id could mean.
	Matches []string
	// Typed is set if the mistake is in the span or the filter.
	Typed *form
}

func (v *visit) fail(w http.ResponseWriter, err error) {
	refused := refusal{status: http.StatusInternalServerError}
	errors.As(err, &refused)
	page := errorPage{visit: v, Cause: err.Error(), Typed: v.typed}
	if unknown, ok := errors.AsType[*ledger.NoSessionError](err); ok {
		refused.status = http.StatusNotFound
		for _, match := range top(unknown.Matches, rowsPerPage) {
			page.Matches = append(page.Matches, match.ID)
		}
	}
	v.Title = map[int]string{
		http.StatusBadRequest: "This address has a mistake", http.StatusNotFound: "Not found", http.StatusInternalServerError: "The ledger cannot be read",
	}[refused.status]
	render(w, refused.status, "error.html", page)
}

func render[Page any](w http.ResponseWriter, status int, name string, page Page) {
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name, page); err != nil {
		http.Error(w, "Cannot show the page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	digest := sha256.Sum256([]byte(script))
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	// Bars are sized by style attributes, which no hash can cover.
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; "+
		"base-uri 'none'; form-action 'self'; script-src 'sha256-"+base64.StdEncoding.EncodeToString(digest[:])+"'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // It fails only if the browser has gone.
}

// top returns the first n of a list, or all if there are fewer.
func top[T any](list []T, n int) []T { return list[:min(len(list), n)] }
