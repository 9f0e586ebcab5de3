package push

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
)

const protocolGRPC = "grpc"

// signal is a kind of data, with its path for HTTP and its method for gRPC.
type signal struct{ path, method string }

var (
	metricsSignal = signal{"/v1/metrics", "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"}
	logsSignal    = signal{"/v1/logs", "/opentelemetry.proto.collector.logs.v1.LogsService/Export"}
)

// target is where and how to push, with every setting checked.
type target struct {
	config.OTLP
	signal signal
	// url has no user or password: they are in headers.
	url     *url.URL
	headers map[string]string
	tls     *tls.Config
	secrets secrets
}

func newTarget(c *config.Config, signal signal) (*target, error) {
	if err := c.CheckOTLP(); err != nil {
		return nil, err
	}
	endpoint, err := endpointURL(c, signal.path)
	if err != nil {
		return nil, config.Invalid(fmt.Errorf("%s: otlp.endpoint is not a URL, such as http://localhost:4318", c.Origin("otlp.endpoint")))
	}
	t := &target{OTLP: c.OTLP, signal: signal, url: endpoint}
	t.tls, err = loadTLS(c)
	if err != nil {
		return nil, config.Invalid(err)
	}
	t.headers = headers(c, t.url.User)
	t.secrets = secretsOf(t.url, t.headers)
	t.url.User = nil
	return t, nil
}

// String is fit for a log.
func (t *target) String() string { return config.MaskURL(t.url.String()) }

func (t *target) encrypted() bool { return t.url.Scheme == "https" }

func hasCertificates(o *config.OTLP) bool { return o.CAFile != "" || o.CertFile != "" }

// endpointURL ends with the path of a signal, in place of that of another.
func endpointURL(c *config.Config, path string) (*url.URL, error) {
	endpoint := c.OTLP.Endpoint
	if !strings.Contains(endpoint, "://") {
		endpoint = schemeOfAddress(&c.OTLP) + "://" + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || c.OTLP.Protocol == protocolGRPC || c.EndpointIsExact() {
		return u, err
	}
	if u.Path == "" {
		u.Path = "/"
	}
	if strings.HasSuffix(strings.TrimSuffix(u.Path, "/"), metricsSignal.path) {
		u = u.JoinPath("../..")
	}
	return u.JoinPath(path), nil
}

// schemeOfAddress encrypts a bare HOST:PORT unless it is on this machine, where a Collector seldom has a certificate.
func schemeOfAddress(o *config.OTLP) string {
	host, _, _ := net.SplitHostPort(o.Endpoint)
	plain := (host == "localhost" || net.ParseIP(host).IsLoopback()) && !hasCertificates(o)
	if o.Insecure != nil {
		plain = *o.Insecure
	}
	if plain {
		return "http"
	}
	return "https"
}

// headers has each name once, in lower case, from the strongest source that gives it.
func headers(c *config.Config, user *url.Userinfo) map[string]string {
	merged := map[string]string{}
	if user != nil {
		password, _ := user.Password()
		merged["authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
	}
	names := slices.Sorted(maps.Keys(c.OTLP.Headers))
	source := func(name string) int { return int(c.Origin("otlp.headers." + name).Source) }
	slices.SortStableFunc(names, func(a, b string) int { return source(a) - source(b) })
	for _, name := range names {
		merged[strings.ToLower(name)] = c.OTLP.Headers[name]
	}
	return merged
}

func loadTLS(c *config.Config) (*tls.Config, error) {
	o, settings := &c.OTLP, &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CAFile != "" {
		pem, err := wholefile.Read(o.CAFile)
		if err != nil {
			return nil, fmt.Errorf("%s: cannot read the authority's certificate: %w", c.Origin("otlp.ca_file"), err)
		}
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s: %s holds no certificate in PEM form", c.Origin("otlp.ca_file"), o.CAFile)
		}
	}
	if o.CertFile == "" {
		return settings, nil
	}
	if _, err := loadKeyPair(o.CertFile, o.KeyFile); err != nil {
		return nil, fmt.Errorf("%s: cannot use the client certificate %s with the key %s: %w", c.Origin("otlp.cert_file"), o.CertFile, o.KeyFile, err)
	}
	// Read for each connection, since short-lived certificates are renewed in place.
	settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := loadKeyPair(o.CertFile, o.KeyFile)
		return &certificate, err
	}
	return settings, nil
}

func loadKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	certificate, err := wholefile.Read(certFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := wholefile.Read(keyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(certificate, key)
}

// secrets are texts that must not reach a log, longest first. A server's refusal may quote them.
type secrets []string

func secretsOf(u *url.URL, headers map[string]string) secrets {
	password, _ := u.User.Password()
	values := []string{password, u.User.Username(), u.RawQuery}
	for _, value := range headers {
		_, token, _ := strings.Cut(value, " ") // What follows "Bearer".
		values = append(values, value, strings.TrimSpace(token))
	}
	for _, parameter := range u.Query() {
		values = append(values, parameter...)
	}
	var s secrets
	for _, value := range values {
		// Hiding a value of a character or two would garble the message, and so give it away.
		if len(value) > 2 {
			quoted := strconv.Quote(value)
			s = append(s, value, url.QueryEscape(value), quoted[1:len(quoted)-1])
		}
	}
	slices.SortFunc(s, func(a, b string) int { return len(b) - len(a) })
	return s
}

// hide returns a message as one short line with no secret in it.
func (s secrets) hide(message string) string {
	for _, secret := range s {
		message = strings.ReplaceAll(message, secret, "xxxxx")
	}
	const longest = 400
	message = strings.Join(strings.Fields(message), " ")
	if len(message) > longest {
		message = message[:longest] + "…"
	}
	return human.Printable(strings.ToValidUTF8(message, ""))
}
