package connect

import (
	"errors"
	"os"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// ProxyLoginVariable holds "user:password" for the proxy. It is no flag, because
// everyone who can read a Pod can read its flags.
const ProxyLoginVariable = "KEYWARD_STORE_PROXY_LOGIN"

// NewProxy returns the administrator's proxy, or nil if address is empty.
func NewProxy(address string, hosts []string) (*store.Proxy, error) {
	switch {
	case address != "":
		return store.NewProxy(address, sensitive.FromString(os.Getenv(ProxyLoginVariable)), hosts)
	case len(hosts) > 0:
		return nil, errors.New("hosts are listed, but no proxy is named")
	}
	return nil, nil
}
