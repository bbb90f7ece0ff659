package azure

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/cloud/azure/azuretest"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/azure/keyvaulttest"
	"keyward.dev/keyward/internal/store/storetest"
)

func TestContract(t *testing.T) {
	b := newBed(t)
	setTags := func(_ *testing.T, key string, tags map[string]string) {
		b.Edit(key, func(v *keyvaulttest.Version) {
			all := maps.Clone(tags)
			maps.Copy(all, v.Tags)
			v.Tags = all
		})
	}
	storetest.Run(t, storetest.Subject{
		Upstream: b.server.URL, Connect: b.connect, InspectsByReading: true, SetTags: setTags,
		// Key Vault has none, but the look before each write refuses one that is out of date already.
		CompareAndSet: true,
		SetFormat:     func(t *testing.T, key, format string) { setTags(t, key, map[string]string{formatTag: format}) },
	})
}

func TestTheVaultsURLChoosesTheCloud(t *testing.T) {
	for _, cloud := range azure.Clouds {
		b := newBedIn(t, cloud)
		b.must(b.publish("A"))
		b.wantValue("A", 1)
		if grants := b.server.Grants(); len(grants) != 1 || grants[0].LoginHost != cloud.LoginHost {
			t.Errorf("got the logins %+v, want one at %s", grants, cloud.LoginHost)
		}
	}
}

func TestParseVaultURL(t *testing.T) {
	for text, want := range map[string]string{
		"https://shop.vault.azure.net":              "shop.vault.azure.net",
		"https://Shop-1.Vault.Azure.cn:443/":        "shop-1.vault.azure.cn",
		"https://shop.vault.usgovcloudapi.net/":     "shop.vault.usgovcloudapi.net",
		"":                                          "",
		"shop.vault.azure.net":                      "",
		"http://shop.vault.azure.net":               "",
		"https://vault.azure.net":                   "",
		"https://shop.vault.azure.net:8443":         "",
		"https://shop.vault.azure.net/secrets/db":   "",
		"https://shop.vault.azure.net?a":            "",
		"https://shop.vault.azure.net\n":            "",
		"https://shop.vault.azure.net.example.test": "",
		"https://shop.vault.azure.net@example.test": "",
		"https://example.test/.vault.azure.net":     "",
		"https://shop.notvault.azure.net":           "",
		"https://shop.other.vault.azure.net":        "",
	} {
		if host, _, err := parseVaultURL(text, azure.Clouds); host != want || problem.Is(err, problem.InvalidStore) != (want == "") {
			t.Errorf("%q: got %q and %v, want %q", text, host, err, want)
		}
	}
}

func TestCheck(t *testing.T) {
	b := newBed(t)
	b.Limit(b.identity.ClientID)
	b.must(b.client.Check(t.Context()))
	b.wantProblem(b.read(), problem.StoreDenied, "role or access policy")

	b.answer("", http.StatusForbidden, `{"error":{"code":"Forbidden","innererror":{"code":"ForbiddenByFirewall"}}}`)
	b.wantProblem(b.client.Check(t.Context()), problem.StoreDenied, "firewall")

	b.identity.ClientSecret = sensitive.FromString("wrong")
	b.wantProblem(b.connect(t, b.proxy.URL).Check(t.Context()), problem.StoreDenied, "client secret is wrong")
}

func TestAChallengeChoosesNothing(t *testing.T) {
	b := newBed(t)
	b.Put(key, keyvaulttest.Version{Value: "A"})
	for _, challenge := range []string{
		"",
		`Bearer authorization="https://login.microsoftonline.com", resource="https://vault.azure.net"`,
		`Bearer authorization="https://login.microsoftonline.com/example.test", resource="https://azure.net"`,
		`Bearer error="insufficient_claims", claims="e30="`,
	} {
		b.server.Handle(b.Host, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", challenge)
			keyvaulttest.Fail(w, http.StatusUnauthorized, "Unauthorized", "")
		}))
		b.wantProblem(b.read(), problem.StoreDenied, "tenant ID")
	}
	b.server.Handle(b.Host, b.Vault)
	b.wantValue("A", 1)
	grants := b.server.Grants()
	if len(grants) != 5 || slices.ContainsFunc(grants, func(g azuretest.Grant) bool { return g.Scope != azure.Public.VaultScope() }) {
		t.Fatalf("got the logins %+v, want a new one for Key Vault after each refusal", grants)
	}
}

func TestAReadIsOneCall(t *testing.T) {
	b := newBed(t)
	b.Put("DB", keyvaulttest.Version{Value: "A"})
	for range 3 {
		b.wantValue("A", 1)
	}
	if calls := b.proxy.Calls(); len(calls) != 4 {
		t.Fatalf("got %d calls, want one login and three reads", len(calls))
	}
}

func TestPinnedVersions(t *testing.T) {
	b := newBed(t)
	b.Put(key, keyvaulttest.Version{Value: "A"})
	for _, version := range []string{"latest", "versions", "../other", "1"} {
		_, err := b.client.Read(t.Context(), key, version)
		b.wantProblem(err, problem.InvalidSpec, "32 hexadecimal digits")
	}
	if _, err := b.client.Read(t.Context(), key, strings.Repeat("0", 32)); !errors.Is(err, store.ErrNotFound) {
		t.Fatalf("got %v", err)
	}
}

