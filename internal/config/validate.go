package config

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

const (
	maxLabelBytes  = 128
	labelValueRule = "it must be printable text of 1 to 128 bytes"
)

func (c *Config) validate() error {
	if strings.EqualFold(c.Listen, ListenOff) {
		c.Listen = ListenOff
	}
	for i, agent := range c.Agents {
		c.Agents[i] = strings.ToLower(agent)
	}
	if err := c.validateOTLP(); err != nil && !c.otel.used {
		return err
	}
	return cmp.Or(
		c.require("agents", len(c.Agents) > 0, "it must name an agent, or be auto"),
		c.require("fallback_model", isLabelValue(c.FallbackModel), labelValueRule),
		c.require("listen", c.Listen == ListenOff || isAddress(c.Listen), "it must be HOST:PORT, such as 127.0.0.1:19464, or off"),
		c.require("sweep_interval", c.SweepInterval >= 10*time.Millisecond, "it must be at least 10ms"),
		c.require("web.allowed_hosts", !strings.ContainsAny(strings.Join(c.Web.AllowedHosts, ""), "/ "), "each must be a host's name alone, with no scheme or path"),
		c.require("metrics.sessions", c.Metrics.Sessions >= 0, "it must be 0 or more"),
		c.require("metrics.max_label_values", c.Metrics.MaxLabelValues > 0, "it must be 1 or more"),
		c.require("metrics.disable", !slices.ContainsFunc(c.Metrics.Disable, isBadPattern), "each must be a family's name, or a pattern such as codex_usage_session_*"),
		c.require("prices_url", c.PricesURL == "" || IsSafeURL(c.PricesURL), "it must be an https:// address; http:// is only for this machine"),
		c.validateBudgets(),
		c.validateLabels(),
	)
}

func (c *Config) validateOTLP() error {
	return cmp.Or(
		c.require("otlp.endpoint", c.OTLP.Endpoint == "" || isEndpoint(c.OTLP.Endpoint), "it must be a URL, such as http://localhost:4318"),
		c.require("otlp.interval", c.OTLP.Interval >= 10*time.Millisecond, "it must be at least 10ms"),
		c.require("otlp.timeout", c.OTLP.Timeout > 0, "it must be more than 0"),
		c.require("otlp.cert_file", c.OTLP.CertFile == "" || c.OTLP.KeyFile != "", "it needs otlp.key_file too"),
		c.require("otlp.key_file", c.OTLP.KeyFile == "" || c.OTLP.CertFile != "", "it needs otlp.cert_file too"),
		c.validateHeaders(),
	)
}

// require returns an error that gives the setting's origin and value, unless ok.
func (c *Config) require(key string, ok bool, rule string) error {
	if ok {
		return nil
	}
	var value string
	for _, s := range c.Settings() {
		if s.Key == key {
			value = s.Value
		}
	}
	return badValue(c.Origin(key), key, value, rule)
}

func (c *Config) validateHeaders() error {
	for _, name := range slices.Sorted(maps.Keys(c.OTLP.Headers)) {
		// A name with a space may be a whole "Name: secret", so it is not quoted.
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == ':' }) {
			return badValue(c.Origin("otlp.headers."+name), "a name in otlp.headers", "not valid", "it must be ASCII with no space or colon")
		}
		if strings.ContainsFunc(c.OTLP.Headers[name], func(r rune) bool { return r < ' ' || r > '~' }) {
			return c.require("otlp.headers."+name, false, "it must be printable ASCII, on one line")
		}
	}
	return nil
}

func (c *Config) validateLabels() error {
	for _, name := range slices.Sorted(maps.Keys(c.Labels.Constant)) {
		key := "labels.constant." + name
		switch {
		case !isLabelName(name):
			return badValue(c.Origin(key), "the label's name", name, "it must be letters, digits and _, and not begin with a digit or __")
		case isReservedLabel(name):
			return badValue(c.Origin(key), "the label's name", name, "the metrics or Prometheus already use that one, so choose another")
		case !isLabelValue(c.Labels.Constant[name]):
			return c.require(key, false, labelValueRule)
		}
	}
	return nil
}

func isReservedLabel(name string) bool {
	return strings.HasPrefix(name, "gen_ai_") || slices.Contains([]string{
		"agent", "home", "model", "fallback", "tier", "effort", "role", "kind", "project",
		"session", "root", "parent", "originator", "version", "month", "period",
		"status", "error", "tool", "server", "limit", "window", "plan",
		"job", "instance", "le", "quantile",
	}, name)
}

func isLabelName(name string) bool {
	return model.LegacyValidation.IsValidLabelName(name) && !strings.HasPrefix(name, model.ReservedLabelPrefix)
}

func isLabelValue(s string) bool {
	return s != "" && len(s) <= maxLabelBytes && utf8.ValidString(s) && human.Printable(s) == s
}

func isAddress(s string) bool {
	host, port, err := net.SplitHostPort(s)
	if err != nil || strings.ContainsAny(host, "/ @") {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil
}

// isEndpoint also takes the bare HOST:PORT by which gRPC servers are known.
func isEndpoint(s string) bool {
	u, err := url.Parse(s)
	if err != nil || u.Hostname() == "" {
		return isAddress(s) && !strings.HasPrefix(s, ":")
	}
	// A colon with no port is left by an unset variable, and would mean port 80.
	hasPort := u.Port() != "" || strings.HasSuffix(u.Host, ":")
	return (u.Scheme == "http" || u.Scheme == "https") && (!hasPort || isAddress(u.Host))
}

// IsSafeURL reports whether no one on the network can change what comes from an address: it is HTTPS, or on loopback.
func IsSafeURL(s string) bool {
	u, err := url.Parse(s)
	if err != nil || u.Hostname() == "" {
		return false
	}
	onLoopback := strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Scheme == "https" || u.Scheme == "http" && onLoopback
}

func isBadPattern(pattern string) bool {
	_, err := path.Match(pattern, "")
	return err != nil || strings.Contains(pattern, " ")
}
