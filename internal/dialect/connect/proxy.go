package connect

import (
	"errors"
	"os"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
)

// ProxyLoginVariable holds "user:password" for the proxy. It is no flag, because
// everyone who can read a Pod can read its flags.
const ProxyLoginVariable = "KEYWARD_STORE_PROXY_LOGIN"

// NewProxy returns the administrator's proxy, or nil if address is empty.
func NewProxy(address string, hosts []string) (*egress.Proxy, error) {
	switch {
	case address != "":
		return egress.NewProxy(address, sensitive.FromString(os.Getenv(ProxyLoginVariable)), hosts)
	case len(hosts) > 0:
		return nil, errors.New("hosts are listed, but no proxy is named")
	}
	return nil, nil
}
