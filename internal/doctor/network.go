package doctor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/metrics/push"
	"github.com/codex-exporter/codex-exporter/internal/serve/webconfig"
)

const probeTimeout = 3 * time.Second

func (e *Exam) checkPort(ctx context.Context) check {
	c := check{name: "port"}
	address, webConfig := e.Config.Listen, e.Config.Web.ConfigFile
	if address == config.ListenOff {
		c.add(OK, "The HTTP server is off")
		return c
	}
	if err := webconfig.Check(webConfig); err != nil {
		c.add(Problem, "%s", err).Advice = "Mend the file: serve does not start with it."
	}
	server, running := ledger.Server(e.Config.StateDir)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	switch {
	case err == nil && running:
		c.add(Note, "%s is free, although serve is running (%s)", address, server).Advice = "It has other settings. Give doctor the same flags and environment."
	case err == nil:
		c.add(OK, "%s is free; serve is not running", address)
	case !isInUse(err):
		c.add(Problem, "Cannot listen on %s: %v", address, err).Advice = "Choose an address of this machine, with a port above 1023, by --listen."
	case running && webConfig != "":
		c.add(OK, "%s is taken, and serve is running (%s); with TLS or a password it was not asked", address, server)
	case !answersAsExporter(ctx, address):
		c.add(Problem, "The port of %s is in use by another program", address).Advice = "Stop that program, or choose another address with --listen. If it is serve with TLS or a password, give doctor the same --web.config.file."
	case running:
		c.add(OK, "serve (%s) answers on %s", server, address)
	default:
		c.add(Problem, "The port of %s is in use by another codex-exporter, with another state folder", address).Advice = "Give doctor that one's --state-dir, or choose another address with --listen."
	}
	if err == nil {
		listener.Close()
	}
	if host, _, _ := net.SplitHostPort(address); webConfig == "" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		c.add(Warning, "%s can be reached from the network, with no TLS or password", address).Advice = "Set --web.config.file, or listen on 127.0.0.1."
	}
	return c
}

func answersAsExporter(ctx context.Context, address string) bool {
	if host, port, _ := net.SplitHostPort(address); host == "" || net.ParseIP(host).IsUnspecified() {
		address = net.JoinHostPort("localhost", port)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return false
	}
	// No proxy and no redirect: only the configured address is asked.
	client := http.Client{
		Timeout: probeTimeout, Transport: &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // What came is enough to judge by.
	return bytes.Contains(start, []byte("# HELP codex_exporter_"))
}

func isInUse(err error) bool {
	const onWindows = syscall.Errno(10048) // WSAEADDRINUSE
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, onWindows)
}

func (e *Exam) checkOTLP(ctx context.Context) check {
	c := check{name: "OTLP"}
	forRecords := e.Config.ForRecords()
	for _, fault := range e.Config.IgnoredVariables() {
		c.add(Warning, "Ignoring %s", fault).Advice = "If that variable is meant for codex-exporter, mend it."
	}
	for _, notice := range e.Config.Unused() {
		c.add(Note, "%s", notice.Text)
	}
	switch {
	case e.Config.OTLP.Records && forRecords == nil:
		c.add(Problem, "otlp.records is on, but records have no endpoint").Advice = "Set otlp.endpoint or OTEL_EXPORTER_OTLP_ENDPOINT."
	case e.Config.OTLP.Enabled && !e.Config.Pushes():
		c.add(Problem, "otlp.enabled is on, but there is no endpoint").Advice = "Set otlp.endpoint or OTEL_EXPORTER_OTLP_ENDPOINT."
	case !e.Config.Pushes():
		c.add(OK, "The push is off, so nothing is sent")
	}
	if e.Config.OTLP.Endpoint != "" {
		c.addTrial(e.Config, "pushes", push.Check(ctx, e.Config, e.Logger))
	}
	if forRecords != nil {
		c.addTrial(forRecords, "records", push.CheckRecords(ctx, forRecords, e.Logger))
	}
	return c
}

// addTrial reports on an empty request.
func (c *check) addTrial(settings *config.Config, what string, err error) {
	switch {
	case errors.Is(err, config.ErrInvalid):
		c.add(Problem, "%v", err).Advice = "Mend that setting: nothing is pushed with it."
	case push.WantsContent(err):
		c.add(Note, "%s answers, but refuses an empty request, as Loki does; only a real one can show that it takes %s", config.MaskURL(settings.OTLP.Endpoint), what)
	case err != nil:
		c.add(Problem, "A trial push failed: %v", err).Advice = "Check that the collector is running and takes " + what + ", and the endpoint, the protocol and the headers. " +
			"By custom, port 4318 is http/protobuf and 4317 is grpc."
	default:
		c.add(OK, "%s accepts %s by %s", config.MaskURL(settings.OTLP.Endpoint), what, settings.OTLP.Protocol)
	}
}
