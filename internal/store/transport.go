package store

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"keyward.dev/keyward/internal/metrics"
)

// maxResponse is several times the largest secret of any service, once encoded.
const maxResponse = 8 << 20

var errResponseTooLarge = errors.New("the response is larger than 8 MiB")

// boundedTransport limits the size of each response, and counts the calls by their result.
type boundedTransport struct {
	vendor string
	*http.Transport
}

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Transport.RoundTrip(request)
	if err == nil {
		response.Body = &boundedBody{response.Body, maxResponse}
	}
	result := "ok" // also where there is no such secret
	switch {
	case err != nil || response.StatusCode >= http.StatusInternalServerError:
		result = "error"
	// AWS answers both with 400, and tells them apart in this header.
	case response.StatusCode == http.StatusTooManyRequests, strings.Contains(response.Header.Get("X-Amzn-Errortype"), "Throttling"):
		result = "throttled"
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden, strings.Contains(response.Header.Get("X-Amzn-Errortype"), "AccessDenied"):
		result = "denied"
	}
	metrics.StoreCalls.WithLabelValues(t.vendor, result).Inc()
	return response, err
}

// boundedBody fails at its limit: a body cut short could pass for a whole one.
type boundedBody struct {
	io.ReadCloser
	left int
}

func (b *boundedBody) Read(p []byte) (int, error) {
	if b.left < 0 {
		return 0, errResponseTooLarge
	}
	n, err := b.ReadCloser.Read(p)
	if b.left -= n; b.left < 0 {
		return 0, errResponseTooLarge
	}
	return n, err
}
