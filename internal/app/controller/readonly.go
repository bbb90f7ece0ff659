package controller

import (
	"errors"
	"net/http"

	"k8s.io/client-go/rest"

	"keyward.dev/keyward/internal/dialect"
)

// readOnly is a transport that refuses every write, in case a dry run attempts one by mistake.
type readOnly struct{ next http.RoundTripper }

func wrapReadOnly(next http.RoundTripper) http.RoundTripper { return readOnly{next} }

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return nil, errors.New("a report makes no such call, so it cannot tell what would follow")
	}
	return r.next.RoundTrip(request)
}

// readOnlyClients returns clients that can only read, and that fail on a kind that is missing.
func readOnlyClients(config *rest.Config, options Options) (clients, error) {
	config = rest.CopyConfig(config)
	config.Wrap(wrapReadOnly)
	options.LeaderElect = false
	mgr, err := newManager(config, options, nil)
	if err != nil {
		return clients{}, err
	}
	return clients{
		manager:     mgr,
		cached:      mgr.GetCache(),
		waitForKind: dialect.RequireKind,
		wrapMembers: wrapReadOnly,
	}, nil
}