func TestAnswersThatAreNoSecret(t *testing.T) {
	b := newBed(t)
	id := b.URL + "/secrets/db/" + strings.Repeat("a", 32)
	for _, test := range []struct {
		status int
		body   string
		reason problem.Reason
		says   string
	}{
		{http.StatusOK, ``, problem.StoreError, "not that of Key Vault"},
		{http.StatusOK, azuretest.Canary, problem.StoreError, "understood"},
		{http.StatusOK, `{"value":"a","id":"nonsense"}`, problem.StoreError, "not that of Key Vault"},
		{http.StatusOK, `{"value":"a","id":"` + strings.Replace(id, "/db/", "/other/", 1) + `"}`, problem.StoreError, "not that of Key Vault"},
		{http.StatusOK, `{"id":"` + id + `"}`, problem.StoreError, "not that of Key Vault"},
		{http.StatusOK, `{"id":"` + id + `","value":"` + strings.Repeat("a", 1<<20) + `"}`, problem.TooLarge, "larger"},
		{http.StatusNotFound, `no such route`, problem.StoreError, "HTTP 404"},
		{http.StatusFound, ``, problem.StoreError, "HTTP 302"},
		{http.StatusBadRequest, `{"error":{"code":"` + azuretest.Canary + `"}}`, problem.StoreError, "HTTP 400"},
		{http.StatusTooManyRequests, `{"error":{"code":"Throttled"}}`, problem.StoreError, "rate limit"},
	} {
		b.answer("", test.status, test.body)
		b.wantProblem(b.read(), test.reason, test.says)
		b.silently(func() { b.wantProblem(b.publish("A"), test.reason, test.says) })
	}
}

func TestListingIgnoresCaseAndLeavesOutWhatIsNotToBeRead(t *testing.T) {
	b := newBed(t)
	for name, version := range map[string]keyvaulttest.Version{
		"shop--a": {}, "SHOP--Upper": {}, "shop-b--c": {}, "sh": {}, "shop--off": {Disabled: true}, "shop--tls": {Managed: true}, "shop--gone": {},
	} {
		b.Put(name, version)
	}
	b.SoftDelete("shop--gone")
	for prefix, want := range map[string][]string{"shop--": {"shop--Upper", "shop--a"}, "Shop--u": {"Shop--upper"}, "shop/": nil} {
		got, err := store.List(t.Context(), b.client, store.Query{Prefix: prefix})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q and %v, want %q", prefix, got, err, want)
		}
		for _, key := range got {
			_, err := b.client.Read(t.Context(), key, "")
			b.must(err)
		}
	}
}

func TestPagesThatCannotBeTrusted(t *testing.T) {
	b := newBed(t)
	b.Put(key, keyvaulttest.Version{Value: "theirs"})
	other := keyvaulttest.Add(b.server, azure.Public, "other")
	linkTo := func(base string) string {
		return fmt.Sprintf(`{"value":[],"nextLink":%q}`, base+"PATH?api-version=7.5")
	}
	for path, operation := range map[string]func() error{"/secrets": b.list, "/secrets/db/versions": func() error { return b.adopt("A") }} {
		for _, test := range []struct {
			body   string
			reason problem.Reason
			says   string
		}{
			{linkTo(other.URL), problem.StoreError, "outside the vault"},
			{linkTo(b.URL + ":8443"), problem.StoreError, "outside the vault"},
			{linkTo(strings.Replace(b.server.URL, "http:", "https:", 1)), problem.StoreError, "outside the vault"},
			{linkTo("http://" + b.Host), problem.StoreError, "listing"},
			{linkTo(b.URL), problem.TooLarge, "has not ended"},
			{`{}`, problem.StoreError, "not that of Key Vault"},
			{`{"value":[null]}`, problem.StoreError, "not that of Key Vault"},
			{`{"value":[{"id":"nonsense"}]}`, problem.StoreError, "not that of Key Vault"},
		} {
			b.answer(path, http.StatusOK, strings.Replace(test.body, "PATH", path, 1))
			b.silently(func() { b.wantProblem(operation(), test.reason, test.says) })
		}
	}
}

func TestLimitsOnSize(t *testing.T) {
	b := newBed(t)
	const mostBinary = (maxValue - len(binaryPrefix)) / 4 * 3
	for i, largest := range []string{strings.Repeat("a", maxValue), strings.Repeat("\x01", maxValue), strings.Repeat("\xff", mostBinary)} {
		b.must(b.publish(largest))
		b.wantValue(largest, i+1)
		b.silently(func() { b.wantProblem(b.publish(largest+"a"), problem.TooLarge, "25600 bytes") })
	}
	b.must(b.publish(""))
	b.wantValue("", 4)
}

func TestTheStoredFormOfAValue(t *testing.T) {
	for payload, stored := range map[string]string{
		"text é":              "text é",
		"\xff":                "keyward-base64:/w==",
		"keyward-base64:/w==": "keyward-base64:a2V5d2FyZC1iYXNlNjQ6L3c9PQ==",
	} {
		if got := encodeValue(sensitive.FromString(payload)); got != stored {
			t.Errorf("%q is stored as %q, want %q", payload, got, stored)
		}
	}
	for _, theirs := range []string{"/w==", "keyward-base64:", "keyward-base64:?", "keyward-base64:aGk="} {
		if got := string(decodeValue(theirs).Reveal()); got != theirs {
			t.Errorf("%q is read as %q", theirs, got)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{binaryPrefix, "/w==", "\xff", "a", "\n", "é"}
	for range 1000 {
		var payload strings.Builder
		for range random.IntN(5) {
			payload.WriteString(pieces[random.IntN(len(pieces))])
		}
		if got := decodeValue(encodeValue(sensitive.FromString(payload.String()))); string(got.Reveal()) != payload.String() {
			t.Fatalf("%q comes back as %q", payload.String(), got.Reveal())
		}
	}
}
