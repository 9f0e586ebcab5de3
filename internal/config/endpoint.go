package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"
)

const (
	keyEnabled  = "otlp.enabled"
	keyEndpoint = "otlp.endpoint"
	keyRecords  = "otlp.records"
	keyHeaders  = "otlp.headers"
)

// Pushes reports whether metrics or records have an endpoint.
func (c *Config) Pushes() bool { return c.OTLP.Endpoint != "" || c.ForRecords() != nil }

// Notice is a line that says why an endpoint, or its headers and certificates, are set but not used.
type Notice struct {
	Level slog.Level
	Text  string
}

// Unused returns the notices of metrics and of records, each once.
func (c *Config) Unused() []Notice {
	notices := slices.Clone(c.otel.unused)
	if c.otel.logs != nil {
		notices = append(notices, c.otel.logs.otel.unused...)
	}
	slices.SortFunc(notices, func(a, b Notice) int { return cmp.Compare(a.Text, b.Text) })
	return slices.Compact(notices)
}

func (c *Config) noteUnused(level slog.Level, format string, args ...any) {
	c.otel.unused = append(c.otel.unused, Notice{level, fmt.Sprintf(format, args...)})
}

// withEndpoint reads one source of settings. If that source names another server than the weaker
// sources did, the headers and certificates of the weaker sources are dropped.
func (l *loader) withEndpoint(source Source, read func() error) error {
	c := l.c
	earlier, earlierOrigin := c.OTLP.Endpoint, c.Origin(keyEndpoint)
	earlierFault := c.otel.fault // It is of a header in a file, and is dropped with that header.
	c.otel.fault = nil
	if err := read(); err != nil {
		return err
	}
	if earlier == "" || sameServer(earlier, c.OTLP.Endpoint) {
		c.otel.fault = cmp.Or(earlierFault, c.otel.fault)
		return nil
	}
	if l.dropCredentials(source) && c.OTLP.Endpoint != "" {
		c.noteUnused(slog.LevelWarn,
			"The headers and certificates for the endpoint of %s are not sent to the server of %s; if it needs some, set both %s and %s",
			earlierOrigin, c.Origin(keyEndpoint), EnvName(keyEndpoint), EnvName(keyHeaders))
	}
	return nil
}

// dropCredentials removes the headers and certificates of the sources weaker than keep, and reports whether there were any.
func (l *loader) dropCredentials(keep Source) (dropped bool) {
	c := l.c
	drop := func(key string) bool {
		if c.Origin(key).Source >= keep {
			return false
		}
		delete(c.origins, key)
		delete(l.ownVariables, key)
		return true
	}
	headers := len(c.OTLP.Headers)
	maps.DeleteFunc(c.OTLP.Headers, func(name, _ string) bool { return drop(keyHeaders + "." + name) })
	drop(keyHeaders)
	dropped = len(c.OTLP.Headers) < headers

	files := map[string]*string{"otlp.ca_file": &c.OTLP.CAFile, "otlp.cert_file": &c.OTLP.CertFile, "otlp.key_file": &c.OTLP.KeyFile}
	for key, path := range files {
		if *path != "" && drop(key) {
			*path = ""
			dropped = true
		}
	}
	return dropped
}

// applySwitch lets otlp.enabled, if it is false in a stronger source, turn off a push that weaker sources ask for.
func (l *loader) applySwitch() error {
	c := l.c
	askedBy := c.Origin(keyEndpoint).Source
	if c.OTLP.Records {
		askedBy = max(askedBy, c.Origin(keyRecords).Source)
	}
	if l.asksForPush {
		askedBy = FromFlag
	}
	if !c.OTLP.Enabled && c.Origin(keyEnabled).Source > askedBy {
		c.OTLP.Endpoint = ""
		c.OTLP.Records = false
	}
	return nil
}

// sameServer reports whether two endpoints have one scheme, host and port. A bare HOST:PORT fits either scheme.
func sameServer(a, b string) bool {
	first, second := serverOf(a), serverOf(b)
	sameScheme := first.scheme == second.scheme || first.scheme == "" || second.scheme == ""
	return first.host != "" && first.host == second.host && first.port == second.port && sameScheme
}

type server struct{ scheme, host, port string }

// serverOf returns the zero server for an endpoint that is not valid.
func serverOf(endpoint string) server {
	if !strings.Contains(endpoint, "://") {
		endpoint = "//" + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil {
		return server{}
	}
	usualPorts := map[string]string{"http": "80", "https": "443"}
	return server{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), usualPorts[u.Scheme])}
}
