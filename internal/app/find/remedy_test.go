package find

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestThePurgeOfAProtectedValueComesWithAWarning(t *testing.T) {
	owner := &unstructured.Unstructured{}
	const manifest = `{"apiVersion": "keyward.dev/v1alpha1", "kind": "ManagedSecret", "spec": {"values": {"dek": {"protected": true}, "password": {}}}}`
	if err := owner.UnmarshalJSON([]byte(manifest)); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		owner *unstructured.Unstructured
		value string
		warns bool
	}{{owner, "dek", true}, {owner, "password", false}, {nil, "dek", false}} {
		if got := warningOnPurge(test.owner, test.value); strings.Contains(got, "protected") != test.warns {
			t.Errorf("for %s, the warning is %q", test.value, got)
		}
	}
}
