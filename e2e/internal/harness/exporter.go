package harness

// Exporter is a running "codex-exporter serve".
type Exporter struct {
	*Process
	Addr string // host:port
	URL  string // http://host:port
}

// StartExporter serves on a free port, and waits until the first scan has ended.
func (e *Env) StartExporter(flags ...string) *Exporter {
	e.t.Helper()
	return e.StartExporterAt(FreeAddr(e.t), flags...)
}

// StartExporterAt is StartExporter on a given address, as for a restart.
func (e *Env) StartExporterAt(addr string, flags ...string) *Exporter {
	e.t.Helper()
	args := append([]string{"serve", "--listen", addr}, flags...)
	exporter := &Exporter{e.Start(Binary(e.t, "codex-exporter"), args...), addr, "http://" + addr}
	exporter.AwaitURL(exporter.URL + "/-/ready")
	return exporter
}

// RunExporter runs a command of codex-exporter that must succeed, and returns its stdout.
func (e *Env) RunExporter(args ...string) string {
	e.t.Helper()
	return e.Run(Binary(e.t, "codex-exporter"), args...)
}

// Scrape returns /metrics in the text format.
func (e *Exporter) Scrape() string {
	e.t.Helper()
	body, err := Get(e.URL + "/metrics")
	Must(e.t, err)
	return body
}
