package scrape_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/e2e/internal/harness"
	"github.com/codex-exporter/codex-exporter/e2e/internal/mockapi"
)

const (
	password     = "open-sesame"
	passwordHash = "$2b$04$U8TQYa4wsF/VGo4QPrMEN.FakbiQY5XvE0VM.PCKPan/3dg13eTR6" // bcrypt
)

func TestPrometheusScrapesOverTLSWithAPassword(t *testing.T) {
	api, env := mockapi.Start(t), harness.NewEnv(t)
	env.UseMock(api)
	env.CodexExec("Say something.")

	cert, key := selfSigned(t, env.Home)
	webConfig := harness.WriteFile(t, filepath.Join(env.Home, "web.yaml"), fmt.Sprintf(
		"tls_server_config: {cert_file: %q, key_file: %q}\nbasic_auth_users: {prometheus: %q}\n", cert, key, passwordHash))
	addr := harness.FreeAddr(t)
	env.Start(harness.Binary(t, "codex-exporter"), "--listen", addr, "--web.config.file", webConfig)

	config := "global: {scrape_interval: 1s}\nscrape_configs:\n"
	for _, job := range []struct{ name, scheme, auth string }{
		{"right", "https", "{username: prometheus, password: " + password + "}"},
		{"wrong", "https", "{username: prometheus, password: mistyped}"},
		{"anonymous", "https", "null"},
		{"plain", "http", "null"},
	} {
		config += fmt.Sprintf("  - {job_name: %s, scheme: %s, basic_auth: %s, tls_config: {ca_file: %q}, static_configs: [{targets: [%q]}]}\n",
			job.name, job.scheme, job.auth, cert, addr)
	}
	prometheus := harness.StartPrometheus(t, harness.PrometheusOptions{Config: config})

	prometheus.AwaitValue(`sum(codex_usage_tokens_total{job="right"})`, float64(api.Total().Total()))
	// A target is also down before the exporter listens, so ask for the reason.
	for job, status := range map[string]string{"wrong": "401", "anonymous": "401", "plain": "400"} {
		prometheus.Await(func() error {
			target, err := harness.Get(prometheus.URL + "/api/v1/targets?state=active&scrapePool=" + job)
			if err == nil && !strings.Contains(target, "HTTP status "+status) {
				err = fmt.Errorf("the job %q was not refused with %s: %s", job, status, target)
			}
			return err
		})
	}
	prometheus.AwaitValue(`max(max_over_time(up{job!="right"}[1h]))`, 0)
}

// selfSigned writes a certificate for 127.0.0.1 and its key.
func selfSigned(t *testing.T, dir string) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	harness.Must(t, err)
	write := func(name, kind string, der []byte) string {
		return harness.WriteFile(t, filepath.Join(dir, name), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("cert.pem", "CERTIFICATE", cert), write("key.pem", "PRIVATE KEY", private)
}
