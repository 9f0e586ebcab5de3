package doctor

import (
	"cmp"
	"context"
	"net"
	"net/url"

	"github.com/codex-exporter/codex-exporter/internal/config"
)

func (e *Exam) checkOTLP(ctx context.Context) check {
	c := check{name: "OTLP"}
	address := e.Config.OTLP.Endpoint
	if address == "" {
		c.add(OK, "No endpoint is set, so nothing is pushed")
		return c
	}
	shown := config.MaskURL(address)
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme))
	}
	conn, err := (&net.Dialer{Timeout: probeTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		c.add(Problem, "Cannot reach %s: %v", shown, err).Advice = "Check the address, and that the collector is running."
		return c
	}
	conn.Close()
	c.add(OK, "%s takes connections", shown)
	return c
}
