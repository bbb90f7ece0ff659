// Package e2e tests the keyward binary on a real control plane.
package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type data = harness.Data

const (
	managed  = "managedsecret"
	delivery = "secretdelivery"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// has returns a check that a Secret holds value under key.
func has(key, value string) func(*corev1.Secret) bool {
	return func(secret *corev1.Secret) bool {
		got, present := secret.Data[key]
		return present && string(got) == value
	}
}

func ofType(secretType corev1.SecretType) func(*corev1.Secret) bool {
	return func(secret *corev1.Secret) bool { return secret.Type == secretType }
}

// awaitCall waits for the controller to make a call that matches.
func awaitCall(h *harness.Harness, since time.Time, matches func(harness.Call) bool) {
	h.T.Helper()
	h.Eventually(func() error {
		if len(h.Proxy.Since(since, matches)) == 0 {
			return errors.New("the controller did not make the call")
		}
		return nil
	})
}

// about matches the calls on a resource, other than watches.
func about(resource string) func(harness.Call) bool {
	return func(c harness.Call) bool { return !c.IsWatch() && strings.Contains(c.Path+"/", "/"+resource+"/") }
}
