package egress

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
)

func TestAddressRule(t *testing.T) {
	networks := [3]Network{{}, {AllowLoopback: true}, {LoopbackOnly: true}}
	for want, addresses := range map[[3]bool][]string{
		{false, false, false}: {
			"169.254.169.254", "169.254.170.2", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "fd00:ec2::254", "fd00:ec2::254%eth0",
			"100.100.100.200", "::ffff:100.100.100.200", "fe80::1%eth0", "0.0.0.0", "0.1.2.3", "::", "::ffff:0.0.0.0", "224.0.0.1", "ff02::1",
		},
		{false, true, true}: {"127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"},
		{true, true, false}: {"10.0.0.1", "192.0.2.1", "100.100.100.201", "2001:db8::1", "fd00::1"},
	} {
		for _, address := range addresses {
			for i, n := range networks {
				if err := n.checkAddress(netip.MustParseAddr(address)); (err == nil) != want[i] {
					t.Errorf("%s under %+v: %v", address, n, err)
				}
			}
		}
	}
	for host, want := range map[string]bool{"localhost": true, "127.0.0.1": true, "vault.example": false, "localhost.example": false} {
		if err := networks[2].checkHost(host); (err == nil) != want {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func TestHTTPClient(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/redirect" {
			http.Redirect(w, r, "/large", http.StatusTemporaryRedirect)
			return
		}
		_, _ = w.Write(make([]byte, maxResponse+1))
	}))
	defer server.Close()
	get := func(n Network, url string) (int, error) {
		client, err := n.HTTPClient(nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := client.Get(url)
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		_, err = io.ReadAll(response.Body)
		return response.StatusCode, err
	}

	if _, err := get(Network{}, server.URL); !problem.Is(Unanswered("reading", err), problem.InvalidStore) {
		t.Errorf("loopback: %v", err)
	}
	if status, err := get(Network{LoopbackOnly: true}, server.URL+"/redirect"); status != http.StatusTemporaryRedirect {
		t.Errorf("a redirect: %d, %v", status, err)
	}
	if _, err := get(Network{LoopbackOnly: true}, server.URL+"/large"); !errors.Is(err, errResponseTooLarge) {
		t.Errorf("a large response: %v", err)
	}
	if _, err := (Network{}).HTTPClient([]byte("not PEM")); !problem.Is(err, problem.InvalidStore) {
		t.Errorf("a bad CA: %v", err)
	}
}
