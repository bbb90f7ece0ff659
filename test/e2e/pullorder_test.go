package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/test/harness"
)

// withStandby is withVault behind a server that gives version 1 for the current one while lagging is set.
func withStandby(t *testing.T) (h *harness.Harness, vault *manager, lagging *atomic.Bool) {
	t.Helper()
	h, lagging = harness.Stopped(t), &atomic.Bool{}
	vault, _ = newVault(t, h)
	upstream, err := url.Parse(vault.URL)
	must(t, err)
	standby := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(upstream)
		if lagging.Load() && r.In.Method == http.MethodGet && strings.Contains(r.In.URL.Path, "/data/") {
			r.Out.URL.RawQuery = "version=1"
		}
	}})
	h.AfterChecks(standby.Close)
	vault.spec = strings.Replace(vault.spec, vault.URL, standby.URL, 1)
	return h, vault.serve(), lagging
}

func TestAValueFromAStoreNeverMovesBackwards(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{"pulled": "store", "homed": "password: {}, home"} {
		t.Run(name, func(t *testing.T) {
			h, vault, lagging := withStandby(t)
			spec := "spec: {values: {password: {" + source + ": {name: remote, key: api, refreshInterval: %s}}}}"
			vault.put("api", first["password"], false)
			produced(h, fmt.Sprintf(spec, "1s"))
			vault.put("api", second["password"], false)
			current := h.AwaitData(db, second)

			// A later version counts although it has the same content.
			vault.put("api", second["password"], false)
			h.AwaitSecret(dbLedger, func(s *corev1.Secret) bool { return strings.Contains(string(s.Data["index.json"]), `"number":3`) })

			lagging.Store(true)
			h.AwaitNotReady(managed, db, "Stale", "version 1", "version 3")
			h.Stop()
			h.Start()
			refreshEvery := func(interval string) { h.Object(managed, db, fmt.Sprintf(spec, interval)) }
			refreshEvery("2s")
			h.AwaitNotReady(managed, db, "Stale")
			lagging.Store(false)
			h.AwaitReady(managed, db)
			equal(t, "the Secret's version", h.Secret(db).ResourceVersion, current.ResourceVersion)

			// A secret that is deleted and made again counts from 1.
			refreshEvery("1h")
			h.AwaitReady(managed, db)
			h.WhileDown(func() {
				state, err := vault.client.Inspect(t.Context(), "api")
				must(t, err)
				must(t, vault.client.Delete(t.Context(), "api", state))
				vault.put("api", "the-third-value", false)
				h.Advance(time.Hour)
			})
			h.AwaitData(db, data{"password": "the-third-value"})
		})
	}
}
