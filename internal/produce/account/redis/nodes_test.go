package redis

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/wire"
	"keyward.dev/keyward/test/testbed"
)

func TestPeersAreRead(t *testing.T) {
	info := parseInfo("run_id:abc\r\nmaster_host:cache-0.cache\r\nmaster_port:6379\r\nslave0:ip=2001:db8::1,port=6380,state=online\r\nslave1:ip=192.0.2.9,port=0,state=send_bulk\r\n")
	if want := []string{"[2001:db8::1]:6380", "cache-0.cache:6379"}; !slices.Equal(info.peers, want) || info.runID != "abc" || info.isCluster {
		t.Errorf("got %+v, want the peers %q", info, want)
	}
	nodes := parseClusterNodes("a 192.0.2.1:1@2 myself,master -\nb 192.0.2.2:1@2,name master,fail -\nc 2001:db8::3:1@2 slave b\nd :0@0 master,noaddr -\ne 192.0.2.5:1@2 handshake -\n")
	if want := []string{"192.0.2.2:1", "[2001:db8::3]:1"}; !slices.Equal(nodes, want) {
		t.Errorf("got %q, want %q", nodes, want)
	}
}

func TestAFoundNodeIsTrustedUnderItsOwnNameOnlyWithTheUsersCA(t *testing.T) {
	resolve := func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
	}
	for ca, want := range map[string][]string{"": {"listed.test"}, "a CA": {"listed.test", "announced.test"}} {
		s := &server{resolve: resolve}
		s.TLS.CA = []byte(ca)
		addresses, err := s.addressesOf(t.Context(), lead{"announced.test:6379", "listed.test"})
		if err != nil || !slices.Equal(addresses[0].names, want) {
			t.Errorf("with the CA %q: got %v and %v, want the names %q", ca, addresses, err, want)
		}
	}
}

func TestWhoMaySetUsers(t *testing.T) {
	for commands, want := range map[string]bool{"+@all": true, "+@all -@dangerous": false, "-@all +get": false, "-@all +acl|setuser": true, "+@all -acl +acl|whoami": false} {
		if maySetUsers(commands) != want {
			t.Errorf("%q: want %v", commands, want)
		}
	}
}

func TestEveryAddressOfANameIsChangedWithinTheLimits(t *testing.T) {
	testbed.NeedServer(t, string(testbed.Valkey))
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	one, err := testbed.StartDatabase(t.Context(), testbed.DatabaseOptions{Kind: testbed.Valkey})
	must(err)
	defer one.Stop()
	other, err := testbed.StartDatabase(t.Context(), testbed.DatabaseOptions{Kind: testbed.Valkey, Sibling: one, IP: "127.0.0.2"})
	must(err)
	defer other.Stop()
	must(one.CreateAccount(t.Context(), "app", ""))
	must(other.CreateAccount(t.Context(), "app", ""))

	spec := account.Redis{User: "app", Endpoint: account.Endpoint{
		Address: strings.Replace(one.Address, "127.0.0.1", "localhost", 1), TLS: account.TLS{CA: one.CA}, Network: egress.Network{LoopbackOnly: true},
		Admin: account.Login{Username: testbed.DatabaseAdmin, Password: sensitive.FromString(one.AdminPassword)},
	}}
	set := func(password string) error {
		dialer, err := wire.NewDialer(spec.Endpoint)
		must(err)
		s := &server{spec, dialer, func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.0.2")}, nil
		}}
		return s.Set(t.Context(), account.Wanted{Current: account.Login{Username: "app", Password: sensitive.FromString(password)}})
	}
	must(set("first"))

	spec.Network = egress.Network{}
	if err := set("second"); err == nil || !strings.Contains(err.Error(), "does not connect to") {
		t.Errorf("a tenant that may not reach loopback got %v", err)
	}
	must(one.LogIn(t.Context(), "app", "first"))
	must(other.LogIn(t.Context(), "app", "first"))
}
