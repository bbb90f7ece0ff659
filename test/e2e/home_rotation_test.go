package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

// Each namespace has a Store, and so a client and a reader, of its own, as a cluster would.
func TestClustersRotateAHomedValueOnce(t *testing.T) {
	const east, west, home = "~data/sessions", "~west/sessions", "shop/sessions"
	h := harness.Stopped(t)
	m, _ := newVault(t, h)
	example, err := os.ReadFile(harness.Path("examples/shared-rotation.yaml"))
	must(t, err)
	page, err := os.ReadFile(harness.Path("docs/guides/rotation-shared.md"))
	must(t, err)
	if _, manifest, _ := strings.Cut(string(example), "\n"); !strings.Contains(string(page), manifest) {
		t.Error("the page does not begin with the example")
	}
	for _, namespace := range []string{"~data", "~west"} {
		h.Namespace(namespace)
		h.Object("secret", namespace+"/~login", m.credential)
		h.Object("store", namespace+"/vault", "spec:\n"+m.spec)
		h.Apply(strings.Replace(string(example), "namespace: shop", "namespace: "+namespace, 1))
	}
	// awaitBoth returns the value once both have a new one, and checks that it is that version of the home.
	awaitBoth := func(former, version string, overlaps bool) string {
		t.Helper()
		want := data{"key": awaitChange(h, east, "key", data{"key": former})["key"]}
		if overlaps {
			want["key.previous"] = former
		}
		for _, path := range []string{east, west} {
			h.AwaitData(path, want)
			h.AwaitReady(managed, path)
		}
		equal(t, "the version of the home", m.await(home, want["key"]), version)
		return want["key"]
	}
	awaitAnswer := func(path, token string) {
		t.Helper()
		h.Eventually(func() error {
			if answered := harness.Get[v1alpha1.ManagedSecret](h, managed, path).Annotations["keyward.dev/answered"]; !strings.Contains(answered, `{"token":"`+token+`"}`) {
				return fmt.Errorf("%s has answered %s", path, answered)
			}
			return nil
		})
	}
	h.Start()
	first := awaitBoth("", "1", false)

	// The schedule is due in both at once, and the reply to a write is lost.
	h.Stop()
	h.Advance(31 * day)
	m.Inject(storetest.Nth(3, storetest.Write, storetest.DropReply))
	h.Start()
	second := awaitBoth(first, "2", true)

	// A request waits for the store, and the Secret is repaired meanwhile.
	m.Inject(storetest.Always(http.StatusServiceUnavailable, storetest.Write))
	request(h, managed, east, "2")
	h.AwaitNotReady(managed, east, "StoreError", `request "2" waits`)
	h.Delete("secret", east)
	h.AwaitData(east, data{"key": second, "key.previous": first})
	m.Inject(nil)
	awaitAnswer(east, "2")

	// The same request reaches the other one later.
	request(h, managed, west, "2")
	awaitAnswer(west, "2")
	third := awaitBoth(second, "3", true)

	for _, command := range []string{"rollback", "rotate --purge"} {
		if output, err := h.Keyward(strings.Fields(command + " sessions -n ~data --wait")...); err != nil {
			t.Fatalf("keyward %s: %v\n%s", command, err, output)
		}
		refresh(h, "sessions -n ~west")
		if command == "rollback" {
			equal(t, "the value after a rollback", awaitBoth(third, "4", true), second)
		}
	}
	awaitBoth(second, "5", false)
	equal(t, "the other one's history", len(valueStatus(h, west, "key").History), 0)
}
