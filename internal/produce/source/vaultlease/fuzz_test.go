package vaultlease

import (
	"path"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
)

// FuzzHandle only opens a handle, which makes no connection.
func FuzzHandle(f *testing.F) {
	f.Add(`{"address":"https://vault.example.test","token":"s3cr3t","leaseID":"database/creds/app/1","seconds":60}`)
	f.Add(`{"address":"https://vault.example.test","token":"s3cr3t","leaseID":"../sys/seal"}`)
	f.Add(`{"address":"https://vault.example.test","token":"t","leaseID":"a","certificate":"c","privateKey":"s3cr3t"}`)
	f.Add(`{"token":s3cr3t}`)
	f.Fuzz(func(t *testing.T, stored string) {
		h, _, err := open(sensitive.FromString(stored), egress.Network{})
		if err != nil && strings.Contains(err.Error(), "s3cr") && !strings.Contains(h.Address+h.Namespace, "s3cr") {
			t.Errorf("the error quotes a credential: %v", err)
		}
		if err == nil && path.Clean("/"+h.LeaseID) != "/"+h.LeaseID {
			t.Errorf("the lease %q leads to another path", h.LeaseID)
		}
	})
}
