package push

import (
	"compress/gzip"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/codex-exporter/codex-exporter/internal/config"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type request struct {
	uri    string
	header http.Header
	*metrics.ResourceMetrics
}

// receiver is an OTLP endpoint of either protocol.
type receiver struct {
	service.UnimplementedMetricsServiceServer
	url string

	mu       sync.Mutex
	requests []request
	// refusals is how many requests are still to be refused, with their Authorization quoted.
	refusals int
	partial  *service.ExportMetricsPartialSuccess
}

func startReceiver(t *testing.T, protocol string, security *tls.Config) *receiver {
	r := &receiver{}
	if protocol != protocolGRPC {
		server := httptest.NewUnstartedServer(r)
		if server.TLS = security; security != nil {
			server.StartTLS()
		} else {
			server.Start()
		}
		t.Cleanup(server.Close)
		r.url = server.URL
		return r
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var options []grpc.ServerOption
	if r.url = "http://" + listener.Addr().String(); security != nil {
		r.url, options = "https://"+listener.Addr().String(), append(options, grpc.Creds(credentials.NewTLS(security)))
	}
	server := grpc.NewServer(options...)
	service.RegisterMetricsServiceServer(server, r)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return r
}

func (r *receiver) take(in request) (*service.ExportMetricsServiceResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refusals > 0 {
		r.refusals--
		token := in.header.Get("Authorization")
		return nil, status.Errorf(codes.Unavailable, "no entry for %s\n(%s) at %s", token, strings.TrimPrefix(token, "Bearer "), in.uri)
	}
	r.requests = append(r.requests, in)
	return &service.ExportMetricsServiceResponse{PartialSuccess: r.partial}, nil
}

func (r *receiver) set(refusals int, partial *service.ExportMetricsPartialSuccess) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusals, r.partial = refusals, partial
}

func (r *receiver) received() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *receiver) Export(ctx context.Context, in *service.ExportMetricsServiceRequest) (*service.ExportMetricsServiceResponse, error) {
	given, _ := metadata.FromIncomingContext(ctx)
	header := http.Header{}
	for name, values := range given {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return r.take(request{"", header, in.ResourceMetrics[0]})
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	body := io.Reader(in.Body)
	if in.Header.Get("Content-Encoding") == "gzip" {
		body, _ = gzip.NewReader(body)
	}
	data, _ := io.ReadAll(body)
	var message service.ExportMetricsServiceRequest
	_ = proto.Unmarshal(data, &message)
	answer, err := r.take(request{in.RequestURI, in.Header, message.ResourceMetrics[0]})
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	data, _ = proto.Marshal(answer)
	w.Header().Set("Content-Type", "application/x-protobuf")
	_, _ = w.Write(data)
}

func eachProtocol(t *testing.T, test func(t *testing.T, protocol string)) {
	for _, protocol := range []string{"http/protobuf", protocolGRPC} {
		t.Run(protocol, func(t *testing.T) { test(t, protocol) })
	}
}

// settings loads a config that asks for the push, from NAME=VALUE variables. A leading _ stands for OTEL_EXPORTER_OTLP_.
func settings(t *testing.T, variables ...string) *config.Config {
	t.Helper()
	env := map[string]string{"CODEX_EXPORTER_OTLP_ENABLED": "true"}
	for _, v := range variables {
		if strings.HasPrefix(v, "_") {
			v = "OTEL_EXPORTER_OTLP" + v
		}
		name, value, _ := strings.Cut(v, "=")
		env[name] = value
	}
	c, err := config.Load(config.Flags{}, config.Env{Home: t.TempDir(), Getenv: func(name string) string { return env[name] }})
	must(t, err)
	return &c
}

// selfSigned writes a certificate that serves as authority, server and client.
func selfSigned(t *testing.T) (certFile, keyFile string, server *tls.Config) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	must(t, err)
	clients := x509.NewCertPool()
	clients.AddCert(pair.Leaf)
	return certFile, keyFile, &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert}
}
