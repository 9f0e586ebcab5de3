package pricefile

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
	"github.com/codex-exporter/codex-exporter/internal/version"
)

const (
	timeLimit     = 30 * time.Second
	mostRedirects = 10
)

// download uses the system's proxy and certificates. Its errors do not name the address, which can hold a token.
func download(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, withoutAddress(err)
	}
	request.Header.Set("User-Agent", "codex-exporter/"+version.Version())
	request.Close = true
	client := http.Client{Timeout: timeLimit, CheckRedirect: checkRedirect}
	response, err := client.Do(request)
	if err != nil {
		return nil, withoutAddress(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return wholefile.ReadFrom(response.Body, "the answer")
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	next.Header.Del("Referer") // It would hand a token in the query to the next server.
	switch {
	case len(earlier) >= mostRedirects:
		return fmt.Errorf("the server redirects more than %d times", mostRedirects)
	case !config.IsSafeURL(next.URL.String()), earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return fmt.Errorf("the server redirects to %s, which is not HTTPS", config.MaskURL(next.URL.String()))
	}
	return nil
}

func withoutAddress(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
