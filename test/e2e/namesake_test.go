package e2e

import (
	"fmt"
	"strings"
	"testing"

	"keyward.dev/keyward/test/harness"
)

func TestAMissingStoreMentionsOnlyAClusterStoreThatTheNamespaceMayUse(t *testing.T) {
	h := harness.New(t)
	for _, namespace := range []string{"~allowed", "~other"} {
		h.Namespace(namespace)
		h.Object("ManagedSecret", namespace+"/app", "spec: {values: {token: {store: {name: ~vault, key: app}}}}")
		h.AwaitNotReady("ManagedSecret", namespace+"/app", "StoreMissing")
	}
	// It lacks its credential, so nothing is called.
	h.Apply(`
apiVersion: keyward.dev/v1alpha1
kind: ClusterStore
metadata: {name: ~vault}
spec:
  allowedNamespaces: {names: [~allowed]}
  vault: {address: "https://127.0.0.1:1", mount: secret, auth: {token: {name: absent, key: token}}}`)
	h.AwaitNotReady("ManagedSecret", "~allowed/app", "StoreMissing", "to use ClusterStore ~vault, set kind: ClusterStore")

	// The status of a new generation was written with the ClusterStore in sight.
	h.Patch("ManagedSecret", "~other/app", `{"spec": {"values": {"token": {"store": {"key": "another"}}}}}`)
	h.AwaitNotReady("ManagedSecret", "~other/app", "StoreMissing")
	if status := harness.Get[struct{ Status any }](h, "ManagedSecret", "~other/app"); strings.Contains(fmt.Sprint(status), "ClusterStore") {
		t.Errorf("a namespace has learnt of a ClusterStore that it may not use: %v", status)
	}
}
