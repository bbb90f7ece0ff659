package vault_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

// answering returns a client of a server that has the mount, and gives all else to handler.
func answering(t *testing.T, handler http.HandlerFunc) store.Writer {
	return connect(t, config(proxied(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/sys/") {
			mount(w, r)
		} else {
			handler(w, r)
		}
	})).URL, "token"))
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for _, test := range []struct {
		status      int
		says, cause string
		counted     string
	}{
		{400, "input JSON exceeded maximum number of strings", "max_request_json_strings", "error"},
		{400, "metadata check-and-set parameter required for this call", "metadata_cas_required", "error"},
		{400, "Upgrading from non-versioned to versioned data. This backend will be unavailable", "being upgraded", "error"},
		{400, "Client sent an HTTP request to an HTTPS server.", "https://", "error"},
		{400, "custom_metadata validation failed: payload must contain at most 64 keys", "custom metadata", "error"},
		{400, "something new", "log", "error"},
		{403, "invalid token", "expired or been revoked", "denied"},
		{404, "namespace not found", "no such namespace", "error"},
		{429, "request path: rate limit quota exceeded", "rate limit", "throttled"},
		{500, "local node not active but active cluster node not found", "no active node", "error"},
		{503, "Vault is sealed", "unseal", "error"},
	} {
		client := answering(t, refuse(test.status, test.says))
		want(t, client.Check(t.Context()), "")
		counts := storetest.CountedAs("vault", func() {
			_, err := client.Append(t.Context(), "key", store.State{}, storetest.Raw("A"))
			wantText(t, err, test.cause)
		})
		if !maps.Equal(counts, map[string]int{test.counted: 1}) {
			t.Errorf("%s: counted as %v", test.says, counts)
		}
	}
}

func TestTheRealVaultsRefusalsNameTheirCause(t *testing.T) {
	s := start(t)
	client := connect(t, config(s.Address, s.Token))
	many := sensitive.Data{}
	for i := range 10_001 {
		many[fmt.Sprint("key", i)] = sensitive.Value{}
	}
	want(t, client.(store.Creator).Create(t.Context(), "many", store.Record{}), "")

	_, err := client.Append(t.Context(), "many", store.State{}, store.ObjectOf(many))
	wantText(t, err, "limits on JSON")
	want(t, err, problem.TooLarge)
	wantText(t, connect(t, config(s.Address, "hvs.revoked")).Check(t.Context()), "expired or been revoked")

	s.trustJWT(t)
	c := config(s.Address, "")
	c.JWT = &hashicorp.JWT{Mount: "jwt", Role: "missing", Audience: "vault", Tokens: canaryToken}
	wantText(t, connect(t, c).Check(t.Context()), "no such role")
}

func canaryToken(context.Context, string) (sensitive.Value, error) {
	return sensitive.FromString(storetest.Canary), nil
}

func TestAnswersThatCostTooMuch(t *testing.T) {
	secret := func(data string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"data":{"data":%s,"metadata":{"version":1,"created_time":"2999-01-01T00:00:00Z"}}}`, data)
		}
	}
	for name, data := range map[string]string{
		"2 MB":              `{"value":"` + strings.Repeat("a", 2_000_000) + `"}`,
		"JSON that expands": `{"value":[` + strings.Repeat(`{"":0},`, 100_000) + `0]}`,
	} {
		if _, err := answering(t, secret(data)).Read(t.Context(), "key", ""); !problem.Is(err, problem.TooLarge) {
			t.Errorf("%s: %v", name, err)
		}
	}

	largest := store.ObjectOf(sensitive.Data{"value": sensitive.FromString(strings.Repeat("\xff", 1<<20))})
	v, err := answering(t, secret(string(largest.Bytes.Reveal()))).Read(t.Context(), "key", "")
	if err != nil || v.Payload.Bytes.Len() != 1<<20 {
		t.Errorf("the largest Secret: got %d bytes, %v", v.Payload.Bytes.Len(), err)
	}
	if !v.Created.IsZero() {
		t.Errorf("a time in the future was believed: %v", v.Created)
	}

	// Vault answers with six bytes for each of these, so it could not be read back.
	swelling := storetest.Raw(strings.Repeat("<", 500_000))
	want(t, answering(t, nil).Accepts("key", &swelling), problem.TooLarge)
}
