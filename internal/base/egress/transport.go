package egress

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"regexp"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
)

const (
	// maxResponse holds the largest Secret in base64, with a store's metadata around it.
	maxResponse = 1536 << 10
	// maxRefusal is how much of an error's body is read. The rest says nothing that we act on.
	maxRefusal = 256 << 10
	// maxResponseElements leaves room for a store's metadata around the largest object.
	maxResponseElements = 2 * MaxElements
)

// These are transient because no watch shows a remote secret changing.
var errResponseTooLarge = problem.Retry(problem.TooLarge, "the answer is larger than any secret that Keyward takes from this kind of store; make the secret smaller, or check the address")

func responseTooComplex(limit int) error {
	return problem.Retry(problem.TooLarge, "the answer has more than %d JSON elements; split the secret, or check the address", limit)
}

// Result is how a call is counted in the metrics.
type Result string

// The results.
const (
	// OK includes the refusals that are answers in normal use, such as "there is no such secret".
	OK        Result = "ok"
	Denied    Result = "denied"
	Throttled Result = "throttled"
	Failed    Result = "error"
)

// Service is what the HTTP client needs to know about one kind of store.
type Service struct {
	// Name is the service's label in the metrics.
	Name string
	// Hosts, unless nil, matches the service's own HOST:PORT, for which the proxy is used. Keep it narrow.
	// Other names under a cloud's domain, such as those of load balancers, lead to addresses that customers choose.
	Hosts *regexp.Regexp
	// MaxResponse replaces the limit on the size of an answer, as for a store of small secrets.
	MaxResponse int
	// MaxElements replaces the limit on the JSON elements of an answer. It is for a client that keeps only a few of them.
	MaxElements int
	// Classify returns the result of a call that was answered with 400 or 404,
	// which each service uses for many things. It may be nil.
	Classify func(response *http.Response, body []byte) Result
}

func (s Service) owns(host string) bool { return s.Hosts != nil && s.Hosts.MatchString(host) }

func (s Service) resultOf(response *http.Response, body []byte) Result {
	switch status := response.StatusCode; {
	case status < http.StatusMultipleChoices, status == http.StatusConflict:
		return OK
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return Denied
	case status == http.StatusTooManyRequests:
		return Throttled
	case (status == http.StatusBadRequest || status == http.StatusNotFound) && s.Classify != nil:
		return s.Classify(response, body)
	}
	return Failed
}

// boundedTransport counts each call, and refuses an answer that would cost too
// much before any SDK has parsed it.
type boundedTransport struct {
	network Network
	direct  *http.Transport
	// proxied carries the requests that the proxy serves. It is nil if there is no proxy.
	proxied *http.Transport
}

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, body, err := t.exchange(request)
	if err != nil {
		t.count(request, Failed)
		return nil, err
	}
	t.count(request, t.network.service.resultOf(response, body))
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return response, nil
}

func (t boundedTransport) count(request *http.Request, result Result) {
	metrics.StoreCalls.WithLabelValues(t.network.service.Name, string(result)).Inc()
	if t.network.Observe != nil {
		t.network.Observe(request, result)
	}
}

func (t boundedTransport) exchange(request *http.Request) (*http.Response, []byte, error) {
	transport := t.direct
	if t.network.ProxyFor(request.URL) != nil {
		transport = t.proxied
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := readBody(response, cmp.Or(t.network.service.MaxResponse, maxResponse))
	if limit := cmp.Or(t.network.service.MaxElements, maxResponseElements); err == nil && CountElements(body) > limit {
		err = responseTooComplex(limit)
	}
	return response, body, err
}

// readBody cuts a refusal short. Any other answer fails at the limit, because a
// part of it could pass for the whole.
func readBody(response *http.Response, limit int) ([]byte, error) {
	if response.StatusCode >= http.StatusMultipleChoices {
		return io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	}
	if response.ContentLength > int64(limit) {
		return nil, errResponseTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if len(body) > limit {
		return nil, errResponseTooLarge
	}
	return body, err
}

// CloseIdleConnections is called by the method of http.Client that has that name.
func (t boundedTransport) CloseIdleConnections() {
	t.direct.CloseIdleConnections()
	if t.proxied != nil {
		t.proxied.CloseIdleConnections()
	}
}
