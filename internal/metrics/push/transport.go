package push

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"net"
	"net/http"

	logs "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	grpcgzip "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/codex-exporter/codex-exporter/internal/version"
)

const compressionGzip = "gzip"

func userAgent() string { return DefaultJob + "/" + version.Version() }

// connection sends OTLP's export requests. It dials when it is first used.
//
// OpenTelemetry's exporters are not used: they hide an answer's details, follow
// redirects with the headers, and read the OTEL_ variables behind the config's back.
type connection interface {
	// send returns a *failure for every answer but plain success.
	send(ctx context.Context, request proto.Message) error
	close()
}

func (t *target) connect() (connection, error) {
	if t.Protocol == protocolGRPC {
		return t.connectGRPC()
	}
	return httpConnection{t, &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: t.tls.Clone(), ForceAttemptHTTP2: true}}, nil
}

type grpcConnection struct {
	*target
	conn *grpc.ClientConn
}

func (t *target) connectGRPC() (connection, error) {
	security, port := insecure.NewCredentials(), "80"
	if t.encrypted() {
		security, port = credentials.NewTLS(t.tls), "443"
	}
	address := net.JoinHostPort(t.url.Hostname(), cmp.Or(t.url.Port(), port))
	conn, err := grpc.NewClient("dns:///"+address, grpc.WithTransportCredentials(security), grpc.WithDisableServiceConfig(), grpc.WithUserAgent(userAgent()))
	return grpcConnection{t, conn}, err
}

func (c grpcConnection) send(ctx context.Context, request proto.Message) error {
	var options []grpc.CallOption
	if c.Compression == compressionGzip {
		options = append(options, grpc.UseCompressor(grpcgzip.Name))
	}
	ctx = metadata.NewOutgoingContext(ctx, metadata.New(c.headers))
	// The answers for metrics and for logs have the same fields.
	var answer logs.ExportLogsServiceResponse
	if err := c.conn.Invoke(ctx, c.signal.method, request, &answer, options...); err != nil {
		return judgeGRPC(err)
	}
	return judgeAnswer(&answer)
}

func (c grpcConnection) close() { _ = c.conn.Close() } // Nothing is buffered.

type httpConnection struct {
	*target
	// transport is used without a client, so that no redirect hands the headers to another host.
	transport *http.Transport
}

func (c httpConnection) send(ctx context.Context, request proto.Message) error {
	body, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	header := http.Header{"User-Agent": {userAgent()}}
	for name, value := range c.headers {
		header.Set(name, value)
	}
	header.Set("Content-Type", protobufType)
	header.Del("Content-Encoding")
	if c.Compression == compressionGzip {
		header.Set("Content-Encoding", compressionGzip)
		body = compress(body)
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	post.Header = header
	response, err := c.transport.RoundTrip(post)
	if err != nil {
		return err
	}
	return judgeHTTP(response)
}

func (c httpConnection) close() { c.transport.CloseIdleConnections() }

func compress(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // A buffer cannot fail.
	_ = w.Close()
	return packed.Bytes()
}
