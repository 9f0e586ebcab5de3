package pricefile

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
	"github.com/codex-exporter/codex-exporter/pricing"
)

const day = 24 * time.Hour

// today is after the built-in table's date.
var today = pricing.Default().Date().Add(10 * day)

// site is a server of prices on loopback, and a user who has its address.
type site struct {
	config.Config
	t       testing.TB
	handler atomic.Pointer[http.HandlerFunc]
	log     bytes.Buffer
}

func newSite(t testing.TB) *site {
	s := &site{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.handler.Load())(w, r) }))
	t.Cleanup(server.Close)
	s.StateDir, s.PricesURL = t.TempDir(), server.URL+"/prices?token=secret"
	return s
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func (s *site) update(answer http.HandlerFunc, now time.Time) error {
	s.handler.Store(&answer)
	_, err := Update(s.t.Context(), &s.Config, now)
	return err
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) writeOwn(prices string) {
	s.Prices = filepath.Join(s.t.TempDir(), "own.yaml")
	s.must(os.WriteFile(s.Prices, []byte(prices), 0o600))
}

// wantInput checks the dollars for a million input tokens. 0 is unpriced.
func (s *site) wantInput(model string, at time.Time, dollars float64) {
	s.t.Helper()
	table, err := Load(&s.Config, slog.New(slog.NewTextHandler(&s.log, nil)))
	s.must(err)
	if rates, _ := table.Rates(pricing.Query{Model: model, Time: at}); float64(rates.Input)/1e9 != dollars {
		s.t.Errorf("%s costs $%v on %s, want $%v", model, float64(rates.Input)/1e9, at.Format(time.DateOnly), dollars)
	}
}

func entry(model string, dollars int) string {
	return fmt.Sprintf("  %s: {input_cost_per_mtoken: %d, output_cost_per_mtoken: 1}\n", model, dollars)
}

func liteLLM(dollars int, models ...string) http.HandlerFunc {
	var rows []string
	for _, model := range models {
		rows = append(rows, fmt.Sprintf(`%q: {"input_cost_per_token": %de-6, "output_cost_per_token": 1e-6, "mode": "chat"}`, model, dollars))
	}
	return text("{" + strings.Join(rows, ",") + "}")
}

func TestTheListLiesBetweenTheTableAndTheUsersFile(t *testing.T) {
	s := newSite(t)
	s.must(s.update(text("models:\n"+entry("gpt-5", 8)+entry("a", 2)+entry("b", 4)+"adjustments: [{multiplier: 0.5}]"), today))
	s.writeOwn("models:\n" + entry("b", 6))
	s.wantInput("gpt-5", today, 4)
	s.wantInput("a", today, 1)
	s.wantInput("b", today, 3)
	s.writeOwn("adjustments: [{multiplier: 2}]")
	s.wantInput("a", today, 4)
	s.PricesURL = ""
	s.wantInput("a", today, 0)
}

func TestAListThatIsNotValidChangesNothing(t *testing.T) {
	s := newSite(t)
	s.must(s.update(text("models:\n"+entry("a", 2)), today))
	s.writeOwn("models: {mine: {priced_as: a}}")
	for cause, answer := range map[string]http.HandlerFunc{
		"404":              http.NotFound,
		"has no prices":    text(""),
		"a price file":     text("<html>Sign in</html>"),
		"unknown key":      text(`{"error": "denied"}`),
		"not valid JSON":   text(`{"a": {"input_cost_per_token": 1e-6, `),
		"xxxxx:2":          text("models:\n" + entry("a", -1)),
		"not in the table": text("models:\n" + entry("b", 1)),
		"larger than":      text(strings.Repeat("#", wholefile.MaxBytes+1)),
		"redirects more":   http.RedirectHandler("/again", http.StatusFound).ServeHTTP,
		"unexpected EOF": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "1000")
			text("models:\n"+entry("a", 9))(w, r)
		},
	} {
		if err := s.update(answer, today); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
			t.Errorf("want %q and no token, got %v", cause, err)
		}
		s.wantInput("mine", today, 2)
	}
}

func TestAnUntrustedCertificateAndARedirectToPlainHTTPAreRefused(t *testing.T) {
	server := httptest.NewTLSServer(text("models:\n" + entry("a", 2)))
	defer server.Close()
	if _, err := download(t.Context(), server.URL); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v", err)
	}
	// These requests are only judged, and never sent.
	for hop, allowed := range map[[2]string]bool{
		{"https://a.example", "https://b.example"}: true, {"https://a.example", "http://b.example"}: false,
		{"https://a.example", "http://localhost"}: false, {"http://localhost", "http://b.example"}: false,
	} {
		from, to := httptest.NewRequest(http.MethodGet, hop[0], nil), httptest.NewRequest(http.MethodGet, hop[1], nil)
		if err := checkRedirect(to, []*http.Request{from}); (err == nil) != allowed {
			t.Errorf("%v: %v", hop, err)
		}
	}
}

func TestLiteLLMsListKeepsEarlierPrices(t *testing.T) {
	s := newSite(t)
	models := []string{"acme-9", "gpt-5", "host/acme:1", "*odd'#", "1.5", strings.Repeat("long", 32)}
	s.must(s.update(liteLLM(2, models...), today))
	s.must(s.update(liteLLM(3, models...), today.Add(day)))
	s.must(s.update(liteLLM(4, strings.Repeat("long", 33)), today.Add(2*day)))
	for _, model := range models {
		s.wantInput(model, today, 2)
		s.wantInput(model, today.Add(2*day), 3)
	}
	s.wantInput("acme-9", today.Add(-100*day), 2)
	s.wantInput("gpt-5", today.Add(-day), 1.25)
}

func TestAListFromBeforeTheReleaseOnlyAddsModels(t *testing.T) {
	s := newSite(t)
	s.must(s.update(liteLLM(2, "acme-9", "gpt-5"), today.Add(-20*day)))
	s.wantInput("acme-9", today, 2)
	s.wantInput("gpt-5", today, 1.25)
}

func TestAFetchIsDueDailyAndAfterDamage(t *testing.T) {
	s := newSite(t)
	want := func(at time.Time, wantDue, wantLacking bool) {
		t.Helper()
		if due, lacking := Due(&s.Config, at); due != wantDue || lacking != wantLacking {
			t.Errorf("due is %t and lacking %t", due, lacking)
		}
	}
	want(today, true, true)
	s.must(s.update(text("models:\n"+entry("a", 2)), today))
	want(today.Add(23*time.Hour), false, false)
	want(today.Add(day), true, false)
	s.PricesURL += "2"
	want(today, true, true)
	s.wantInput("a", today, 2)

	s.must(os.Truncate(fetchedPath(&s.Config), 60))
	s.wantInput("gpt-5", today, 1.25)
	if !strings.Contains(s.log.String(), "level=ERROR") {
		t.Errorf("the damage was not logged: %s", &s.log)
	}
	s.PricesURL = ""
	want(today, false, false)
}

// BenchmarkLoad is what every command pays for a list of the size of LiteLLM's.
func BenchmarkLoad(b *testing.B) {
	s := newSite(b)
	var models []string
	for i := range 3000 {
		models = append(models, fmt.Sprint("host/model-", i))
	}
	s.must(s.update(liteLLM(2, models...), today))
	for b.Loop() {
		s.wantInput("host/model-7", today, 2)
	}
}
