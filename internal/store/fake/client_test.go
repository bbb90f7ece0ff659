package fake

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

func newClient() *Client {
	return New([]Entry{
		{Key: "db", Value: sensitive.FromString("plain")},
		{Key: "db", Version: "v9", Value: sensitive.FromString("nine")},
		{Key: "db", Version: "v10", Value: sensitive.FromString("ten")},
		{Key: "api", Version: "v1", Value: sensitive.FromString("one")},
	})
}

// wantValue takes an empty text for a secret that is absent.
func wantValue(t *testing.T, c *Client, key, version, want string) {
	t.Helper()
	v, err := c.Read(t.Context(), key, version)
	if got := string(v.Payload.Bytes.Reveal()); got != want || errors.Is(err, store.ErrNotFound) != (want == "") {
		t.Errorf("%s at %q: got %q and %v, want %q", key, version, got, err, want)
	}
}

func TestVersions(t *testing.T) {
	c := newClient()
	wantValue(t, c, "db", Exactly(""), "plain")
	wantValue(t, c, "db", Exactly("v10"), "ten")
	wantValue(t, c, "db", "", "nine")
	wantValue(t, c, "api", Exactly(""), "")
	wantValue(t, c, "dbv9", Exactly(""), "")
}

func TestWhatIsSentCanBeReadAndRecalled(t *testing.T) {
	c := newClient()
	if err := c.Send(t.Context(), "db", storetest.Raw("pushed")); !problem.Is(err, problem.Conflict) {
		t.Fatalf("a key of the spec: got %v", err)
	}
	for _, value := range []string{"first", "second"} {
		if err := c.Send(t.Context(), "new", storetest.Raw(value)); err != nil {
			t.Fatal(err)
		}
		wantValue(t, c, "new", Exactly(""), value)
	}
	if err := errors.Join(c.Recall(t.Context(), "new"), c.Recall(t.Context(), "db")); err != nil {
		t.Fatal(err)
	}
	wantValue(t, c, "db", Exactly(""), "plain")
	if keys, err := store.List(t.Context(), c, store.Query{}); err != nil || !slices.Equal(keys, []string{"api", "db"}) {
		t.Fatalf("got %q and %v", keys, err)
	}
}

func TestWhatIsSentIsLimited(t *testing.T) {
	for size, fitting := range map[int]int{1: maxSentKeys, 400 << 10: 2} {
		c, payload := newClient(), storetest.Raw(strings.Repeat("a", size))
		for i := range fitting + 1 {
			if err := c.Send(t.Context(), fmt.Sprint(i), payload); problem.Is(err, problem.TooLarge) != (i == fitting) {
				t.Fatalf("key %d of %d bytes: got %v", i, size, err)
			}
		}
		if err := c.Send(t.Context(), "0", payload); err != nil {
			t.Fatalf("a full store takes no new value for a key that it has: %v", err)
		}
	}
}
