package harness

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Call is one request that the controller made.
type Call struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         []byte
	At           time.Time
	// ToStore says that it went to a secret manager, an issuer or a database, and not to a cluster.
	ToStore bool
	// Abandoned is closed when the controller no longer waits for the answer.
	Abandoned <-chan struct{}

	changesStore bool
	// send is set for a call to a database. It passes the call on, over the connection that it came on.
	send func(http.ResponseWriter)
}

// IsWatch reports whether the call opens a watch.
func (c Call) IsWatch() bool { return c.Query.Get("watch") == "true" }

// IsLease reports whether the call is for leader election.
func (c Call) IsLease() bool { return strings.Contains(c.Path, "/leases") }

// IsWrite reports whether the call tries to store anything but the lease. A token request stores nothing.
func (c Call) IsWrite() bool {
	if c.ToStore {
		return c.changesStore
	}
	return c.Method != http.MethodGet && !c.IsLease() && (!strings.Contains(c.Path, "/serviceaccounts/") || !strings.HasSuffix(c.Path, "/token"))
}

// IsProbe reports whether the call selects no object. It checks that a watch may be resumed, or whether a kind can be watched yet.
func (c Call) IsProbe() bool {
	return c.Query.Get("fieldSelector") == "metadata.name=keyward-no-such-object"
}

// isWork is false for watches, probes, the lease and the check of a member.
func (c Call) isWork() bool {
	return !c.IsWatch() && !c.IsProbe() && !c.IsLease() && c.Path != "/version"
}

func (c Call) String() string { return c.Method + " " + c.Path }
