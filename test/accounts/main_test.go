// Package accounts tests that passwords are changed where they are checked, on real servers.
package accounts

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"keyward.dev/keyward/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func equal[T any](t testing.TB, what string, got, want T) {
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
