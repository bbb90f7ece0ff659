// Package fault tests the promises while the controller, its watches and its
// servers fail. `make test` runs a slice of it, and `make fault` all of it.
package fault

import (
	"os"
	"testing"

	"keyward.dev/keyward/test/harness"
)

// thorough is set by `make fault`.
var thorough = os.Getenv("KEYWARD_FAULTS") == "all"

func TestMain(m *testing.M) { harness.MainInstalling(m, "all,externalsecrets", "all") }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
