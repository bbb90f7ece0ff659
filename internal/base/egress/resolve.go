package egress

import (
	"context"
	"net"
	"net/netip"
	"slices"
)

// Resolve returns every address of a host, for a caller that must reach them all. Dial still judges each.
// A server with both kinds of address is one server, so those of IPv6 count only if there are no others.
func (n Network) Resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if err := n.checkHost(host); err != nil {
		return nil, err
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	if slices.ContainsFunc(addresses, netip.Addr.Is4) {
		addresses = slices.DeleteFunc(addresses, netip.Addr.Is6)
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses, err
}
