package registrytest

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// ECRHost is that of the registry, which is in eu-west-1.
	ECRHost = "123456789012.dkr.ecr.eu-west-1.amazonaws.com"
	// ECRTokenLife is how long a login lasts.
	ECRTokenLife = 12 * time.Hour
)

// ECR issues a new login at each call, which moto does not, and also serves ECR Public.
// It checks whom a request is signed for, but not the signature.
type ECR struct {
	// URL is the endpoint.
	URL string

	accessKeyID string

	mu        sync.Mutex
	passwords []string
	ahead     time.Duration
	isDown    bool
}

// StartECR returns a server that knows one access key, and runs until the test ends.
func StartECR(t testing.TB, accessKeyID string) *ECR {
	e := &ECR{accessKeyID: accessKeyID}
	server := httptest.NewServer(http.HandlerFunc(e.serve))
	t.Cleanup(server.Close)
	e.URL = server.URL
	return e
}

// Passwords returns those issued so far, in order.
func (e *ECR) Passwords() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.passwords)
}

// Advance puts the server's clock further ahead.
func (e *ECR) Advance(d time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ahead += d
}

// SetDown says whether each call fails.
func (e *ECR) SetDown(isDown bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.isDown = isDown
}

func (e *ECR) serve(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, `{"__type": %q, "message": %q}`, code, r.Header.Get("Authorization"))
	}
	switch authorization := r.Header.Get("Authorization"); {
	case e.isDown:
		refuse(http.StatusInternalServerError, "ServerException")
	case !strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".GetAuthorizationToken"):
		refuse(http.StatusBadRequest, "UnknownOperationException")
	case !strings.Contains(authorization, "Credential="+e.accessKeyID+"/"):
		refuse(http.StatusBadRequest, "UnrecognizedClientException")
	case strings.Contains(authorization, "/us-east-1/ecr-public/aws4_request"):
		_, _ = fmt.Fprintf(w, `{"authorizationData": {%s}}`, e.newLogin())
	case !strings.Contains(authorization, "/eu-west-1/ecr/aws4_request"):
		refuse(http.StatusBadRequest, "InvalidSignatureException")
	default:
		_, _ = fmt.Fprintf(w, `{"authorizationData": [{%s, "proxyEndpoint": %q}]}`, e.newLogin(), "https://"+ECRHost)
	}
}

// newLogin returns the members that the private and the public registry both give. It needs the lock.
func (e *ECR) newLogin() string {
	password := rand.Text()
	e.passwords = append(e.passwords, password)
	return fmt.Sprintf(`"authorizationToken": %q, "expiresAt": %d`, base64.StdEncoding.EncodeToString([]byte("AWS:"+password)), time.Now().Add(e.ahead+ECRTokenLife).Unix())
}
