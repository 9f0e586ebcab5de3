package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/codex-exporter/codex-exporter/internal/gateway/apierror"
)

// metrics count requests, never tokens: those are the exporter's, and would count twice.
type metrics struct {
	handler  http.Handler
	requests *prometheus.CounterVec
	errors   *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newMetrics(backend Backend, inFlight func() int) *metrics {
	registry := prometheus.NewRegistry()
	add := promauto.With(registry)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "codex_gateway_requests_in_flight", Help: "Answers being made."},
		func() float64 { return float64(inFlight()) })
	add.NewCounterFunc(prometheus.CounterOpts{Name: "codex_gateway_codex_restarts_total", Help: "Times that Codex was started again after it ended."},
		func() float64 { return float64(backend.Restarts()) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "codex_gateway_codex_up", Help: "1 while Codex is running."}, func() float64 {
		if backend.Up() {
			return 1
		}
		return 0
	})
	return &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "codex_gateway_requests_total", Help: "Finished requests. A stream that failed counts under its error's status.",
		}, []string{"endpoint", "status"}),
		errors: add.NewCounterVec(prometheus.CounterOpts{
			Name: "codex_gateway_errors_total", Help: "Failed requests, by the error's code.",
		}, []string{"endpoint", "code"}),
		duration: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "codex_gateway_request_duration_seconds", Help: "Time from a request to the end of its answer.",
			Buckets: []float64{0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600},
		}, []string{"endpoint"}),
	}
}

func (m *metrics) observe(endpoint string, outcome apierror.Kind, took time.Duration) {
	m.requests.WithLabelValues(endpoint, strconv.Itoa(outcome.Status)).Inc()
	m.duration.WithLabelValues(endpoint).Observe(took.Seconds())
	if outcome.Code != "" {
		m.errors.WithLabelValues(endpoint, outcome.Code).Inc()
	}
}

func (m *metrics) serve(v *visit) error {
	m.handler.ServeHTTP(v.w, v.r)
	return nil
}
